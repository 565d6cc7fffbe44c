"""The files of a collection: its index, its state and its catalog."""
