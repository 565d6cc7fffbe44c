"""`remove`."""

import os
from collections.abc import Sequence

import numpy as np

from cbir_index.arrays import Mask
from cbir_index.errors import BusyError, NotFoundError
from cbir_index.ingest.fitting import derive_spaces
from cbir_index.ingest.remembered import load_exclusions, save_exclusions
from cbir_index.media.paths import is_under
from cbir_index.media.source import PathLike, absolute
from cbir_index.store.erasing import purge_log
from cbir_index.store.layout import VECTORS
from cbir_index.store.snapshot import Snapshot
from cbir_index.store.store import Store
from cbir_index.store.tables import Purged
from cbir_index.store.writer import sweep


def remove(store: Store, paths: Sequence[PathLike], *, purge: bool) -> int:
    """A purge also takes paths that have left the index already, since the log may name them."""
    removed = _drop(store, paths, purge)
    if not purge:
        store.flush()
        return removed
    store.scrub()
    with store.writer_lock():
        if sweep(store.folder, store.path(VECTORS)):
            raise BusyError("another program still holds the old index; close it, and purge again")
    return removed


def _drop(store: Store, paths: Sequence[PathLike], purge: bool) -> int:
    targets: list[str] = []
    kept_out: list[str] = []
    with store.writer(derive_spaces) as writer:
        snapshot, manifest = writer.snapshot, writer.snapshot.manifest
        gone = np.zeros(snapshot.rows, bool)
        for path in paths:
            # Also as it was typed: a link there may have changed since it was indexed.
            reached = manifest.reach([target := absolute(path), os.path.abspath(path)])
            inside = snapshot.at_or_under(reached)
            if not (sum(map(writer.forget_skipped, reached)) or inside.any() or purge):
                raise NotFoundError(f"{target} is not in the collection; nothing was removed")
            gone |= inside
            targets += reached
            kept_out += _to_keep_out(snapshot, inside, reached)

        def stays(path: str) -> bool:
            return not any(is_under(path, target) for target in targets)

        save_exclusions(store, load_exclusions(store).removing(kept_out))
        writer.drop(snapshot.field("image_id")[gone])
        writer.update(folders=tuple(filter(stays, manifest.folders)))
        if purge:
            # The log goes first: after an interruption, the index still tells what is to be erased.
            purged = _purged(snapshot, gone, targets)
            purge_log(store, purged)
            for erase in filter(None, (each.purge for each in store.tables)):
                erase(store, purged)
            links = tuple(each for each in manifest.links if all(map(stays, each)))
            writer.update(mounts=tuple(filter(stays, manifest.mounts)), links=links)
            writer.max_dead_share = 0
    return int(gone.sum())


def _to_keep_out(snapshot: Snapshot, inside: Mask, places: list[str]) -> list[str]:
    """Clearing out a folder whose images have all gone does not bar its future ones."""
    files = snapshot.paths(np.flatnonzero(inside))
    emptied = files and os.path.isdir(places[0]) and not any(map(os.path.lexists, files))
    return files if emptied else places


def _purged(snapshot: Snapshot, gone: Mask, targets: list[str]) -> Purged:
    hashes = snapshot.field("hash")
    unique = np.setdiff1d(hashes[gone], hashes[snapshot.live & ~gone])
    return Purged(targets, snapshot.field("image_id")[gone].tolist(), unique.astype(str).tolist())
