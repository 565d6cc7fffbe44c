"""Decoded frames as upright sRGB pixels of a working size."""
