"""The methods `classic` and `learned`: kernel classifiers on region features."""
