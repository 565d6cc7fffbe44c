"""The batch functions that threads, processes and Dask workers all run. They write nothing."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from cbir_index.errors import ImageError
from cbir_index.extractors.extractor import Extractor, Item, describe_items
from cbir_index.images.decode import decode_stream
from cbir_index.media.source import content_hash, hash_stream, open_bytes
from cbir_index.store.entries import Batch, content_key, extracted_by, new_entries


class Described(NamedTuple):
    """`batch` has what a file's contents tell; the caller adds its id, size and time."""

    batch: Batch
    failures: dict[str, ImageError]


def describe_files(paths: Sequence[str], extractors: Sequence[Extractor]) -> Described:
    found: list[tuple[str, str, int, Item]] = []
    failures = {}
    for path in paths:
        try:
            digest, items = read_items(path)
            found += [(path, digest, frame, item) for frame, item in enumerate(items)]
        except ImageError as error:
            failures[path] = error
    entries = new_entries(len(found))
    for entry, (_, digest, frame, item) in zip(entries, found, strict=True):
        entry["hash"], entry["key"] = digest, content_key(digest)
        entry["width"], entry["height"] = item.picture.width, item.picture.height
        entry["frame"], entry["at"] = frame, item.at
    columns = describe_items([item for *_, item in found], extractors) if found else {}
    batch = Batch(entries, [path for path, *_ in found], columns, extracted_by(extractors))
    return Described(batch, failures)


def read_items(path: str) -> tuple[str, list[Item]]:
    """A file's content hash, and its picture or its frames."""
    with open_bytes(path) as stream:
        return hash_stream(stream), [Item(decode_stream(stream, path), path)]


def hash_files(paths: Sequence[str]) -> dict[str, str]:
    """The content hash of each file that can be read."""
    hashes = {}
    for path in paths:
        with suppress(ImageError):
            hashes[path] = content_hash(path)
    return hashes
