"""One decoder for each kind of file in `formats.KINDS`: from a stream to frames and metadata."""
