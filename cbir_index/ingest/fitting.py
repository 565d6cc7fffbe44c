"""Fitting each space on the collection, and giving every item its vector there."""

from collections.abc import Iterator

import numpy as np

from cbir_index.arrays import Floats
from cbir_index.extractors.extractor import Columns
from cbir_index.spaces.space import Space
from cbir_index.store.fits import write_fit
from cbir_index.store.manifest import FitFile, Manifest
from cbir_index.store.segment import Segment
from cbir_index.store.segment_writing import with_vectors
from cbir_index.store.snapshot import Snapshot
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


def without_space(manifest: Manifest, name: str) -> Manifest:
    """Without a space's fit and vectors, and those of the spaces that draw on it."""
    for other in [other for other, fit in manifest.fits.items() if name in fit.sources]:
        manifest = without_space(manifest, other)
    return manifest._replace(
        fits={other: fit for other, fit in manifest.fits.items() if other != name},
        segments=tuple(each.without({name}) for each in manifest.segments),
    )


def _fit_if_due(writer: Writer, space: Space, final: bool) -> None:
    snapshot, manifest = writer.snapshot, writer.snapshot.manifest
    held = snapshot.count - snapshot.lacking(*space.sources) if space.sources else 0
    last = manifest.fits.get(space.name)
    if last and (last.sources, last.version) == (space.sources, space.version):
        stale = manifest.changes - last.changes > _REFIT_AFTER[final] * last.rows
        if held and not (stale and space.fit):
            return
    elif not held or (space.fit and not final and 2 * held < snapshot.count):
        # While a source is being added, the fit without it serves more images.
        if not last or (snapshot.count and {*last.sources} < {*space.sources}):
            return
        held = 0
    manifest = without_space(manifest, space.name)
    if held:
        fit = space.fit(_sample(snapshot, space, _SAMPLE[final])) if space.fit else {}
        seal = write_fit(snapshot.folder, space.name, fit)
        changes = manifest.changes - (0 if final else held)  # A rough fit does not last.
        fitted = FitFile(seal, space.sources, space.version, held, changes)
        manifest = manifest._replace(fits=manifest.fits | {space.name: fitted})
    writer.update(fits=manifest.fits, segments=manifest.segments)


def _sample(snapshot: Snapshot, space: Space, size: int) -> Columns:
    """Distinct images, chosen and ordered by content so that file order cannot matter."""
    held = np.flatnonzero(snapshot.covered(*space.sources))
    rows = held[np.unique(snapshot.field("key")[held], return_index=True)[1][:size]]
    chosen = np.zeros(snapshot.rows, bool)
    chosen[rows] = True
    parts = [(segment, part) for segment, part in snapshot.split(chosen) if part.any()]
    order = np.argsort(np.argsort(rows))
    return {
        name: np.concatenate(
            [chunk for segment, part in parts for chunk in segment.columns[name].chunks(part)]
        )[order]
        for name in space.sources
    }


def _project(writer: Writer, space: Space) -> None:
    snapshot = writer.snapshot
    sources = snapshot.manifest.fits[space.name].sources

    def vectors(segment: Segment) -> Iterator[Floats]:
        streams = [segment.columns[name].chunks(np.ones(len(segment), bool)) for name in sources]
        for chunks in zip(*streams, strict=True):
            yield space.enter(snapshot.fit(space.name), dict(zip(sources, chunks, strict=True)))

    wanting = [each for each in snapshot.holding(*sources) if space.name not in each.columns]
    if wanting:
        writer.set_segments(
            with_vectors(snapshot.folder, each, space.name, vectors(each))
            if each in wanting
            else each.files
            for each in snapshot.segments
        )
