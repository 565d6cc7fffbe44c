"""Bringing a collection up to date with folders of images."""
