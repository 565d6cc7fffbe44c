"""One parser for each standard of metadata. Each returns a `Tags`."""
