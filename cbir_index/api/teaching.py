"""`teach`, `forget` and `recognize`."""

from cbir_index.api.base import CollectionBase
from cbir_index.arrays import Floats
from cbir_index.store.snapshot import Snapshot


class Teaching(CollectionBase):
    def _update_findings(self) -> list[str]:
        """Label what is not yet labelled, and return any notices."""
        return []

    def _label_scores(self, snapshot: Snapshot, wanted: list[str]) -> Floats:
        """For each row, how well it shows all of these `LABEL[:PERCENT]`; NaN if it does not."""
        raise NotImplementedError
