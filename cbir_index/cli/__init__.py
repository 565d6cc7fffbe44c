"""The `cbir` command: it parses, calls `Collection` and formats."""
