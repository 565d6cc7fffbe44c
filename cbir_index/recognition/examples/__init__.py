"""What users teach: read from their files, and kept in the state."""
