"""Marks on hits, and what they say about a later query."""
