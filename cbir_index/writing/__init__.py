"""The writing that was read in pictures: its SQL table, its lines, and its part in searches."""
