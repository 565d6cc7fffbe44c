"""Pixels in, fixed-length vectors out."""
