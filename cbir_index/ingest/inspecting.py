"""`info`."""

import os
from contextlib import suppress

import numpy as np

from cbir_index.ingest.remembered import load_exclusions, load_kept
from cbir_index.reports import Info
from cbir_index.store.manifest import FORMAT
from cbir_index.store.snapshot import Snapshot
from cbir_index.store.store import Store


def info(store: Store, snapshot: Snapshot, default_method: str, methods: list[str]) -> Info:
    manifest, folder = snapshot.manifest, os.path.dirname(snapshot.folder)
    disk_bytes = sum(seal.size for seal in manifest.seals())
    for entry in os.scandir(folder):
        with suppress(FileNotFoundError):  # Another process may be committing.
            if entry.is_file() and not entry.name.endswith((".draft", ".wal", "-shm")):
                disk_bytes += entry.stat().st_size
    return Info(
        path=folder,
        format=FORMAT,
        images=snapshot.count,
        skipped=len(snapshot.skipped()),
        model=manifest.model.name if manifest.model else None,
        default_method=default_method,
        methods=methods,
        folders=list(manifest.folders),
        segments=len(snapshot.segments),
        disk_bytes=disk_bytes,
        words=manifest.words.size if manifest.words else None,
        excluded=list(load_exclusions(store).patterns),
        missing=int(snapshot.with_ids(np.array(load_kept(store), np.int64)).sum()),
    )
