"""What is searched for: described once, and kept in the log so that it can be refined."""

import base64
import hashlib
import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cbir_index.arrays import Array, Ints, Pixels, unit_length
from cbir_index.errors import NotFoundError, UsageError
from cbir_index.extractors.classic import FEATURES
from cbir_index.extractors.extractor import Columns, Item, describe_items
from cbir_index.extractors.paper import COLOR, PAPER
from cbir_index.extractors.regions import boxed_vector
from cbir_index.media.source import ImageSource, content_hash, path_of
from cbir_index.records import Box
from cbir_index.search.request import QuerySource
from cbir_index.search.terms import Term, load_terms, save_terms
from cbir_index.spaces.space import Space
from cbir_index.spaces.words import WORDS
from cbir_index.store.index.entries import content_key, path_key
from cbir_index.store.index.snapshot import Snapshot

NO_VECTORS = np.empty((0, 0), np.float32)
BOXED = "boxed"  # in a description: what a box holds, as regions
_MIDDLE_OF_A_CROP = np.array([0.1, 0.1, 0.9, 0.9])  # Its edges are mostly background.


class QueryImage(NamedTuple):
    content_hash: str  # of the file; with a box, of the file and the box
    path: str | None
    description: Columns  # what the index does not hold
    row: int | None = None  # of this very content in the index
    box: Box | None = None

    def column(self, snapshot: Snapshot, name: str) -> Array | None:
        """Its rows of a column, or its vectors in a space. None if it has not been described so."""
        if name in self.description:
            return self.description[name]
        if self.row is not None and snapshot.has(name, own := np.array([self.row]))[0]:
            rows = (table := snapshot.table(name)).rows_of(own)[1]
            return table.take(name, rows) if len(rows) else NO_VECTORS
        if not (fitted := _fitted(snapshot, name)):
            return None
        space, names = fitted
        sources = {x: each for x in names if (each := self.column(snapshot, x)) is not None}
        if len(sources) < len(names):
            return None
        return (
            space.enter(snapshot.fit(space.name), sources) if len(sources[names[0]]) else NO_VECTORS
        )


class Query(NamedTuple):
    images: list[QueryImage]
    labels: Sequence[str] = ()  # those of `has`, where there is nothing else to search for
    terms: Sequence[Term] = ()
    typed_hash: str = ""  # of the typed query, if this is only what that asks of pictures

    @property
    def is_empty(self) -> bool:
        """Whether only filters decide."""
        return not (self.images or self.terms)

    @property
    def content_hash(self) -> str:
        """Equal for equal queries, whatever their files are called."""
        if self.typed_hash:
            return self.typed_hash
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
        """The rows of all its images."""
        rows = [image.column(snapshot, column) for image in self.images]
        if any(each is None for each in rows):
            raise NotFoundError(f"this query has no `{column}`; search with its image again")
        return np.concatenate([x for x in rows if x is not None and len(x)] or [NO_VECTORS])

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


def vector_query(snapshot: Snapshot, vector: Any, name: str) -> Query:
    """A vector in a space, or one from the model behind it."""
    space = snapshot.spaces[name]
    try:
        values = np.asarray(vector, np.float32).squeeze()
    except (TypeError, ValueError):
        raise UsageError("a vector is a list or an array of numbers") from None
    if not np.isfinite(values).all() or (space.metric == "cosine" and not values.any()):
        raise UsageError("the vector holds NaN or an infinite value, or only zeros")
    sources = fitted[1] if (fitted := _fitted(snapshot, space.column)) else ()
    shapes = {x: snapshot.take(x, np.empty(0, int)).shape[1:] for x in (space.column, *sources)}
    if not (column := next((each for each in shapes if shapes[each] == values.shape), None)):
        wanted = shapes[space.column]
        raise UsageError(
            f"the vector has the shape {values.shape}, and not {wanted} as in `{name}`"
        )
    columns = {each: np.zeros((1, *shapes[each]), np.float32) for each in sources}
    plain = column == space.column and space.metric == "cosine"
    columns[column] = (unit_length(values) if plain else values)[None]
    return Query([QueryImage(_hash_text(values.tobytes().hex()), None, columns)])


def _fitted(snapshot: Snapshot, column: str) -> tuple[Space, tuple[str, ...]] | None:
    """The space that projects other columns into this one, and those columns."""
    for name, fit in snapshot.manifest.fits.items():
        if (space := snapshot.spaces.get(name)) and space.column == column:
            return space, fit.sources
    return None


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
        if box is None and all(snapshot.has(each, rows)[0] for each in columns):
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
    wanted = {COLOR, FEATURES, *_origins(snapshot, columns)}
    if image.row is not None:
        wanted = {name for name in wanted if not snapshot.covered(name)[image.row]}
    if extractors := [each for each in snapshot.extractors if wanted.intersection(each.columns)]:
        from cbir_index.images.decode import load_picture  # An indexed query needs no decoder.

        side = max(each.side for each in extractors)
        item = Item(load_picture(source, side=side, box=box, previews=True), None if box else path)
        image.description.update(describe_items([item], extractors))
        if box and WORDS in snapshot.spaces and snapshot.spaces[WORDS].column in columns:
            image.description.update(_boxed(snapshot, source, box, item))
    return image


def _boxed(snapshot: Snapshot, source: ImageSource, box: Box, crop: Item) -> Columns:
    """The thing as the model sees it among its surroundings, and as it sees the crop alone."""
    from cbir_index.images.decode import clip_box, load_picture

    words, whole = snapshot.manifest.models["words"], load_picture(source, previews=True)
    size = whole.width, whole.height
    in_place = boxed_vector(
        words, Item(whole, path_of(source)), np.divide(clip_box(box, *size), size * 2)
    )
    height, width = crop.pixels.shape[:2]
    crop = replace(crop, picture=replace(crop.picture, width=width, height=height))
    alone = boxed_vector(words, crop, _MIDDLE_OF_A_CROP)
    return {} if in_place is None else {BOXED: np.array([in_place, alone], np.float16)}


def _origins(snapshot: Snapshot, columns: Sequence[str]) -> Iterator[str]:
    """The extractors' columns that some spaces' vectors come from."""
    for column in columns:
        yield from _origins(snapshot, fit[1]) if (fit := _fitted(snapshot, column)) else [column]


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
                x: _packed(rows) for x, rows in image.description.items() if rows.dtype != "O"
            },
        }
        for image in query.images
    ]
    return {"images": images} | ({"terms": save_terms(query.terms)} if query.terms else {})


def load_query(snapshot: Snapshot, saved: dict[str, Any], space: str) -> Query:
    images = []
    for image in saved.get("images", [{"hash": "0", "columns": {}}]):
        kept = {name: _unpacked(*packed) for name, packed in image["columns"].items()}
        row = _row_of(snapshot, image["hash"], snapshot.spaces[space].column)
        if row is None and not kept:
            raise NotFoundError("that search's query image has left the collection; search again")
        images.append(QueryImage(image["hash"], image["path"], kept, row, image.get("box")))
    return Query(images, terms=load_terms(saved.get("terms", ())))


def _packed(rows: Array) -> tuple[str, str, tuple[int, ...]]:
    return rows.dtype.str, base64.b64encode(zlib.compress(rows.tobytes(), 1)).decode(), rows.shape


def _unpacked(dtype: str, data: str, shape: Sequence[int] = (1, -1)) -> Array:
    """Formats 1 and 2 logged one row, without a shape."""
    return np.frombuffer(zlib.decompress(base64.b64decode(data)), dtype).reshape(shape)
