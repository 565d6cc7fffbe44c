"""`--move-to`, `--trash` and `--restore`, with what they mean for the index."""

import os
from collections.abc import Callable, Sequence

import numpy as np

from cbir_index.annotations.albums import Albums
from cbir_index.copies.cleanup.clearing import carry_out, emptied_folders, plan_moves
from cbir_index.copies.cleanup.quarantine import Library, Quarantine
from cbir_index.copies.duplicates import Duplicates
from cbir_index.copies.records import LEFT, RESTORED, Checked, Consent, Move
from cbir_index.errors import UsageError
from cbir_index.ingest.fitting import derive_spaces
from cbir_index.media.paths import is_under
from cbir_index.store.store import Store


def clear(
    store: Store, prefer: Sequence[str], folder: str | None, consent: Consent
) -> Checked[Move]:
    """Move the spares to `folder`, or without one to the trash. Unless agreed to, only plan it."""
    quarantine = None if folder is None else Quarantine(folder)
    if folder is not None:
        _check_places(store, folder, [folder])
    if quarantine and consent:
        _drop(store, quarantine.vacated())  # A run that was killed could not.
    run = Duplicates(store, prefer)
    groups, files = run.find(), run.files()
    plan = Checked(plan_moves(groups, quarantine), groups.unreadable, groups.changed)
    if folder is not None:
        _check_places(store, folder, [move.to for move in plan if move.to])
    snapshot = store.snapshot()
    indexed, manifest = snapshot.paths(np.flatnonzero(snapshot.live)), snapshot.manifest
    plan.notices += emptied_folders(plan, indexed, manifest.reach(manifest.folders))
    if not plan or not (consent(plan) if callable(consent) else consent):
        return plan
    done = Checked[Move]((), groups.unreadable, groups.changed)
    albums = Albums(store)
    # Before any file moves, so that a kill cannot come between the two.
    albums.pass_on({files[x.path].image_id: files[x.spare_of or ""].image_id for x in plan})
    try:
        # With the lock, two runs that prefer other folders cannot each take what the other keeps.
        with store.writer_lock():
            for move in carry_out(plan, files, run.rule, quarantine):
                done.append(move)
                store.progress("Moving", len(done), len(plan))
    finally:
        _drop(store, [move.path for move in done if move.status != LEFT])
        albums.take_back(files[move.path].image_id for move in done if move.status == LEFT)
    return done


def _drop(store: Store, paths: Sequence[str]) -> None:
    snapshot = store.snapshot()
    rows = snapshot.rows_of_paths(paths)
    if len(gone := snapshot.entries(rows[rows >= 0])["image_id"]):
        with store.writer(derive_spaces) as writer:
            writer.drop(gone)
        store.flush()


def _check_places(store: Store, folder: str, places: Sequence[str]) -> None:
    if os.path.lexists(folder) and not os.path.isdir(folder):
        raise UsageError(f"{folder} is not a folder")
    if is_under(folder, store.folder):
        raise UsageError(f"{folder} is inside the collection's own folder; choose another")
    manifest = store.manifest()
    for root in manifest.reach(manifest.folders):
        if any(is_under(x, root) and f"{os.sep}." not in x[len(root) :] for x in places):
            raise UsageError(
                f"the spares would lie inside {root} and be indexed again; choose another folder"
            )


def restore(store: Store, folder: str, index: Callable[[list[str]], object]) -> Checked[Move]:
    """Put a quarantine's files back and index them. They return even if the collection is gone."""
    if not store.exists():
        return Checked(Quarantine(folder).restore(Library()))
    snapshot = store.snapshot()
    manifest, rows = snapshot.manifest, np.flatnonzero(snapshot.live)
    paths = dict(zip(snapshot.field("image_id")[rows].tolist(), snapshot.paths(rows), strict=True))
    moves = Checked(Quarantine(folder).restore(Library(manifest.reach(manifest.folders), paths)))
    back = [move.to for move in moves if move.status == RESTORED and move.to]
    if roots := [
        root
        for root in manifest.folders
        if any(is_under(path, each) for each in manifest.reach([root]) for path in back)
    ]:
        index(roots)
        snapshot = store.snapshot()
        found = snapshot.rows_of_paths(back)
        Albums(store).take_back(snapshot.entries(found[found >= 0])["image_id"].tolist())
    return moves
