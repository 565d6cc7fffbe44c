"""`info`, `check`, and looking up single images."""

import os

from cbir_index.api.base import CollectionBase
from cbir_index.ranking.methods import available_methods, choose_method
from cbir_index.records import CheckReport, Info
from cbir_index.store.manifest import FORMAT


class Inspecting(CollectionBase):
    def info(self) -> Info:
        snapshot = self._store.snapshot()
        manifest = snapshot.manifest
        loose = [entry for entry in os.scandir(self.path) if entry.is_file()]
        return Info(
            path=self.path,
            format=FORMAT,
            images=snapshot.count,
            skipped=len(snapshot.skipped()),
            model=manifest.model.name if manifest.model else None,
            default_method=choose_method(snapshot, None),
            methods=available_methods(snapshot),
            folders=list(manifest.folders),
            segments=len(snapshot.segments),
            disk_bytes=sum(seal.size for seal in manifest.seals())
            + sum(
                entry.stat().st_size
                for entry in loose
                if not entry.name.endswith((".draft", ".wal"))
            ),
        )

    def check(self, *, repair: bool = False) -> CheckReport:
        """Read every file of the collection in full. `repair` rebuilds those that are damaged."""
        from cbir_index.indexing.repair import check

        return check(self._store, repair=repair, progress=self._progress)
