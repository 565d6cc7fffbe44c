"""`info`."""

import os
from contextlib import suppress

import numpy as np

from cbir_index.ingest.remembered import load_exclusions, load_kept
from cbir_index.reports import Info
from cbir_index.store.index.manifest import FORMAT
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.store import Store


def info(store: Store, snapshot: Snapshot, default_method: str, methods: list[str]) -> Info:
    manifest, folder = snapshot.manifest, os.path.dirname(snapshot.folder)
    disk_bytes = sum(file.size for file in manifest.files())
    for entry in os.scandir(folder):
        with suppress(FileNotFoundError):  # Another process may be committing.
            if entry.is_file() and not entry.name.endswith((".draft", ".wal", "-shm")):
                disk_bytes += entry.stat().st_size
    return Info(
        path=folder,
        format=FORMAT,
        images=snapshot.count,
        skipped=len(snapshot.skipped()),
        model=manifest.models["model"].name if "model" in manifest.models else None,
        default_method=default_method,
        methods=methods,
        folders=list(manifest.folders),
        segments=sum(bool(each.size) for each in snapshot.items.segments),
        disk_bytes=disk_bytes,
        words=manifest.models["words"].size if "words" in manifest.models else None,
        ocr=manifest.models["ocr"].name if "ocr" in manifest.models else None,
        excluded=list(load_exclusions(store).patterns),
        missing=int(snapshot.with_ids(np.array(load_kept(store), np.int64)).sum()),
    )
