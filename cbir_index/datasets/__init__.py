"""A collection as a data set: its vectors, an audit of its labels, and its clusters."""
