"""`vectors`, and the choice of a space and of images that `audit` and `clusters` share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Array, Ints, Mask
from cbir_index.datasets.records import VectorFile, Vectors
from cbir_index.errors import NotFoundError, UsageError
from cbir_index.export import check_output, output_file
from cbir_index.media.source import PathLike, absolute
from cbir_index.progress import Progress
from cbir_index.search.methods import Methods
from cbir_index.store.snapshot import Snapshot

MODEL = "model"  # the name of the model's raw output
_SUFFIXES = ".parquet", ".npz"


class Selection(NamedTuple):
    """The files that have a vector in a space."""

    space: str
    column: str
    files: Mask
    notices: list[str]


def select(snapshot: Snapshot, space: str | None, under: Sequence[PathLike]) -> Selection:
    columns = {name: each.column for name, each in snapshot.spaces.items() if each.sources}
    if snapshot.manifest.model:
        columns[MODEL] = snapshot.manifest.model.column
    space = space or Methods().choose(snapshot, None).space
    if space not in columns:
        raise UsageError(
            f"this collection has no space {space!r}; choose one of {', '.join(columns)}, "
            "or add one with `cbir index --model` or `--words`"
        )
    wanted = files_under(snapshot, under)
    files = wanted & snapshot.covered(columns[space])
    lacking = np.count_nonzero(wanted & ~files)
    notice = f"{lacking:,} images have no `{space}` vector yet; `cbir index` describes them"
    if not files.any():
        raise NotFoundError(notice)
    return Selection(space, columns[space], files, [notice] if lacking else [])


def files_under(snapshot: Snapshot, under: Sequence[PathLike]) -> Mask:
    if not snapshot.count:
        raise NotFoundError("the collection holds no images; add some with `cbir index FOLDER`")
    if not under:
        return snapshot.live
    folders = [absolute(each) for each in under]
    if not (files := snapshot.at_or_under(snapshot.manifest.reach(folders))).any():
        raise NotFoundError(f"no indexed image lies under {', '.join(folders)}; check it")
    return files


def read_vectors(snapshot: Snapshot, selection: Selection) -> Vectors:
    rows = np.flatnonzero(snapshot.with_frames(selection.files))
    entries, vectors = snapshot.entries(rows), _take(snapshot, selection, rows)
    ids, at = entries["image_id"].copy(), entries["at"].copy()
    return Vectors(selection.space, ids, snapshot.paths(rows), vectors, at, selection.notices)


def write_vectors(
    snapshot: Snapshot, selection: Selection, output: PathLike, progress: Progress
) -> VectorFile:
    from cbir_index.store.vector_files import Export, write_npz, write_parquet

    def vectors(some: Ints) -> Array:
        progress("Writing vectors", int(rows.searchsorted(some[-1])) + 1, len(rows))
        return _take(snapshot, selection, some)

    rows = np.flatnonzero(snapshot.with_frames(selection.files))
    at, ids = snapshot.field("at")[rows], snapshot.field("image_id")[rows]
    export = Export(rows, ids, None if np.isnan(at).all() else at, snapshot.paths, vectors)
    dimensions = export.dimensions
    path = check_output(output, *_SUFFIXES)
    with output_file(path, *_SUFFIXES) as draft:
        (write_npz if draft.lower().endswith(".npz") else write_parquet)(draft, export)
    return VectorFile(path, selection.space, len(rows), dimensions, selection.notices)


def _take(snapshot: Snapshot, selection: Selection, rows: Ints) -> Array:
    """Bit codes stay packed in bytes, as FAISS takes them."""
    vectors = snapshot.take(selection.column, rows)
    space = snapshot.spaces.get(selection.space)
    return vectors if space and space.metric == "hamming" else vectors.astype("f4", copy=False)
