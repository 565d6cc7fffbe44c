"""Attached text, for the search box."""

import json
import zlib
from collections.abc import Iterator

import numpy as np

from cbir_index.annotations.schema import TOPIC, shown_rows
from cbir_index.arrays import Ints
from cbir_index.search.text.source import Line, TextSource
from cbir_index.store.identities import HEIRS
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.store import Store


def _text_columns(store: Store) -> list[str]:
    query = "SELECT name FROM attached_columns WHERE type IN ('VARCHAR', 'VARCHAR[]')"
    return [name for (name,) in store.state.rows(query)]


def _stamps(store: Store, snapshot: Snapshot) -> Ints:
    stamps: dict[int, int] = {}
    if not (columns := _text_columns(store)):
        return np.zeros(snapshot.rows, np.int64)
    first = zlib.crc32(json.dumps(columns).encode())
    for image_id, cells in store.state.rows(
        "SELECT coalesce(heir, image_id), CAST(cells AS BLOB)"
        " FROM attached_rows LEFT JOIN image_ids USING (image_id)"
    ):
        stamps[image_id] = zlib.crc32(cells, stamps.get(image_id, first))
    ids = snapshot.field("image_id").tolist()
    return np.array([stamps.get(each, -1) + 1 for each in ids], np.int64) * snapshot.live


def _lines(store: Store, snapshot: Snapshot, rows: Ints) -> Iterator[Line]:
    ids, columns = snapshot.entries(rows)["image_id"].tolist(), _text_columns(store)
    cells = shown_rows(store.state, ids)
    for row, image_id in zip(rows.tolist(), ids, strict=True):
        for value in map(cells.get(image_id, {}).get, columns):
            texts = value if isinstance(value, list) else [value]
            yield from (Line(row, each) for each in texts if isinstance(each, str))


ATTACHED_TEXT = TextSource("attached", "caption", 0.9, _stamps, _lines, (TOPIC, HEIRS))
