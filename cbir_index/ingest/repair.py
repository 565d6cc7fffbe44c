"""Finding damage, and rebuilding each part of a collection from the parts that are sound."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from cbir_index.errors import DamageError
from cbir_index.ingest.plan import Indexed, Plan
from cbir_index.ingest.run import IndexRun
from cbir_index.media.find import Scan, file_state
from cbir_index.progress import Progress
from cbir_index.records import CheckReport
from cbir_index.store import catalog, fold, layout
from cbir_index.store.files import Seal, storage_errors, verify
from cbir_index.store.lookup import read_lookup, write_lookup
from cbir_index.store.manifest import Manifest, read_manifest
from cbir_index.store.segment_writing import without_projections
from cbir_index.store.snapshot import Snapshot
from cbir_index.store.store import Store
from cbir_index.store.writer import Writer


def check(store: Store, *, repair: bool, progress: Progress) -> CheckReport:
    store.require()
    with storage_errors(store.folder), store.writer_lock():
        with suppress(DamageError):
            store.manifest()  # A newer format is refused before anything else is touched.
        parts: list[tuple[Callable[[], list[str]], Callable[[], list[str]]]] = [
            (partial(_problem, _read_catalog, store), partial(_replace_catalog, store)),
            (partial(_problem, _read_journal, store), partial(_mend_journal, store)),
            (partial(_problem, _read_feedback, store), partial(_derive_feedback, store)),
            (partial(_index_problems, store), partial(_rebuild_index, store, progress)),
        ]
        problems, repairs = [], []
        for examine, mend in parts:
            found = [each for each in examine() if each not in problems]
            problems += found
            repairs += mend() if found and repair else []
        if repairs:
            store.release()
            store.fold()
    return CheckReport(repair or not problems, problems, repairs)


def _problem(read: Callable[[Store], object], store: Store) -> list[str]:
    try:
        read(store)
    except DamageError as error:
        return [error.problem]
    return []


def _read_catalog(store: Store) -> None:
    with catalog.reading(store.folder) as connection:
        catalog.read_every_block(connection)


def _replace_catalog(store: Store) -> list[str]:
    for suffix in ("", ".wal"):
        with suppress(FileNotFoundError):
            os.replace(store.path(layout.CATALOG + suffix), store.path("damaged.duckdb" + suffix))
    catalog.create(store.folder)
    return [
        "rebuilt the catalog from the index and the journal; taught examples were only in the "
        "old one, so teach them again"
    ]


def _folded_offset(store: Store) -> int:
    with catalog.reading(store.folder) as connection:
        return fold.position(connection)[1]


def _read_journal(store: Store) -> None:
    offset = _folded_offset(store)
    if (
        max((end for _, end, _ in store.journal.read(0)), default=0) < offset
        or store.journal.is_cut()
    ):
        raise DamageError(f"{store.journal.path} is missing or cut short")


def _mend_journal(store: Store) -> list[str]:
    store.journal.mend(_folded_offset(store))
    return [
        "mended the journal and kept all feedback that had reached the catalog; searches in the "
        "damaged part can no longer be marked or refined",
        *_derive_feedback(store),
    ]


def _read_feedback(store: Store) -> None:
    reached = read_lookup(store.folder, thorough=True).journal_offset
    if not _folded_offset(store) <= reached <= store.journal.size():
        raise DamageError(f"{store.path(layout.FEEDBACK)} is missing or out of step")


def _derive_feedback(store: Store) -> list[str]:
    with catalog.writing(store.folder) as connection:
        write_lookup(store.folder, fold.derive_lookup(connection))
    return ["rebuilt the feedback lookup from the catalog"]


def _damaged_files(store: Store, manifest: Manifest) -> dict[Seal, str]:
    damaged = {}
    for seal in manifest.seals():
        try:
            verify(store.path(layout.VECTORS), seal, thorough=True)
        except DamageError as error:
            damaged[seal] = error.problem
    return damaged


def _index_problems(store: Store) -> list[str]:
    problems = _problem(Store.manifest, store) or [
        *_damaged_files(store, store.manifest()).values()
    ]
    return problems + _problem(lambda _: read_manifest(store.folder, layout.MANIFEST_COPY), store)


def _salvage(store: Store) -> tuple[Manifest, bool]:
    """A manifest of the sound files, and whether it still holds every image."""
    for name in (layout.MANIFEST, layout.MANIFEST_COPY):
        with suppress(DamageError):
            manifest = read_manifest(store.folder, name)
            break
    else:
        return Manifest(), False
    damaged = _damaged_files(store, manifest)
    # Projections and shortlists derive from the other columns, and are all made afresh.
    bare = [without_projections(each)._replace(shortlists={}) for each in manifest.segments]
    sound = [
        each for each in bare if not any(file.seal in damaged for file in each.columns.values())
    ]
    skipped = None if manifest.skipped in damaged else manifest.skipped
    return manifest._replace(segments=tuple(sound), spaces=None, skipped=skipped), sound == bare


def _rebuild_index(store: Store, progress: Progress) -> list[str]:
    with catalog.reading(store.folder) as connection:
        generation, images = fold.position(connection)[0], fold.folded_images(connection)
    manifest, complete = _salvage(store)
    os.makedirs(store.path(layout.VECTORS), exist_ok=True)
    writer = Writer(store.folder, Snapshot(store.folder, manifest))
    writer.update(
        generation=max(generation, manifest.generation) + 1,
        next_serial=max([manifest.next_serial, *(serial + 1 for serial, _, _ in images)]),
    )
    writer.commit()
    kept = set(writer.snapshot.field("image_id")[writer.snapshot.live].tolist())
    lost = {path: image_id for _, image_id, path in images if not (complete or image_id in kept)}
    with writer:
        restored = _describe_again(writer, lost, progress)
    repairs = [f"rebuilt the index, describing {restored} images again"]
    if restored < len(lost):
        repairs.append(
            f"{len(lost) - restored} images could not be read and have left the index; their "
            "feedback is kept, so index their folders again when they are back"
        )
    if not complete and not 0 < generation == manifest.generation:
        repairs.append("the latest images may be missing; index your folders again")
    return repairs


def _describe_again(writer: Writer, ids: dict[str, int], progress: Progress) -> int:
    scan = Scan({path: file_state(os.stat(path)) for path in ids if os.path.isfile(path)})
    plan = Plan(scan, {path: Indexed(-1, ids[path], 0, 0) for path in ids}, list(scan.files))
    IndexRun(writer, None, progress).describe(plan)
    return plan.counts["updated"]
