"""The names of places, offline: from a position to a town, and from a name to a place."""
