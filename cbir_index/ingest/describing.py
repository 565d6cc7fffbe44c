"""The batch functions that threads, processes and Dask workers all run. They write nothing."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from cbir_index.errors import ImageError
from cbir_index.extractors.extractor import Columns, Extractor, Item, Tagged, describe_items
from cbir_index.extractors.metadata import tagged_columns
from cbir_index.media.sidecars import Beside
from cbir_index.media.source import content_hash, hash_stream, open_bytes
from cbir_index.store.entries import Batch, content_key, extracted_by, new_entries

_ITEMS_AT_ONCE = 256  # A batch of videos has too many frames to hold them all.


class Source(NamedTuple):
    path: str
    sidecars: Beside = Beside()


class Described(NamedTuple):
    """`batch` has what a file's contents tell; the caller adds its id, size and time."""

    batch: Batch
    failures: dict[str, ImageError]
    notices: list[str]


def describe_files(files: Sequence[Source | str], extractors: Sequence[Extractor]) -> Described:
    rows, paths, failures = [], [], {}
    notices: list[str] = []
    waiting: list[Item] = []
    parts: list[Columns] = []
    for source in (Source(each) if isinstance(each, str) else each for each in files):
        try:
            digest, (metadata, _), items = read_items(source)
        except ImageError as error:
            failures[source.path] = error
            continue
        for frame, item in enumerate(items):
            size = item.picture.width, item.picture.height
            rows.append((digest, content_key(digest), *size, frame, item.at))
        paths += [source.path] * len(items)
        notices += metadata.problems
        waiting += items
        if len(waiting) >= _ITEMS_AT_ONCE:
            parts.append(describe_items(waiting, extractors))
            waiting = []
    parts += [describe_items(waiting, extractors)] if waiting else []
    entries = new_entries(len(rows))
    fields = "hash", "key", "width", "height", "frame", "at"
    for name, values in zip(fields, zip(*rows, strict=True), strict=False):
        entries[name] = values
    names = parts[0] if parts else ()
    columns = {name: np.concatenate([part[name] for part in parts]) for name in names}
    return Described(Batch(entries, paths, columns, extracted_by(extractors)), failures, notices)


def read_items(source: Source) -> tuple[str, Tagged, list[Item]]:
    """A file's content hash, its metadata, and its picture or its frames."""
    # Imported here, since a run that finds nothing new needs no decoder.
    from cbir_index.images.decode import pictures_to_index
    from cbir_index.media.decoders import open_media
    from cbir_index.media.metadata import combine

    path, sidecars = source
    with open_bytes(path) as stream:
        with open_media(stream, path) as media:
            metadata = combine(media.statements(), sidecars.paths)
            pictures = pictures_to_index(media, metadata.taken_at)
        stream.seek(0)
        digest, tagged = hash_stream(stream), (metadata, sidecars.stamp)
    return digest, tagged, [Item(each, path, each.at, tagged) for each in pictures]


def tag_files(sources: Sequence[Source]) -> tuple[list[str], Columns, list[str]]:
    """The files that can be read, their metadata's columns, and notices."""
    from cbir_index.media.metadata import read_metadata

    found = {}
    for path, sidecars in sources:
        with suppress(ImageError):
            found[path] = read_metadata(path, sidecars.paths), sidecars.stamp
    notices = [line for metadata, _ in found.values() for line in metadata.problems]
    return list(found), tagged_columns(list(found.values())), notices


def hash_files(paths: Sequence[str]) -> dict[str, str]:
    """The content hash of each file that can be read."""
    hashes = {}
    for path in paths:
        with suppress(ImageError):
            hashes[path] = content_hash(path)
    return hashes
