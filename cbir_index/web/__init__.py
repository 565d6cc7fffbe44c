"""The local web page and its HTTP API. They parse, call `Collection` and format."""
