"""Decoded items to rows of columns: one short file for each extractor."""
