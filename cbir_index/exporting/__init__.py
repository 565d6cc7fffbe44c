"""Originals on their way out: to a folder, as a ZIP, or to a browser."""
