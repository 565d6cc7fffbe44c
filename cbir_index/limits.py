"""Sizes past which input is refused. Each is above real use."""

MAX_FILE_BYTES = 500_000_000  # of a still
MAX_PIXELS = 500_000_000
# JPEG is decoded at up to 1/8 size; other formats are held whole, at up to 4 bytes a pixel.
MAX_DECODED_PIXELS = 210_000_000  # The largest phone photos have 200.
MAX_FLOAT_PIXELS = 40_000_000  # color TIFF in floating point
WORKING_SIDE = 256  # pixels, at which an extractor sees a picture unless it asks for more

MAX_K = 100_000
SQL_MEMORY = "1 GB"  # for DuckDB, while it runs a user's query
MAX_SQL_VALUES = 10_000_000  # in a result that is returned whole
