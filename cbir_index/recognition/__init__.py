"""Recognizers: built from taught examples, they label the cells of a picture and find objects."""
