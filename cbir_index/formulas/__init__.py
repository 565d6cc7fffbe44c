"""The two papers as pure array functions."""
