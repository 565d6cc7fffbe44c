"""What a file says about itself. A new field is a line in `FIELDS`, and a new version."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cbir_index.extractors.extractor import Columns, Extractor, Item, Tagged

FACTS = "facts"  # what searches filter by, without DuckDB
DETAILS = "details"  # a JSON object of the `FIELDS` that a file has
SIDECARS = "sidecars"  # the stamp of those that were read
_READ_AGAIN = -1  # a stamp that no sidecars have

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
    "title": "VARCHAR",
    "people": "VARCHAR[]",
    "city": "VARCHAR",
    "region": "VARCHAR",
    "country": "VARCHAR",
}
# Users' tables often have these too. An attached column keeps such a name, and `where` means it.
ATTACHABLE = frozenset(("title", "people", "city", "region", "country"))
# In the details too, where they apply, but not in SQL.
SCREENSHOT = "screenshot"  # The file says that it is one.
IN_UTC = "in_utc"  # Its time is known only in UTC.
INFERRED = "inferred"  # a list of the fields that follow from its name or its position
_NOTES = (SCREENSHOT, IN_UTC, INFERRED)


def metadata_columns(files: Sequence[Mapping[str, Any]]) -> Columns:
    """Each file gives any of the names in `FACT`, `FIELDS` and `_NOTES`."""
    facts = [tuple(each.get(name) for name in FACT.names or ()) for each in files]
    details = [
        json.dumps(
            {name: each[name] for name in FIELDS if each.get(name) not in (None, (), [])}
            | {name: each[name] for name in _NOTES if each.get(name)}
        )
        for each in files
    ]
    return {
        FACTS: np.array(facts, FACT),
        DETAILS: np.array([each.encode() for each in details], object),
    }


def tagged_columns(files: Sequence[Tagged]) -> Columns:
    stamps = [stamp if metadata.complete else _READ_AGAIN for metadata, stamp in files]
    columns = metadata_columns([vars(metadata) for metadata, _ in files])
    return columns | {SIDECARS: np.array(stamps, np.int64)}


def _describe(items: Sequence[Item]) -> Columns:
    from cbir_index.media.metadata import Metadata

    return tagged_columns([item.tagged or (Metadata(item.picture.taken_at), 0) for item in items])


METADATA = Extractor("metadata", 4, (FACTS, DETAILS, SIDECARS), _describe)
