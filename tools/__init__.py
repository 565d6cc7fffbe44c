"""Scripts for maintainers. Run them from the root of the checkout, with `python -m`."""
