"""The results that `Collection` returns. Their fields are the keys of the JSON output."""

from typing import TypeAlias

Box: TypeAlias = tuple[int, int, int, int]  # x, y, width, height in the upright, full-size image
