"""The HTTP API, one topic a file. docs/web.md is its reference."""
