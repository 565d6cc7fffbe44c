"""Fitting each space on the collection, and giving every row of its sources a vector there."""

from collections.abc import Iterator

import numpy as np

from cbir_index.arrays import Array, Ints, Mask
from cbir_index.errors import UsageError
from cbir_index.extractors.extractor import AT, BOX, Columns
from cbir_index.spaces.space import Space
from cbir_index.store.index.columns import ROWS_AT_ONCE
from cbir_index.store.index.fits import write_fit
from cbir_index.store.index.manifest import SPACE_TABLE, FitFile
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.index.table import new_owners
from cbir_index.store.writer import Writer

# By whether a run is ending. In mid-run, just enough is done to keep searches reasonable.
_REFIT_AFTER = {True: 0.05, False: 30}  # changes, as a share of the size at the last fit
_SAMPLE = {True: 10_000, False: 600}


def derive_spaces(writer: Writer, final: bool) -> None:
    for space in writer.snapshot.spaces.values():
        if space.project:
            _fit_if_due(writer, space, final)
            if space.name in writer.snapshot.manifest.fits:
                _project(writer, space)


def _fit_if_due(writer: Writer, space: Space, final: bool) -> None:
    snapshot, manifest = writer.snapshot, writer.snapshot.manifest
    files = snapshot.covered(*space.sources) & bool(space.sources)
    has_rows = all(name in snapshot.table(name).columns for name in space.sources)
    held, last = int(np.count_nonzero(files)) * has_rows, manifest.fits.get(space.name)
    if last and (last.sources, last.version) == (space.sources, space.version):
        unchanged = np.count_nonzero(files & (_written(snapshot, last.sources) <= last.generation))
        stale = held + last.items - 2 * unchanged > _REFIT_AFTER[final] * last.items
        if held and not (stale and space.fit):
            return
    elif not held or (space.fit and not final and 2 * held < snapshot.count):
        # While a source is being added, the fit without it serves more images.
        if not last or (snapshot.count and {*last.sources} < {*space.sources}):
            return
        held = 0
    manifest = manifest.without_space(space.name)
    if held:
        fit = space.fit(_sample(snapshot, space, files, _SAMPLE[final])) if space.fit else {}
        file = write_fit(snapshot.folder, space.name, fit)
        fitted = FitFile(file, space.sources, space.version, held, writer.generation * final)
        manifest = manifest._replace(fits=manifest.fits | {space.name: fitted})
    writer.replace(manifest)


def _written(snapshot: Snapshot, columns: tuple[str, ...]) -> Ints:
    """For each item, the last generation in which it got rows in any of these columns."""
    return np.max([snapshot.table(name).of_items("written") for name in columns], axis=0)


def _sample(snapshot: Snapshot, space: Space, files: Mask, size: int) -> Columns:
    """Rows of distinct images, chosen and ordered by content so that file order cannot matter."""
    counts = snapshot.table(space.sources[0]).of_items("rows")
    held = np.flatnonzero(files & (counts > 0))
    items = held[np.unique(snapshot.field("key")[held], return_index=True)[1][:size]]
    sample = {}
    for name in space.sources:
        rows = (table := snapshot.table(name)).rows_of(items)[1]
        if len(rows) > size:
            rows = rows[np.random.default_rng(0).choice(len(rows), size, replace=False)]
        sample[name] = table.column(name).gather(rows)
    return sample


def _project(writer: Writer, space: Space) -> None:
    """Give vectors to the items that have none, or whose sources are newer than theirs."""
    snapshot, name = writer.snapshot, SPACE_TABLE.format(space.name)
    sources = snapshot.manifest.fits[space.name].sources
    tables = [snapshot.table(each) for each in sources]
    outdated = snapshot.table(name).of_items("written") < _written(snapshot, sources)
    items = np.flatnonzero(np.logical_and.reduce([outdated, *(each.covered for each in tables)]))
    if not len(items):
        return
    counts, *others = (each.of_items("rows")[items] for each in tables)
    if any((each != counts).any() for each in others):
        raise UsageError(f"the sources of the space {space.name} must have the same rows")
    step = max(1, int(ROWS_AT_ONCE / max(1, counts.mean())))

    def chunks(source: str, column: str) -> Iterator[Array]:
        table = snapshot.table(source)
        for start in range(0, len(items), step):
            if len(rows := table.rows_of(items[start : start + step])[1]):
                yield table.column(column).gather(rows)

    vectors = (
        space.enter(snapshot.fit(space.name), dict(zip(sources, parts, strict=True)))
        for parts in zip(*map(chunks, sources, sources), strict=True)
    )
    carried = {each: chunks(sources[0], each) for each in tables[0].columns & {BOX, AT}}
    owners = new_owners(snapshot.items.serials[items], counts, space.version, writer.generation)
    writer.add_segment(name, owners, {space.column: vectors} | carried)
