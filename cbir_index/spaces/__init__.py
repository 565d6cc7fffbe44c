"""The vector spaces that a collection is searched in."""
