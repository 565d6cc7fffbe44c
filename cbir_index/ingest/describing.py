"""The batch functions that threads, processes and Dask workers all run. They write nothing."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from cbir_index.errors import ImageError
from cbir_index.extractors.extractor import Extractor, Item, RereadError, Rows, Tagged
from cbir_index.extractors.metadata import METADATA, tagged_columns
from cbir_index.limits import WORKING_SIDE
from cbir_index.media.sidecars import SidecarFiles
from cbir_index.media.source import content_hash, hash_stream, open_bytes
from cbir_index.store.index.entries import Batch, content_key, new_entries

_PIXELS_AT_ONCE = 256 * WORKING_SIDE**2  # A batch of videos has too many frames to hold them all.


class Source(NamedTuple):
    path: str
    sidecars: SidecarFiles = SidecarFiles()


class Described(NamedTuple):
    """The result of a batch. It has what a file's contents tell, and not its id, size or time."""

    batch: Batch
    failures: dict[str, ImageError]
    notices: list[str]


def describe_files(files: Sequence[Source | str], extractors: Sequence[Extractor]) -> Described:
    """Decode each file once, at the largest size that is asked for, and run all extractors."""
    sources = [Source(each) if isinstance(each, str) else each for each in files]
    try:
        return _describe(sources, extractors)
    except RereadError as error:
        others = describe_files([each for each in sources if each.path != error.path], extractors)
        return others._replace(failures=others.failures | {error.path: error.cause})


def _describe(sources: Sequence[Source], extractors: Sequence[Extractor]) -> Described:
    rows, paths, failures = [], [], {}
    notices: list[str] = []
    waiting: list[Item] = []
    tables: dict[str, list[Rows]] = {each.name: [] for each in extractors}
    side = max(WORKING_SIDE, *(each.side for each in extractors))

    def extract_waiting() -> None:
        for each in extractors if waiting else ():
            tables[each.name].append(each.rows(waiting))
        waiting.clear()

    for source in sources:
        try:
            digest, (metadata, _), items = read_items(source, side)
        except ImageError as error:
            failures[source.path] = error
            continue
        for frame, item in enumerate(items):
            size = item.picture.width, item.picture.height
            rows.append((digest, content_key(digest), *size, frame, item.at))
        paths += [source.path] * len(items)
        notices += metadata.problems
        waiting += items
        if len(waiting) * side**2 >= _PIXELS_AT_ONCE:
            extract_waiting()
    extract_waiting()
    entries = new_entries(len(rows))
    fields = "hash", "key", "width", "height", "frame", "at"
    for name, values in zip(fields, zip(*rows, strict=True), strict=False):
        entries[name] = values
    joined = {name: Rows.joined(parts) for name, parts in tables.items() if parts}
    return Described(Batch(entries, paths, joined), failures, notices)


def read_items(source: Source, side: int = WORKING_SIDE) -> tuple[str, Tagged, list[Item]]:
    """A file's content hash, its metadata, and its picture or its frames."""
    # Imported here, since a run that finds nothing new needs no decoder.
    from cbir_index.images.decode import pictures_to_index
    from cbir_index.media.decoders.registry import open_media
    from cbir_index.media.metadata import combine

    path, sidecars = source
    with open_bytes(path) as stream:
        with open_media(stream, path) as media:
            metadata = combine(media.tags(), sidecars.paths, path)
            pictures = pictures_to_index(media, metadata.taken_at, side)
        stream.seek(0)
        digest, tagged = hash_stream(stream), (metadata, sidecars.stamp)
    return digest, tagged, [Item(each, path, each.at, tagged) for each in pictures]


def tag_files(sources: Sequence[Source]) -> tuple[list[str], Rows, list[str]]:
    """The files that can be read, their rows of metadata, and notices. No picture is decoded."""
    from cbir_index.media.metadata import read_metadata

    found = {}
    for path, sidecars in sources:
        with suppress(ImageError):
            found[path] = read_metadata(path, sidecars.paths), sidecars.stamp
    notices = [line for metadata, _ in found.values() for line in metadata.problems]
    return list(found), METADATA.checked(tagged_columns([*found.values()]), len(found)), notices


def hash_files(paths: Sequence[str]) -> dict[str, str]:
    """The content hash of each file that can be read."""
    hashes = {}
    for path in paths:
        with suppress(ImageError):
            hashes[path] = content_hash(path)
    return hashes
