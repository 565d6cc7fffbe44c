"""Upgrading a collection of an older format.

A step writes new files beside the old ones, which it only reads. Swapping the manifest is its
commit, so a kill or a full disk leaves the old format whole.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from cbir_index.advice import shell_line
from cbir_index.errors import CbirError, DamageError, StorageError, UsageError
from cbir_index.store import layout
from cbir_index.store.files import remove
from cbir_index.store.folder import CollectionFolder
from cbir_index.store.index.manifest import FORMAT, Manifest, decoded, read_document, write_manifest
from cbir_index.store.migrations import format_1, format_2
from cbir_index.store.writer import sweep
from cbir_index.system import sync_folder


class Step(NamedTuple):
    # Gets the old folder, its manifest's contents, the store to fill, and a list for notes if it is
    # to keep what it can of damaged files.
    migrate: Callable[[str, dict[str, Any], CollectionFolder, list[str] | None], Manifest]
    files: Callable[[dict[str, Any]], set[str]]  # those in `vectors` that the old manifest names


# By the format that each reads.
STEPS = {1: Step(format_1.migrate, format_1.files), 2: Step(format_2.migrate, format_2.files)}
_WAIT_SECONDS = 3600  # for another process that is upgrading


def upgrade(store: CollectionFolder, notes: list[str] | None = None) -> None:
    if not os.access(store.folder, os.W_OK):
        raise StorageError(
            f"{store.folder} has an older format and is read-only; upgrade a copy with "
            f"`cbir upgrade NEW_FOLDER -c {shell_line(store.folder)}`"
        )
    with store.writer_lock(_WAIT_SECONDS):
        number, contents = _document(store.folder, notes)
        if number < FORMAT:
            manifest = _run_step(number, store.folder, contents, store, notes)
        else:
            manifest = decoded(contents)
        if manifest.obsolete:
            sweep(store.folder, store.path(layout.VECTORS))
            remove(*map(store.path, manifest.obsolete))
            write_manifest(store.folder, manifest._replace(obsolete=()))
            with suppress(CbirError):  # This only frees the space of what has left the cache.
                store.databases[1].scrub()


def upgrade_copy(source: CollectionFolder, target: CollectionFolder) -> None:
    source.require()
    number, contents = read_document(source.folder)
    if number == FORMAT:
        raise UsageError(f"{source.folder} has the current format; to copy it, copy its folder")
    if target.exists():
        raise UsageError(f"there is already a collection at {target.folder}; name a new folder")
    with target.new_folder():
        _run_step(number, source.folder, contents, target, None)


def _document(folder: str, notes: list[str] | None) -> tuple[int, dict[str, Any]]:
    try:
        return read_document(folder)
    except DamageError:
        if notes is None:
            raise
        return read_document(folder, layout.MANIFEST_COPY)


def _run_step(
    number: int,
    folder: str,
    contents: dict[str, Any],
    store: CollectionFolder,
    notes: list[str] | None,
) -> Manifest:
    step, vectors = STEPS[number], store.path(layout.VECTORS)
    try:
        manifest = step.migrate(folder, contents, store, notes)
        store.close_databases()
        sync_folder(vectors)
    except BaseException:
        # An attempt that failed must not fill the disk, and a killed one's files go with it.
        new = set(os.listdir(vectors)) - (step.files(contents) if folder == store.folder else set())
        remove(*(os.path.join(vectors, name) for name in new))
        for database in store.databases if number == 1 or folder != store.folder else ():
            database.delete()
        raise
    write_manifest(store.folder, manifest)
    return manifest
