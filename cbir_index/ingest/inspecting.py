"""`info`."""

import os

from cbir_index.records import Info
from cbir_index.store.manifest import FORMAT
from cbir_index.store.store import Store


def info(store: Store, default_method: str, methods: list[str]) -> Info:
    snapshot = store.snapshot()
    manifest = snapshot.manifest
    loose = [entry for entry in os.scandir(store.folder) if entry.is_file()]
    return Info(
        path=store.folder,
        format=FORMAT,
        images=snapshot.count,
        skipped=len(snapshot.skipped()),
        model=manifest.model.name if manifest.model else None,
        default_method=default_method,
        methods=methods,
        folders=list(manifest.folders),
        segments=len(snapshot.segments),
        disk_bytes=sum(seal.size for seal in manifest.seals())
        + sum(e.stat().st_size for e in loose if not e.name.endswith((".draft", ".wal"))),
    )
