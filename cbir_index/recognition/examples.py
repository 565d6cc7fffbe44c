"""Taught examples in the state, and what has been computed from them."""

import hashlib
import itertools
import json
import time
import zlib
from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from cbir_index.errors import CbirError
from cbir_index.images.decode import load_picture
from cbir_index.images.encode import encode_png
from cbir_index.media.source import content_hash
from cbir_index.recognition.example import Example
from cbir_index.recognition.kernel import State
from cbir_index.recognition.results import Label
from cbir_index.recognition.schema import EXAMPLES
from cbir_index.store.database import Database
from cbir_index.store.fits import pack, unpack
from cbir_index.store.store import Store
from cbir_index.text import encodable

_COLUMNS = """example_hash, kind, label, picture_hash, mask, cut_out, source, png
    FROM example_rows LEFT JOIN example_pictures USING (picture_hash)"""


class StoredExample(NamedTuple):
    example_hash: str
    kind: str
    label: str
    picture_hash: str
    mask: bytes
    cut_out: bool
    source: str | None
    png: bytes

    @classmethod
    def of(cls, kind: str, example: Example, source: str | None) -> "StoredExample":
        picture, bits = content_hash(example.pixels), np.packbits(example.mask).tobytes()
        identity = hashlib.sha256(repr((kind, example.label, picture)).encode() + bits)
        return cls(
            identity.hexdigest()[:32],
            kind,
            example.label,
            picture,
            zlib.compress(bits),
            example.cut_out,
            source and encodable(source),
            encode_png(example.pixels),
        )

    def decoded(self) -> Example:
        pixels = load_picture(self.png).pixels
        bits = np.unpackbits(np.frombuffer(zlib.decompress(self.mask), np.uint8))
        mask = bits[: pixels[..., 0].size].reshape(pixels.shape[:2]).view(bool)
        return Example(self.label, pixels, mask, bool(self.cut_out))


def add(store: Store, examples: Iterable[StoredExample]) -> int:
    """Store those that are new, and return how many they were."""
    added = 0
    with store.state.writing(EXAMPLES) as transaction:
        for *row, png in examples:
            transaction.execute(
                "INSERT OR IGNORE INTO example_pictures VALUES (?, ?)", [row[3], png]
            )
            added += transaction.execute(
                f"INSERT OR IGNORE INTO example_rows ({', '.join(StoredExample._fields[:-1])},"
                " taught_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                [*row, time.time()],
            ).rowcount
    return added


def remove(store: Store, kind: str, label: str) -> None:
    """What was computed from them goes too. `Store.scrub` then clears the bytes."""
    with store.state.writing(EXAMPLES) as transaction:
        transaction.execute("DELETE FROM example_rows WHERE kind = ? AND label = ?", [kind, label])
        unused = transaction.execute(
            "DELETE FROM example_pictures WHERE picture_hash NOT IN"
            " (SELECT picture_hash FROM example_rows) RETURNING picture_hash"
        ).fetchall()
    with store.cache.writing() as transaction:
        transaction.execute("DELETE FROM recognizers WHERE kind = ?", [kind])
        transaction.executemany("DELETE FROM example_features WHERE picture_hash = ?", unused)


def labels(store: Store) -> list[Label]:
    query = "SELECT kind, label, count(*) FROM example_rows GROUP BY 1, 2 ORDER BY 1, 2"
    return [Label(*row) for row in store.state.rows(query)]


def digests(store: Store) -> dict[str, str]:
    """For each kind that has examples, a hash of them all."""
    rows = store.state.rows("SELECT kind, example_hash FROM example_rows ORDER BY 1, 2")
    return {
        kind: hashlib.md5(",".join(each for _, each in group).encode()).hexdigest()
        for kind, group in itertools.groupby(rows, itemgetter(0))
    }


def of_kind(store: Store, kind: str) -> list[StoredExample]:
    """In an order that depends on the examples alone, as whatever is fitted to them then does."""
    query = f"SELECT {_COLUMNS} WHERE kind = ? ORDER BY example_hash"
    return [StoredExample(*row) for row in store.state.rows(query, [kind])]


def unreadable(state: Database) -> list[int]:
    """The ids of examples that have been altered. Their pictures and masks carry checksums."""
    found = []
    for example_id, *row in state.rows(f"SELECT example_id, {_COLUMNS}"):
        try:
            stored = StoredExample(*row)
            sound = StoredExample.of(stored.kind, stored.decoded(), None)[0] == stored.example_hash
        except (CbirError, zlib.error, ValueError, TypeError):
            sound = False
        found += [] if sound else [example_id]
    return found


def features(store: Store, model: str, pictures: Sequence[str]) -> dict[str, State]:
    query = """SELECT picture_hash, arrays FROM example_features
        WHERE model = ? AND picture_hash IN (SELECT value FROM json_each(?))"""
    rows = store.cache.rows(query, [model, json.dumps(pictures)])
    return {picture: unpack(arrays) for picture, arrays in rows}


def save_features(store: Store, model: str, new: Mapping[str, State]) -> None:
    """Only the features of the model that was last used are kept."""
    rows = [(picture, model, pack(arrays)) for picture, arrays in new.items()]
    with store.cache.writing() as transaction:
        transaction.execute("DELETE FROM example_features WHERE model <> ?", [model])
        transaction.executemany("REPLACE INTO example_features VALUES (?, ?, ?)", rows)


def fitted(store: Store, fingerprint: str) -> State | None:
    rows = store.cache.rows("SELECT arrays FROM recognizers WHERE fingerprint = ?", [fingerprint])
    return unpack(rows[0][0]) if rows else None


def save_fitted(store: Store, kind: str, method: str, fingerprint: str, state: State) -> None:
    row = [kind, method, fingerprint, pack(state)]
    with store.cache.writing() as transaction:
        transaction.execute("REPLACE INTO recognizers VALUES (?, ?, ?, ?)", row)
