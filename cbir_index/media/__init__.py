"""Finding files, and one decoder for each kind."""
