"""What is searched for: described once, and kept in the log so that it can be refined."""

import base64
import hashlib
import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from cbir_index.arrays import Array, Ints, Pixels, unit_length
from cbir_index.errors import NotFoundError, UsageError
from cbir_index.extractors.classic import FEATURES
from cbir_index.extractors.extractor import Columns, Item, describe_items
from cbir_index.extractors.paper import COLOR, PAPER
from cbir_index.media.source import content_hash, path_of
from cbir_index.records import Box
from cbir_index.search.request import QuerySource
from cbir_index.search.terms import Term, load_terms, save_terms
from cbir_index.store.index.entries import content_key, path_key
from cbir_index.store.index.snapshot import Snapshot


class QueryImage(NamedTuple):
    content_hash: str  # of the file; with a box, of the file and the box
    path: str | None
    description: Columns  # what the index does not hold
    row: int | None = None  # of this very content in the index
    box: Box | None = None

    def column(self, snapshot: Snapshot, name: str) -> Array | None:
        """Its row of a column, or its vector in a space. None if it has not been described so."""
        if name in self.description:
            return self.description[name]
        if self.row is not None and snapshot.has(name, rows := np.array([self.row]))[0]:
            return snapshot.take(name, rows)[0]
        if name not in snapshot.manifest.fits:
            return None
        sources = {
            each: self.column(snapshot, each) for each in snapshot.manifest.fits[name].sources
        }
        known = {each: values[None] for each, values in sources.items() if values is not None}
        return (
            snapshot.spaces[name].enter(snapshot.fit(name), known)[0]
            if len(known) == len(sources)
            else None
        )


class Query(NamedTuple):
    images: list[QueryImage]
    labels: Sequence[str] = ()  # those of `has`, where there is nothing else to search for
    terms: Sequence[Term] = ()

    @property
    def is_empty(self) -> bool:
        """Whether only filters decide."""
        return not (self.images or self.terms)

    @property
    def content_hash(self) -> str:
        """Equal for equal queries, whatever their files are called."""
        hashes = sorted({image.content_hash for image in self.images})
        if self.terms:
            return _hash_text("\n".join(hashes + sorted(term.identity for term in self.terms)))
        if len(hashes) == 1:
            return hashes[0]
        return _hash_text(" ".join(hashes or sorted(self.labels)))

    @property
    def key(self) -> int:
        return content_key(self.content_hash)

    @property
    def keys(self) -> list[int]:
        return [content_key(image.content_hash) for image in self.images]

    @property
    def names(self) -> list[str]:
        pictures = [image.path or "<image>" for image in self.images]
        return pictures + [term.name for term in self.terms]

    @property
    def text(self) -> str | None:
        """The phrases to find."""
        return " + ".join(term.given for term in self.terms if term.kind == "text") or None

    def vectors(self, snapshot: Snapshot, column: str) -> Array:
        """A row for each image."""
        rows = [image.column(snapshot, column) for image in self.images]
        if any(each is None for each in rows):
            raise NotFoundError(f"this query has no `{column}`; search with its image again")
        return np.stack([each for each in rows if each is not None])

    def own_rows(self, snapshot: Snapshot) -> Ints:
        """The indexed files that the query names, which are left out of its hits."""
        paths = [image.path for image in self.images if image.path]
        paths += [term.given for term in self.terms if term.kind == "sketch"]
        rows = snapshot.rows_of_paths(
            paths + [os.path.realpath(each) for each in paths if os.path.islink(each)]
        )
        return rows[rows >= 0]


def describe_query(
    snapshot: Snapshot, sources: Sequence[QuerySource], *spaces: str, box: Box | None = None
) -> Query:
    """Images as a query in some spaces. An indexed one is not decoded, and may be away."""
    columns = [snapshot.spaces[each].column for each in spaces]
    return Query([_described(snapshot, source, columns, box) for source in sources])


def image_of_row(snapshot: Snapshot, row: int) -> QueryImage:
    rows = np.array([row])
    return QueryImage(snapshot.entries(rows)["hash"][0].decode(), snapshot.paths(rows)[0], {}, row)


def describe_pixels(snapshot: Snapshot, pixels: Pixels, space: str) -> Columns:
    """A working image's columns of the paper and `classic`, and its vector in a space."""
    query = describe_query(snapshot, [pixels], space)
    names = (*PAPER.columns, FEATURES, snapshot.spaces[space].column)
    return {name: query.vectors(snapshot, name)[0] for name in names}


def vector_query(snapshot: Snapshot, vector: Any, space: str) -> Query:
    """A vector in the space, or one from the model behind it."""
    column = snapshot.spaces[space].column
    try:
        values = np.asarray(vector, np.float32).squeeze()
    except (TypeError, ValueError):
        raise UsageError("a vector is a list or an array of numbers") from None
    if not np.isfinite(values).all() or not values.any():
        raise UsageError("the vector holds NaN or an infinite value, or only zeros")
    fit, none = snapshot.manifest.fits.get(column), np.empty(0, np.int64)
    shapes = {
        each: snapshot.take(each, none).shape[1:]
        for each in (column, *(fit.sources if fit else ()))
    }
    if not (name := next((each for each in shapes if shapes[each] == values.shape), None)):
        raise UsageError(
            f"the vector has the shape {values.shape}, and not {shapes[column]} as in `{space}`"
        )
    columns = {
        each: np.zeros(shape, np.float32) for each, shape in shapes.items() if each != column
    }
    plain = name == column and snapshot.spaces[space].metric == "cosine"
    columns[name] = unit_length(values) if plain else values
    return Query([QueryImage(_hash_text(values.tobytes().hex()), None, columns)])


def _hash_text(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:32]


def _described(
    snapshot: Snapshot, source: QuerySource, columns: list[str], box: Box | None
) -> QueryImage:
    column = columns[0]
    if isinstance(source, int | np.integer):
        rows = np.flatnonzero(snapshot.with_ids(np.array([source])))
        if not len(rows):
            raise NotFoundError(f"the collection has no image {source}; it may have been removed")
        if box is None and snapshot.has(column, rows)[0]:
            return image_of_row(snapshot, rows[0])
        source = snapshot.paths(rows)[0]
    path = path_of(source)
    if path and box is None and not os.path.exists(path):
        with suppress(IndexError):
            return image_of_row(snapshot, snapshot.find_in(column, [path_key(path)])[1][0])
    digest = content_hash(source)
    digest = digest if box is None else _hash_text(f"{digest} {box}")
    image = QueryImage(digest, path, {}, _row_of(snapshot, digest, column), box)
    # Those of the paper and `classic` too, since hits show the first and a refinement may switch.
    wanted = {
        name
        for name in (COLOR, FEATURES, *_origins(snapshot, columns))
        if image.column(snapshot, name) is None
    }
    if extractors := [each for each in snapshot.extractors if wanted.intersection(each.columns)]:
        from cbir_index.images.decode import load_picture  # An indexed query needs no decoder.

        made = describe_items(
            [Item(load_picture(source, box=box, previews=True), path)], extractors
        )
        image.description.update({name: rows[0] for name, rows in made.items()})
    return image


def _origins(snapshot: Snapshot, columns: Sequence[str]) -> Iterator[str]:
    """The extractors' columns that some spaces' vectors come from."""
    for column in columns:
        fit = snapshot.manifest.fits.get(column)
        yield from _origins(snapshot, fit.sources) if fit else [column]


def _row_of(snapshot: Snapshot, digest: str, column: str) -> int | None:
    rows = snapshot.find([content_key(digest)])[1]
    return int(rows[np.argmax(snapshot.has(column, rows))]) if len(rows) else None


def save_query(query: Query) -> dict[str, Any]:
    """The query as JSON. It holds only the descriptors that the index lacks, and no pixels."""
    images = [
        {
            "hash": image.content_hash,
            "path": image.path,
            "box": image.box,
            "columns": {
                name: [
                    values.dtype.str,
                    base64.b64encode(zlib.compress(values.tobytes(), 1)).decode(),
                ]
                for name, values in image.description.items()
            },
        }
        for image in query.images
    ]
    return {"images": images} | ({"terms": save_terms(query.terms)} if query.terms else {})


def load_query(snapshot: Snapshot, saved: dict[str, Any], space: str) -> Query:
    images = []
    for image in saved.get("images", [{"hash": "0", "columns": {}}]):
        kept = {
            name: np.frombuffer(zlib.decompress(base64.b64decode(data)), dtype)
            for name, (dtype, data) in image["columns"].items()
        }
        row = _row_of(snapshot, image["hash"], snapshot.spaces[space].column)
        if row is None and not kept:
            raise NotFoundError("that search's query image has left the collection; search again")
        images.append(QueryImage(image["hash"], image["path"], kept, row, image.get("box")))
    return Query(images, terms=load_terms(saved.get("terms", ())))
