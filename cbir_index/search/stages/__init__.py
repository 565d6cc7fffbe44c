"""The stages of the built-in methods, beside those in `similarity`."""
