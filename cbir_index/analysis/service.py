"""`report` and `evaluate`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from cbir_index.arguments import as_list
from cbir_index.errors import UsageError
from cbir_index.media.source import PathLike, absolute
from cbir_index.records import Measurement
from cbir_index.search.request import check_k, shape_rule
from cbir_index.search.service import Searching
from cbir_index.store.store import Store

if TYPE_CHECKING:
    from cbir_index.analysis.report import Report


class Analysing:
    def __init__(self, store: Store, searching: Searching) -> None:
        self._store, self._searching, self._progress = store, searching, store.progress

    def report(self, *, replay: int = 150) -> "Report":
        from cbir_index.analysis import replay as replaying
        from cbir_index.analysis.report import Report, log_tables

        if replay < 0:
            raise UsageError(f"the number of searches to replay cannot be {replay}")
        with self._store.reading() as connection:
            tables = log_tables(connection)
        return Report(**tables, replay=replaying.replay(self._store, self._searching, replay))

    def evaluate(
        self,
        method: str | Sequence[str] | None = None,
        k: int | Sequence[int] | None = None,
        *,
        qrels: PathLike | None = None,
        queries: int | None = None,
        feedback: bool = False,
        shape: str | None = None,
        min_shape: float | None = None,
        exhaustive: bool = False,
    ) -> list[Measurement]:
        from cbir_index.analysis import evaluation

        cutoffs = sorted({check_k(each) for each in as_list(k) or (20, 100)})
        rule, snapshot = shape_rule(shape, min_shape), self._store.snapshot()
        known = self._searching.methods
        methods = [known.ready(snapshot, each).name for each in as_list(method or "")]
        if queries is not None and queries < 1:
            raise UsageError(f"the number of queries must be at least 1, not {queries}")
        judged = None if qrels is None else evaluation.topics_from_qrels(snapshot, absolute(qrels))
        measurements = []
        for each in dict.fromkeys(methods):
            topics = judged or evaluation.topics_from_folders(snapshot, known.by_name[each])
            generation = snapshot.manifest.generation
            trial = evaluation.Trial(
                self._store.folder,
                self._store.additions,
                generation,
                known.by_name[each],
                rule,
                cutoffs,
                exhaustive,
                feedback,
            )
            measurements += evaluation.measure(trial, topics[:queries], self._progress)
        return measurements
