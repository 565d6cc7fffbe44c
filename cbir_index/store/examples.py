"""Taught examples in the catalog, and what has been computed from them."""

import hashlib
import io
import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from cbir_index.images.decode import load_picture
from cbir_index.images.encode import encode_png
from cbir_index.media.source import content_hash
from cbir_index.recognition.example import Example
from cbir_index.recognition.kernel import State
from cbir_index.recognition.results import Label
from cbir_index.store.catalog import Connection, insert
from cbir_index.text import encodable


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
        return Example(self.label, pixels, mask, self.cut_out)


def add(connection: Connection, examples: Iterable[StoredExample]) -> int:
    """Store those that are new, and return how many they were."""
    known = _column(connection, "SELECT example_hash FROM example_rows")
    new = {each.example_hash: each for each in examples if each.example_hash not in known}.values()
    held = _column(connection, "SELECT picture_hash FROM example_pictures")
    pictures = {each.picture_hash: each.png for each in new if each.picture_hash not in held}
    insert(
        connection, "example_pictures", {"picture_hash": [*pictures], "png": [*pictures.values()]}
    )
    names = (name for name in StoredExample._fields if name != "png")
    insert(connection, "example_rows", {n: [getattr(each, n) for each in new] for n in names})
    return len(new)


def remove(connection: Connection, kind: str, label: str) -> None:
    connection.execute("DELETE FROM example_rows WHERE kind = ? AND label = ?", [kind, label])
    connection.execute("DELETE FROM recognizers WHERE kind = ?", [kind])
    for table in ("example_pictures", "example_features"):
        connection.execute(
            f"DELETE FROM {table} WHERE picture_hash NOT IN (SELECT picture_hash FROM example_rows)"
        )


def labels(connection: Connection) -> list[Label]:
    query = "SELECT kind, label, count(*) FROM example_rows GROUP BY ALL ORDER BY ALL"
    return [Label(*row) for row in connection.execute(query).fetchall()]


def digests(connection: Connection) -> dict[str, str]:
    """For each kind that has examples, a hash of them all."""
    query = """SELECT kind, md5(string_agg(example_hash ORDER BY example_hash))
        FROM example_rows GROUP BY kind ORDER BY kind"""
    return dict(connection.execute(query).fetchall())


def of_kind(connection: Connection, kind: str) -> list[StoredExample]:
    """In an order that depends on the examples alone, as whatever is fitted to them then does."""
    query = f"""SELECT {", ".join(StoredExample._fields)}
        FROM example_rows JOIN example_pictures USING (picture_hash) WHERE kind = ?"""
    return sorted(StoredExample(*row) for row in connection.execute(query, [kind]).fetchall())


def features(connection: Connection, model: str, pictures: Sequence[str]) -> dict[str, State]:
    query = """SELECT picture_hash, arrays FROM example_features
        WHERE model = ? AND picture_hash IN (SELECT unnest(?))"""
    rows = connection.execute(query, [model, pictures]).fetchall()
    return {picture: unpack(arrays) for picture, arrays in rows}


def save_features(connection: Connection, model: str, new: Mapping[str, State]) -> None:
    """Only the features of the model that was last used are kept."""
    connection.execute("DELETE FROM example_features WHERE model <> ?", [model])
    arrays = [pack(each) for each in new.values()]
    columns: dict[str, list[Any]] = {
        "picture_hash": [*new],
        "model": [model] * len(new),
        "arrays": arrays,
    }
    insert(connection, "example_features", columns)


def fitted(connection: Connection, fingerprint: str) -> State | None:
    query = "SELECT arrays FROM recognizers WHERE fingerprint = ?"
    row = connection.execute(query, [fingerprint]).fetchone()
    return unpack(row[0]) if row else None


def save_fitted(
    connection: Connection, kind: str, method: str, fingerprint: str, state: State
) -> None:
    connection.execute("DELETE FROM recognizers WHERE kind = ? AND method = ?", [kind, method])
    row = [kind, method, fingerprint, pack(state)]
    connection.execute("INSERT INTO recognizers VALUES (?, ?, ?, ?)", row)


def pack(arrays: State) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def unpack(data: bytes) -> State:
    with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
        return dict(arrays)


def _column(connection: Connection, query: str) -> set[str]:
    return {value for (value,) in connection.execute(query).fetchall()}
