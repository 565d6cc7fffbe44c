"""Mending the index. What derives from sound files is derived, and the rest is owed."""

import os
from contextlib import suppress

import numpy as np

from cbir_index.errors import BusyError, DamageError, ModelError
from cbir_index.ingest.backfill import backfill, owed_work
from cbir_index.ingest.fitting import derive_spaces, without_space
from cbir_index.store import layout
from cbir_index.store.columns import ArrayColumn
from cbir_index.store.entries import ENTRIES, KEYS, PATHS, Batch, new_entries
from cbir_index.store.files import Seal, verify
from cbir_index.store.manifest import Manifest, SegmentFiles, read_manifest
from cbir_index.store.mirror_rows import mirrored_images
from cbir_index.store.segment_writing import keys_of
from cbir_index.store.snapshot import Snapshot
from cbir_index.store.store import Store
from cbir_index.store.writer import Writer
from cbir_index.workers.crew import Crew


def index_problems(store: Store) -> list[str]:
    manifest, problems = _best_manifest(store)
    problems += _damaged_files(store, manifest).values() if manifest else []
    return problems or (owed_work(store.snapshot()) if manifest and manifest.mending else [])


def rebuild_index(store: Store) -> list[str]:
    vectors, found = store.path(layout.VECTORS), _best_manifest(store)[0]
    os.makedirs(vectors, 0o700, exist_ok=True)
    manifest = found or Manifest()
    damaged = _damaged_files(store, manifest)
    for name in [name for name, fit in manifest.fits.items() if fit.seal in damaged]:
        manifest = without_space(manifest, name)
    parts = [_sound_part(vectors, each, damaged) for each in manifest.segments]
    kept = tuple(filter(None, parts))
    skipped = None if manifest.skipped in damaged else manifest.skipped
    sound = manifest._replace(segments=kept, skipped=skipped)
    writer = Writer(Snapshot(store.folder, sound, store.additions), derive_spaces)
    lost = {
        *manifest.mending,
        *([] if found else (each.name for each in writer.snapshot.extractors)),
    }
    for before, after in zip(manifest.segments, parts, strict=True):
        lost |= before.extractors.keys() - (after.extractors if after else ())
    writer.update(generation=manifest.generation + 1, mending=tuple(sorted(lost)))
    repairs = ["rebuilt the index from its sound files"]
    if not found or len(kept) < len(manifest.segments):
        repairs.append(_list_again(store, writer))
    writer.commit(final=True)  # From here on, an interruption leaves the work owed.
    with writer:
        try:
            if lost:
                backfill(writer, Crew(store.folder, store.progress))
        except ModelError as error:
            repairs.append(str(error))
    return repairs


def _best_manifest(store: Store) -> tuple[Manifest | None, list[str]]:
    manifests, problems = [], []
    for name in (layout.MANIFEST, layout.MANIFEST_COPY):
        try:
            manifests.append(read_manifest(store.folder, name))
        except DamageError as error:
            problems.append(error.problem)
    return next(iter(manifests), None), problems


def _damaged_files(store: Store, manifest: Manifest) -> dict[Seal, str]:
    damaged = {}
    for seal in manifest.seals():
        try:
            verify(store.path(layout.VECTORS), seal, thorough=True)
        except DamageError as error:
            damaged[seal] = error.problem
    return damaged


def _sound_part(folder: str, files: SegmentFiles, damaged: dict[Seal, str]) -> SegmentFiles | None:
    """None if the segment no longer tells which images it holds."""
    lost = {name for name, (_, seals) in files.columns.items() if damaged.keys() & seals}
    if lost & {ENTRIES, PATHS}:
        return None
    extractors = {key: each for key, each in files.extractors.items() if not lost & {*each.columns}}
    for name in files.extractors.keys() - extractors.keys():
        lost.update(files.extractors[name].columns)
    files = files.without(lost)
    if KEYS in lost:
        files.columns[KEYS] = keys_of(
            folder, ArrayColumn(folder, files.columns[ENTRIES].seals).rows
        )
    shortlists = {name: seal for name, seal in files.shortlists.items() if seal not in damaged}
    return files._replace(extractors=extractors, shortlists=shortlists)


def _list_again(store: Store, writer: Writer) -> str:
    """Take the lost images' ids and paths from the catalog, as rows that no extractor covers."""
    entries, paths = new_entries(0), list[str]()
    with suppress(DamageError, BusyError), store.mirror.as_it_is() as connection:
        entries, paths = mirrored_images(connection) if connection else (entries, paths)
    snapshot = writer.snapshot
    lost = ~np.isin(entries["image_id"], snapshot.field("image_id")[snapshot.live])
    lost &= snapshot.rows_of_paths(paths) < 0
    serial = max(snapshot.manifest.next_serial, int(entries["serial"].max(initial=0)) + 1)
    writer.update(next_serial=serial)
    writer.append(Batch(entries, paths, {}, {}).take(np.flatnonzero(lost)))
    return (
        f"listed {lost.sum()} images again from the catalog; index your folders to add any "
        "that it did not know"
    )
