"""The names of albums, for the search box."""

import zlib
from collections.abc import Iterator

import numpy as np

from cbir_index.annotations.album_schema import ALBUMS
from cbir_index.annotations.albums import Albums
from cbir_index.arrays import Ints
from cbir_index.search.text.source import Line, TextSource
from cbir_index.store.identities import HEIRS
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.store import Store


def _stamps(store: Store, snapshot: Snapshot) -> Ints:
    names, stamps = Albums(store).names_by_image(), np.zeros(snapshot.rows, np.int64)
    rows = np.flatnonzero(snapshot.with_ids(np.array([*names], np.int64)))
    ids = snapshot.entries(rows)["image_id"].tolist()
    stamps[rows] = [1 + zlib.crc32("\n".join(names[each]).encode()) for each in ids]
    return stamps


def _lines(store: Store, snapshot: Snapshot, rows: Ints) -> Iterator[Line]:
    names, ids = Albums(store).names_by_image(), snapshot.entries(rows)["image_id"].tolist()
    for row, image_id in zip(rows.tolist(), ids, strict=True):
        yield from (Line(row, name) for name in names.get(image_id, ()))


# Each image was put there on purpose, so a name counts as a keyword does.
ALBUM_TEXT = TextSource("albums", "album", 1, _stamps, _lines, (ALBUMS, HEIRS))
