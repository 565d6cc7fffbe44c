"""The index: immutable files that a manifest names, with a table for each extractor and space."""
