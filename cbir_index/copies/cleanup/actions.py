"""`--move-to`, `--trash`, `--restore` and `--dismissed`, with what they mean for the index."""

import os
from collections.abc import Callable, Sequence

from cbir_index.copies.cleanup.clearing import carry_out, plan_moves
from cbir_index.copies.cleanup.quarantine import Quarantine
from cbir_index.copies.duplicates import Duplicates
from cbir_index.copies.records import LEFT, RESTORED, DismissedPair, Listed, Move
from cbir_index.copies.tables import dismissals
from cbir_index.errors import UsageError
from cbir_index.ingest.fitting import derive_spaces
from cbir_index.media.paths import is_under
from cbir_index.store.entries import content_key
from cbir_index.store.store import Store


def clear(
    store: Store,
    prefer: Sequence[str],
    folder: str | None,
    consent: bool | Callable[[Listed[Move]], bool],
) -> Listed[Move]:
    """Move the spares to `folder`, or without one to the trash. Unless agreed to, only plan it."""
    quarantine = None if folder is None else Quarantine(folder)
    if folder is not None:
        _check_places(store, folder, [folder])
    if quarantine and consent:
        _drop(store, quarantine.vacated())  # A run that was killed could not.
    run = Duplicates(store, prefer)
    groups, files = run.find(), run.files()
    plan = Listed(plan_moves(groups, quarantine), groups.unreadable, groups.changed)
    if folder is not None:
        _check_places(store, folder, [move.to for move in plan if move.to])
    if not plan or not (consent(plan) if callable(consent) else consent):
        return plan
    done = Listed[Move]((), groups.unreadable, groups.changed)
    try:
        # With the lock, two runs that prefer other folders cannot each take what the other keeps.
        with store.writer_lock():
            for move in carry_out(plan, files, run.rule, quarantine):
                done.append(move)
                store.progress("Moving", len(done), len(plan))
    finally:
        _drop(store, [move.path for move in done if move.status != LEFT])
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


def restore(store: Store, folder: str, index: Callable[[list[str]], object]) -> Listed[Move]:
    """The files come back even if the collection is gone."""
    moves = Listed(Quarantine(folder).restore())
    back = [move.to for move in moves if move.status == RESTORED and move.to]
    if back and store.exists():
        manifest = store.manifest()
        if roots := [
            root
            for root in manifest.folders
            if any(is_under(path, each) for each in manifest.reach([root]) for path in back)
        ]:
            index(roots)
    return moves


def dismissed_pairs(store: Store) -> Listed[DismissedPair]:
    """Those whose two files are in the collection, oldest first."""
    snapshot = store.snapshot()

    def paths(content: str, image_id: int, *, by_id: bool) -> list[str]:
        rows = snapshot.find([content_key(content)])[1]
        own = rows[snapshot.entries(rows)["image_id"] == image_id]
        return snapshot.paths(own if len(own) or by_id else rows)[:1]

    pairs = Listed[DismissedPair]()
    for first, second, first_id, second_id in dismissals(store):
        sides = (first, first_id), (second, second_id)
        found = [path for side in sides for path in paths(*side, by_id=first == second)]
        if len(found) == 2:
            pairs.append(DismissedPair(*found))
    return pairs
