"""Whether two pictures are copies: shortlists, geometric verification, and the verdict."""
