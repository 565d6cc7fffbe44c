"""What matching reads of a file: its keypoint signature, and for a page a legible thumbnail."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from cbir_index.copies.files import File
from cbir_index.copies.matching.page_comparison import pack_page_thumbnail
from cbir_index.copies.matching.subject import READING_SIDE, Subject
from cbir_index.errors import ImageError
from cbir_index.extractors.extractor import Columns, Extractor, Item
from cbir_index.images.decode import load_picture
from cbir_index.ingest.on_demand import extract
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.store import Store
from cbir_index.workers.pools import thread_map

_PAGES = "page-thumbnails"


def _describe_pages(items: Sequence[Item]) -> Columns:
    packed = [pack_page_thumbnail(x.pixels) if Subject(x.pixels).is_page else b"" for x in items]
    return {_PAGES: np.array(packed, object)}


PAGES = Extractor(_PAGES, 1, (_PAGES,), _describe_pages, READING_SIDE, on_demand=True)


def features_of(
    store: Store, snapshot: Snapshot, extractor: Extractor, files: Sequence[File]
) -> dict[File, Callable[[], bytes]]:
    """For each file that can be read, a function that gives its row of the extractor's table.

    Nothing is stored of a file outside the collection, or of one frame among a video's many.
    """
    stills = [file for file in files if file.row >= 0 and file.at is None]
    items = np.array([file.row for file in stills], int)
    table = extract(store, snapshot, extractor, items, "Reading")

    def stored(row: int) -> bytes:
        return bytes(table.take(extractor.name, np.array([row]))[0])

    found = {stills[x]: partial(stored, row) for x, row in zip(*table.rows_of(items), strict=True)}
    others = [file for file in files if file.row < 0 or file.at is not None]
    made = zip(others, thread_map(partial(_describe, extractor), others), strict=True)
    return {**found, **{file: partial(bytes, each) for file, each in made if each is not None}}


def _describe(extractor: Extractor, file: File) -> bytes | None:
    try:
        item = Item(load_picture(file.path, side=extractor.side, at=file.at))
    except ImageError:
        return None
    return bytes(extractor.describe([item])[extractor.name][0])
