"""Search your own pictures by their content."""
