"""`remove`."""

import os
from collections.abc import Sequence

import numpy as np

from cbir_index.arrays import Mask
from cbir_index.errors import BusyError, NotFoundError
from cbir_index.ingest.describing import hash_files
from cbir_index.ingest.fitting import derive_spaces
from cbir_index.ingest.remembered import load_exclusions, save_exclusions
from cbir_index.media.exclusions import digest
from cbir_index.media.find import scan_folders
from cbir_index.media.paths import is_under
from cbir_index.media.source import PathLike, absolute
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.layout import VECTORS
from cbir_index.store.state.erasing import log_names, purge_log
from cbir_index.store.store import Purged, Store
from cbir_index.store.writer import Writer, sweep


def remove(store: Store, paths: Sequence[PathLike], *, purge: bool) -> int:
    """Drop paths from the index. A purge also erases all that they have ever held."""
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
            if not (sum(map(writer.forget_skipped, reached)) or inside.any()) and not (
                purge and _was_known(store, writer, reached)
            ):
                known = "has never been" if purge else "is not"
                raise NotFoundError(f"{target} {known} in the collection; nothing was removed")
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
            purged = _purged(writer, gone, targets)
            purge_log(store.state, *purged)
            for erase in filter(None, (each.purge for each in store.tables)):
                erase(store, purged)
            links = tuple(each for each in manifest.links if all(map(stays, each)))
            writer.update(mounts=tuple(filter(stays, manifest.mounts)), links=links)
            writer.max_dead_share = 0
            writer.commit()
            writer.identities.erase(*purged)
    return int(gone.sum())


def _to_keep_out(snapshot: Snapshot, inside: Mask, places: list[str]) -> list[str]:
    """Clearing out a folder whose images have all gone does not bar its future ones."""
    files = snapshot.paths(np.flatnonzero(inside))
    emptied = files and os.path.isdir(places[0]) and not any(map(os.path.lexists, files))
    return files if emptied else places


def _was_known(store: Store, writer: Writer, places: list[str]) -> bool:
    """Whether anything in the collection may still tell of these paths."""
    return (
        any(_ever_held(writer, places))
        or not load_exclusions(store).removed.isdisjoint(map(digest, places))
        or any(is_under(each, x) for each in writer.snapshot.manifest.folders for x in places)
        or any(each.names(store, places) for each in store.tables if each.names)
        or log_names(store.state, places)
    )


def _ever_held(writer: Writer, places: list[str]) -> tuple[set[int], set[str]]:
    """The images that were last at these paths, and every content that has been there."""
    image_ids, hashes = writer.identities.ever_under(places)
    if pathless := {x.content_hash for x in writer.identities.absent() if not x.path}:
        # They left an older format, so only the files themselves can tell which those were.
        hashes |= pathless.intersection(hash_files([*scan_folders(places).files]).values())
    return image_ids, hashes


def _purged(writer: Writer, gone: Mask, targets: list[str]) -> Purged:
    image_ids, hashes = _ever_held(writer, targets)
    hashes -= {*writer.snapshot.field("hash")[writer.snapshot.live & ~gone].astype(str).tolist()}
    image_ids |= {x.image_id for x in writer.identities.absent() if x.content_hash in hashes}
    return Purged(targets, sorted(image_ids), sorted(hashes))
