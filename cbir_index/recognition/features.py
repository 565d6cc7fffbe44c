"""The region features of indexed images, by content."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from cbir_index.arrays import Mask
from cbir_index.extractors.region_features.extractor import region_extractor
from cbir_index.extractors.region_features.record import RegionFeatures
from cbir_index.ingest.on_demand import extract
from cbir_index.recognition.method import RecognitionMethod
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.store import Store


class IndexedFeatures:
    """A method's features of a snapshot's images. Those of the `wanted` are read if need be."""

    def __init__(
        self, store: Store, snapshot: Snapshot, method: RecognitionMethod, wanted: Mask | bool
    ) -> None:
        self.snapshot, self._extractor = snapshot, region_extractor(method.model)
        rows = np.flatnonzero(snapshot.live & wanted)
        self._table = extract(store, snapshot, self._extractor, rows, "Labelling")
        self.files = np.flatnonzero(snapshot.live & self._table.covered)
        self.unread = rows[~self._table.covered[rows]]

    @cached_property
    def items(self) -> dict[str, int]:
        """An item for each content that has features, in order of hash; of a video, its middle."""
        hashes, first = np.unique(self.snapshot.field("hash")[self.files], return_index=True)
        frames = np.bincount(self.snapshot.items_of(self.files[first])[0])
        middles = self.files[first] + frames // 2
        return dict(zip(hashes.astype(str).tolist(), middles.tolist(), strict=True))

    def load(self, contents: Sequence[str]) -> list[RegionFeatures]:
        if not contents:
            return []
        rows = self._table.rows_of(np.array([self.items[each] for each in contents]))[1]
        return [*map(RegionFeatures.unpacked, self._table.take(self._extractor.name, rows))]
