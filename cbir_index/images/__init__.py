"""Finding image files and decoding them: the only place that opens an image."""
