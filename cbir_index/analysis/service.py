"""`sql`, `report` and `evaluate`."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from cbir_index.arguments import as_list
from cbir_index.errors import UsageError
from cbir_index.export import output_file, write_csv
from cbir_index.formulas.retrieval import MIN_SHAPE
from cbir_index.media.source import PathLike, absolute
from cbir_index.progress import Progress
from cbir_index.records import Measurement
from cbir_index.search.methods import choose_method
from cbir_index.search.request import check_k, shape_rule
from cbir_index.store.store import Store

if TYPE_CHECKING:
    from cbir_index.analysis.report import Report


class Analysing:
    def __init__(self, store: Store, progress: Progress) -> None:
        self._store, self._progress = store, progress

    def sql(self, query: str, *, output: PathLike | None = None) -> list[dict[str, Any]]:
        if output is None:
            columns, rows = self.sql_table(query)
            return [dict(zip(columns, row, strict=True)) for row in rows]
        with output_file(output, ".csv", ".parquet") as draft:
            if draft.lower().endswith(".csv"):
                with open(draft, "w", encoding="utf-8", newline="") as file:
                    write_csv(file, *self.sql_table(query))
            else:
                from cbir_index.store.user_sql import export_parquet

                with self._store.reading() as connection:
                    export_parquet(connection, query, *os.path.split(draft))
        return []

    def sql_table(self, query: str) -> tuple[list[str], list[tuple[Any, ...]]]:
        from cbir_index.store.user_sql import run_query

        with self._store.reading() as connection:
            return run_query(connection, query)

    def report(self, *, replay: int = 150) -> "Report":
        from cbir_index.analysis import replay as replaying
        from cbir_index.analysis.report import Report, log_tables

        if replay < 0:
            raise UsageError(f"the number of searches to replay cannot be {replay}")
        with self._store.reading() as connection:
            tables, history = log_tables(connection), replaying.load_history(connection, replay)
        return Report(**tables, replay=replaying.replay(self._store, history))

    def evaluate(
        self,
        method: str | Sequence[str] | None = None,
        k: int | Sequence[int] | None = None,
        *,
        qrels: PathLike | None = None,
        queries: int | None = None,
        feedback: bool = False,
        shape: str = "matched",
        min_shape: float = MIN_SHAPE,
        exhaustive: bool = False,
    ) -> list[Measurement]:
        from cbir_index.analysis import evaluation

        cutoffs = sorted({check_k(each) for each in as_list(k) or (20, 100)})
        rule, snapshot = shape_rule(shape, min_shape), self._store.snapshot()
        methods = [choose_method(snapshot, each) for each in as_list(method)]
        methods = methods or [choose_method(snapshot, None)]
        if queries is not None and queries < 1:
            raise UsageError(f"the number of queries must be at least 1, not {queries}")
        if qrels is None:
            topics = evaluation.topics_from_folders(snapshot)
        else:
            topics = evaluation.topics_from_qrels(snapshot, absolute(qrels))
        measurements = []
        for each in dict.fromkeys(methods):
            generation = snapshot.manifest.generation
            trial = evaluation.Trial(
                self._store.folder, generation, each, rule, cutoffs, exhaustive, feedback
            )
            measurements += evaluation.measure(trial, topics[:queries], self._progress)
        return measurements
