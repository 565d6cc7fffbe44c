"""Mending the index. What derives from sound files is derived, and the rest is left pending."""

import os
from contextlib import suppress

import numpy as np

from cbir_index.errors import BusyError, DamageError, ModelError
from cbir_index.ingest.backfill import backfill, pending_work
from cbir_index.ingest.fitting import derive_spaces
from cbir_index.store import layout
from cbir_index.store.catalog.mirror_rows import mirrored_images
from cbir_index.store.files import Checksum, verify
from cbir_index.store.index.entries import Batch, new_entries
from cbir_index.store.index.manifest import ITEMS, Manifest, read_manifest
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.store import Store
from cbir_index.store.writer import Writer, with_keys
from cbir_index.workers.worker_pool import WorkerPool


def index_problems(store: Store) -> list[str]:
    manifest, problems = _best_manifest(store)
    problems += _damaged_files(store, manifest).values() if manifest else []
    if problems or not (manifest and manifest.mending):
        return problems
    snapshot = Snapshot(store.folder, manifest, store.additions)
    return pending_work(snapshot, snapshot.due())


def rebuild_index(store: Store) -> list[str]:
    os.makedirs(store.path(layout.VECTORS), 0o700, exist_ok=True)
    state, found = store.databases[0], _best_manifest(store)[0]
    manifest = found or store.empty_manifest()
    sound = _sound_part(store, manifest)
    lost = {x for x, each in manifest.tables.items() if len(sound.tables.get(x, ())) < len(each)}
    writer = Writer(Snapshot(store.folder, sound, store.additions), state, derive_spaces)
    repairs, due = ["rebuilt the index from its sound files"], writer.snapshot.due()
    if not found or ITEMS in lost:
        lost = {each.name for each in due}
        repairs.append(_list_again(store, writer))
    mending = {*manifest.mending} | lost.intersection(each.name for each in due)
    writer.update(generation=writer.generation, mending=tuple(sorted(mending)))
    with writer:
        writer.commit(final=True)  # From here on, an interruption leaves the work pending.
        try:
            if mending:
                backfill(writer, WorkerPool(store.folder, store.progress), due)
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


def _damaged_files(store: Store, manifest: Manifest) -> dict[Checksum, str]:
    damaged = {}
    for file in manifest.files():
        try:
            verify(store.path(layout.VECTORS), file, thorough=True)
        except DamageError as error:
            damaged[file] = error.problem
    return damaged


def _sound_part(store: Store, manifest: Manifest) -> Manifest:
    """Without each segment, index and fit that has a damaged file."""
    damaged = _damaged_files(store, manifest).keys()
    for name in [name for name, fit in manifest.fits.items() if fit.file in damaged]:
        manifest = manifest.without_space(name)
    for name, segments in manifest.tables.items():
        kept = [
            each._replace(indexes={key: x for key, x in each.indexes.items() if x not in damaged})
            for each in segments
            if all(map(damaged.isdisjoint, ([each.owners], *each.columns.values())))
        ]
        if name == ITEMS:
            kept = [with_keys(store.path(layout.VECTORS), each) for each in kept]
        manifest = manifest.with_table(name, kept)
    return manifest._replace(skipped=None if manifest.skipped in damaged else manifest.skipped)


def _list_again(store: Store, writer: Writer) -> str:
    """Take the lost images from the catalog, as items that no extractor covers."""
    entries, paths = new_entries(0), list[str]()
    with suppress(DamageError, BusyError), store.mirror.as_it_is() as connection:
        entries, paths = mirrored_images(connection) if connection else (entries, paths)
    snapshot, identities = writer.snapshot, writer.identities
    rows = np.flatnonzero(snapshot.live)
    held, listed = snapshot.entries(rows), np.ones(len(entries), bool)
    if snapshot.manifest.ids_revision == identities.revision:
        # The lost segments also told which earlier items had been deleted or replaced.
        current = identities.are_indexed(held, snapshot.paths(rows))
        writer.drop(held["image_id"][~current])
        held, listed = held[current], identities.are_indexed(entries, paths)
    listed &= ~np.isin(entries["image_id"], held["image_id"])
    writer.append(Batch(entries, paths, {}).take(np.flatnonzero(listed)))
    writer.stage()
    writer.update(ids_revision=0)  # The state is yet to hear of those that stay lost.
    return (
        f"listed {listed.sum()} images again from the catalog; index your folders to add any "
        "that it did not know"
    )
