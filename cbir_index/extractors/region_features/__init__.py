"""What recognition needs of a picture, whatever gets taught: features of its cells and objects."""
