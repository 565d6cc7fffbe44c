"""`vectors`, and the choice of a space and of images that `audit` and `clusters` share."""

from typing import NamedTuple

import numpy as np

from cbir_index.arguments import Folders, as_list
from cbir_index.arrays import Array, Ints, Mask
from cbir_index.datasets.records import Vectors
from cbir_index.errors import NotFoundError, UsageError
from cbir_index.export import check_output, output_file
from cbir_index.media.source import PathLike, absolute
from cbir_index.search.methods import Methods
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.store import Store

MODEL = "model"  # the name of the model's raw output
_SUFFIXES = ".parquet", ".npz"


class Selection(NamedTuple):
    """The files that have a vector in a space."""

    space: str
    column: str
    files: Mask
    notices: list[str]


def select(snapshot: Snapshot, space: str | None, under: Folders) -> Selection:
    """The files under these folders that have a vector in a space, by default that of `search`."""
    columns = {name: each.column for name, each in snapshot.spaces.items() if each.sources}
    if model := snapshot.manifest.models.get("model"):
        columns[MODEL] = model.column
    space = space or Methods().choose(snapshot, None).space
    if space not in columns:
        raise UsageError(
            f"this collection has no space {space!r}; choose one of {', '.join(columns)}, "
            "or add one by indexing with `model=` or `words=`"
        )
    wanted = files_under(snapshot, under)
    files = wanted & snapshot.covered(columns[space])
    lacking = np.count_nonzero(wanted & ~files)
    notice = f"{lacking:,} images have no `{space}` vector yet; `cbir index` describes them"
    if not files.any():
        raise NotFoundError(notice)
    return Selection(space, columns[space], files, [notice] if lacking else [])


def files_under(snapshot: Snapshot, under: Folders) -> Mask:
    if not snapshot.count:
        raise NotFoundError("the collection holds no images; add some with `cbir index FOLDER`")
    if not (folders := [absolute(each) for each in as_list(under)]):
        return snapshot.live
    if not (files := snapshot.at_or_under(snapshot.manifest.reach(folders))).any():
        raise NotFoundError(f"no indexed image lies under {', '.join(folders)}; check it")
    return files


def export_vectors(
    store: Store, space: str | None, output: PathLike | None, under: Folders
) -> Vectors:
    """The vectors of a space: in memory, or streamed to the file `output`."""
    snapshot = store.snapshot()
    selection = select(snapshot, space, under)
    path = None if output is None else check_output(output, *_SUFFIXES)
    table, items = snapshot.table(selection.column), snapshot.with_frames(selection.files)
    rows = table.rows_of(np.flatnonzero(items))[1]  # An item may have several, or none.
    if not len(rows):
        raise NotFoundError(f"the space `{selection.space}` has no row for these images")
    ids, at = (snapshot.field(name)[table.items_of(rows)] for name in ("image_id", "at"))
    is_bits = selection.space != MODEL and snapshot.spaces[selection.space].metric == "hamming"

    def paths(places: Ints) -> list[str]:
        return snapshot.paths(table.items_of(rows[places]))

    def vectors(places: Ints) -> Array:
        if path and len(places):
            store.progress("Writing vectors", int(places[-1]) + 1, len(rows))
        taken = table.take(selection.column, rows[places])
        return taken if is_bits else taken.astype("f4", copy=False)  # FAISS takes bits packed.

    every = np.arange(len(rows))
    about = path, selection.space, len(rows), vectors(every[:1]).shape[1], selection.notices
    if path:
        from cbir_index.store.catalog.vector_files import Export, write_npz, write_parquet

        write = write_npz if path.lower().endswith(".npz") else write_parquet
        with output_file(path, *_SUFFIXES) as draft:
            write(draft, Export(every, ids, None if np.isnan(at).all() else at, paths, vectors))
    held = every[:0] if path else every
    return Vectors(*about, ids[held], paths(held), vectors(held), at[held])
