"""Taught examples in the state."""

import hashlib
import json
import time
import zlib
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Mask
from cbir_index.errors import CbirError, NotFoundError
from cbir_index.extractors.region_features.masks import bounds
from cbir_index.images.decode import load_picture
from cbir_index.images.encode import encode_png
from cbir_index.media.source import content_hash
from cbir_index.recognition.examples.example import Example
from cbir_index.recognition.options import CONCEPT
from cbir_index.recognition.results import TaughtExample
from cbir_index.recognition.topics import EXAMPLES
from cbir_index.store.state.database import Database, Transaction
from cbir_index.store.store import Store
from cbir_index.text import encodable

_COLUMNS = """example_hash, kind, label, picture_hash, mask, cut_out, source, png
    FROM example_rows LEFT JOIN example_pictures USING (picture_hash)"""
_AMONG = "IN (SELECT value FROM json_each(?))"
_SAME_REGION = 0.7  # the IoU of two boxes that one hand draws around the same thing
_PNG_SIZE = slice(16, 24)  # where a PNG file has its width and height


class ExampleKey(NamedTuple):
    kind: str
    example_hash: str
    label: str
    picture_hash: str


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
    def of(cls, kind: str, regions: Sequence[Example], source: str | None) -> list["StoredExample"]:
        """Several regions of one picture."""
        picture, png = content_hash(regions[0].pixels), encode_png(regions[0].pixels)
        source, stored = source and encodable(source), []
        for each in regions:
            bits = np.packbits(each.mask).tobytes()
            identity = hashlib.sha256(repr((kind, each.label, picture)).encode() + bits).hexdigest()
            mask = zlib.compress(bits)
            stored.append(
                cls(identity[:32], kind, each.label, picture, mask, each.cut_out, source, png)
            )
        return stored

    def decoded(self) -> Example:
        pixels = load_picture(self.png).pixels
        return Example(self.label, pixels, _mask(self.mask, self.png), bool(self.cut_out))


def add(
    store: Store, examples: Iterable[StoredExample]
) -> tuple[int, list[tuple[ExampleKey, str]]]:
    """Store those that are new, all or none. Returns how many they were, and the examples that they
    replace, each beside the label that its region now has.
    """
    added, replaced = 0, []
    with store.state.writing(EXAMPLES) as transaction:
        for each in examples:
            rivals = _rivals(transaction, each) if each.kind == CONCEPT else []
            replaced += [(rival, each.label) for rival in rivals]
            transaction.executemany(
                "DELETE FROM example_rows WHERE example_hash = ?",
                [[rival.example_hash] for rival in rivals],
            )
            transaction.execute(
                "INSERT OR IGNORE INTO example_pictures VALUES (?, ?)",
                [each.picture_hash, each.png],
            )
            added += transaction.execute(
                f"INSERT OR IGNORE INTO example_rows ({', '.join(StoredExample._fields[:-1])},"
                " taught_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                [*each[:-1], time.time()],
            ).rowcount
    return added, replaced


def remove(store: Store, ids: Sequence[int]) -> list[ExampleKey]:
    with store.state.writing(EXAMPLES) as transaction:
        rows, among = f"FROM example_rows WHERE example_id {_AMONG}", [json.dumps(ids)]
        removed = transaction.execute(
            f"SELECT {', '.join(ExampleKey._fields)} {rows}", among
        ).fetchall()
        transaction.execute(f"DELETE {rows}", among)
        transaction.execute(
            "DELETE FROM example_pictures"
            " WHERE picture_hash NOT IN (SELECT picture_hash FROM example_rows)"
        )
    return [*map(ExampleKey._make, removed)]


def listed(store: Store) -> list[ExampleKey]:
    """In an order that depends on the examples alone, as whatever is fitted to them then does."""
    query = f"SELECT {', '.join(ExampleKey._fields)} FROM example_rows ORDER BY 1, 2"
    return [*map(ExampleKey._make, store.state.rows(query))]


def all_exist(store: Store, examples: Sequence[ExampleKey]) -> bool:
    return set(listed(store)).issuperset(examples)


def stored(store: Store, examples: Sequence[ExampleKey]) -> list[StoredExample]:
    query = f"SELECT {_COLUMNS} WHERE example_hash {_AMONG} ORDER BY example_hash"
    hashes = json.dumps([each.example_hash for each in examples])
    return [*map(StoredExample._make, store.state.rows(query, [hashes]))]


def shown(store: Store) -> list[TaughtExample]:
    query = f"""SELECT example_id, kind, label, source, mask, substr(png, 1, {_PNG_SIZE.stop}),
        taught_at FROM example_rows JOIN example_pictures USING (picture_hash) ORDER BY 2, 3, 1"""
    return [
        TaughtExample(number, kind, label, source, _fractions(_mask(mask, png)), _naive(at))
        for number, kind, label, source, mask, png, at in store.state.rows(query)
    ]


def one(store: Store, example_id: int) -> StoredExample:
    if rows := store.state.rows(f"SELECT {_COLUMNS} WHERE example_id = ?", [example_id]):
        return StoredExample(*rows[0])
    raise NotFoundError(f"no example has the id {example_id}; list them with `cbir examples`")


def unreadable(state: Database) -> list[int]:
    """The ids of examples that have been altered. Their pictures and masks carry checksums."""
    found = []
    for example_id, *row in state.rows(f"SELECT example_id, {_COLUMNS}"):
        try:
            held = StoredExample(*row)
            [again] = StoredExample.of(held.kind, [held.decoded()], None)
            sound = again.example_hash == held.example_hash
        except (CbirError, zlib.error, ValueError, TypeError):
            sound = False
        found += [] if sound else [example_id]
    return found


def _rivals(transaction: Transaction, new: StoredExample) -> list[ExampleKey]:
    """The examples that give the same region another concept."""
    others = transaction.execute(
        f"SELECT {', '.join(ExampleKey._fields)}, mask FROM example_rows"
        " WHERE picture_hash = ? AND kind = ? AND label <> ?",
        [new.picture_hash, new.kind, new.label],
    )
    region = _mask(new.mask, new.png)
    masks = {ExampleKey(*row): _mask(mask, new.png) for *row, mask in others}
    return [
        each
        for each, mask in masks.items()
        if (mask & region).sum() >= _SAME_REGION * (mask | region).sum()
    ]


def _mask(packed: bytes, png: bytes) -> Mask:
    width, height = np.frombuffer(png[_PNG_SIZE], ">u4").tolist()
    bits = np.unpackbits(np.frombuffer(zlib.decompress(packed), np.uint8))
    return bits[: width * height].reshape(height, width).view(bool)


def _fractions(mask: Mask) -> tuple[float, ...] | None:
    return None if mask.all() else tuple(each / 1000 for each in bounds(mask, 1000, 1000))


def _naive(seconds: float) -> datetime:
    """In UTC, as SQL shows it."""
    return datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None, microsecond=0)
