"""A query's images, described once, and kept in the journal so that it can be refined."""

import base64
import hashlib
import os
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cbir_index.arrays import Ints
from cbir_index.errors import ImageError, NotFoundError
from cbir_index.extractors.description import (
    CODES,
    COLOR,
    COUNTS,
    EDGES,
    FEATURES,
    Description,
    model_column,
)
from cbir_index.media.formats import RAW_REASON, is_raw
from cbir_index.media.source import ImageSource, content_hash, path_of, whole_box
from cbir_index.records import Box
from cbir_index.store.entries import ENTRIES, content_key
from cbir_index.store.snapshot import Snapshot


class QueryImage(NamedTuple):
    content_hash: str  # of the file; with a box, of the file and the box
    path: str | None
    description: Description
    indexed: bool  # whether the index holds this very content


class Query(NamedTuple):
    images: list[QueryImage]

    @property
    def content_hash(self) -> str:
        """Equal for equal queries, whatever their files are called."""
        hashes = sorted({image.content_hash for image in self.images})
        return hashes[0] if len(hashes) == 1 else _hash_text(" ".join(hashes))

    @property
    def keys(self) -> list[int]:
        return [content_key(image.content_hash) for image in self.images]

    def own_rows(self, snapshot: Snapshot) -> Ints:
        """The indexed files that the query names, which are left out of its hits."""
        paths = [image.path for image in self.images if image.path]
        rows = snapshot.rows_of_paths(
            paths + [os.path.realpath(each) for each in paths if os.path.islink(each)]
        )
        return rows[rows >= 0]


def _hash_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def describe_query(
    snapshot: Snapshot, sources: Sequence[ImageSource], *, box: Box | None, learned: bool
) -> Query:
    """An image whose content is indexed is not decoded: its stored description is the same."""
    images = []
    for source in sources:
        path = path_of(source)
        if path and is_raw(path):
            raise ImageError(RAW_REASON, path)
        digest = content_hash(source)
        if box is not None:
            digest = _hash_text(f"{digest} {whole_box(box)}")
        stored = _stored(snapshot, digest, learned)
        description = stored or _describe(snapshot, source, box, learned)
        images.append(QueryImage(digest, path, description, indexed=bool(stored)))
    return Query(images)


def image_of_row(snapshot: Snapshot, row: int, *, learned: bool) -> QueryImage:
    """An indexed image as a query, without reading its file."""
    rows, model = np.array([row]), snapshot.manifest.model
    names = [COLOR, EDGES, COUNTS, CODES, FEATURES]
    entry = snapshot.take(ENTRIES, rows)[0]
    if learned and model and entry["models"] & snapshot.manifest.model_bit():
        names.append(model_column(model.fingerprint))
    description = {name: snapshot.take(name, rows)[0] for name in names}
    return QueryImage(entry["hash"].decode(), snapshot.paths(rows)[0], description, indexed=True)


def _stored(snapshot: Snapshot, digest: str, learned: bool) -> Description | None:
    rows = snapshot.find([content_key(digest)])[1]
    if learned:
        rows = rows[snapshot.entries(rows)["models"] & snapshot.manifest.model_bit() > 0]
    return image_of_row(snapshot, rows[0], learned=learned).description if len(rows) else None


def _describe(
    snapshot: Snapshot, source: ImageSource, box: Box | None, learned: bool
) -> Description:
    # Imported here, since a query that is already indexed needs no decoder.
    from cbir_index.images.decode import load_picture
    from cbir_index.ingest.describing import describe_pictures

    model = snapshot.manifest.model if learned else None
    columns = describe_pictures([load_picture(source, box=box).pixels], model)
    return {name: rows[0] for name, rows in columns.items()}


def save_query(query: Query) -> list[dict[str, Any]]:
    """The query as JSON. It holds only the descriptors that the index lacks, and no pixels."""
    return [
        {
            "hash": image.content_hash,
            "path": image.path,
            "columns": {
                name: [values.dtype.str, base64.b64encode(zlib.compress(values.data, 1)).decode()]
                for name, values in image.description.items()
                if not image.indexed
            },
        }
        for image in query.images
    ]


def load_query(snapshot: Snapshot, saved: list[dict[str, Any]], *, learned: bool) -> Query:
    images = []
    for image in saved:
        kept = {
            name: np.frombuffer(zlib.decompress(base64.b64decode(data)), dtype)
            for name, (dtype, data) in image["columns"].items()
        }
        stored = _stored(snapshot, image["hash"], learned)
        if not (description := stored or kept):
            raise NotFoundError(
                "that search's query image has left the collection; search with it again"
            )
        images.append(QueryImage(image["hash"], image["path"], description, indexed=bool(stored)))
    return Query(images)
