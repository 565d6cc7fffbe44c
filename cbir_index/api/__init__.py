"""`Collection`, the one entry object, with its methods grouped by topic."""
