"""The SQLite files: what users made, and which image each id means."""
