"""What a file says about itself. A new field is a line in `FIELDS`, and a new version."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cbir_index.extractors.extractor import Columns, Extractor, Item

FACTS = "facts"  # what searches filter by, without DuckDB
DETAILS = "details"  # a JSON object of the `FIELDS` that a file has

FACT = np.dtype([("taken_at", "<M8[s]"), ("latitude", "<f8"), ("longitude", "<f8")])
NO_FACTS = np.array((None, np.nan, np.nan), FACT)
# With their types as columns of `images` in SQL.
FIELDS = {
    "camera": "VARCHAR",
    "lens": "VARCHAR",
    "rating": "INTEGER",
    "keywords": "VARCHAR[]",
    "caption": "VARCHAR",
    "duration": "DOUBLE",
}


def metadata_columns(files: Sequence[Mapping[str, Any]]) -> Columns:
    """Each file gives any of the names in `FACT` and `FIELDS`."""
    facts = [tuple(each.get(name) for name in FACT.names or ()) for each in files]
    details = [
        json.dumps({name: each[name] for name in FIELDS if each.get(name) not in (None, (), [])})
        for each in files
    ]
    return {
        FACTS: np.array(facts, FACT),
        DETAILS: np.array([each.encode() for each in details], object),
    }


def _describe(items: Sequence[Item]) -> Columns:
    return metadata_columns([{"taken_at": item.picture.taken_at} for item in items])


METADATA = Extractor("metadata", 1, (FACTS, DETAILS), _describe)
