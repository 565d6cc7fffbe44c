"""`evaluate`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from cbir_index.arguments import as_list
from cbir_index.errors import UsageError
from cbir_index.export import check_output, output_file
from cbir_index.media.source import PathLike, absolute
from cbir_index.search.request import parse_request
from cbir_index.search.service import Searching
from cbir_index.search.stage import Method
from cbir_index.spaces.words import WORDS
from cbir_index.store.snapshot import Snapshot
from cbir_index.store.store import Store

if TYPE_CHECKING:
    from cbir_index.evaluation.topics import Topic
    from cbir_index.reports import Measurements

_QRELS_SUFFIXES = ".qrels", ".txt"


class Evaluating:
    def __init__(self, store: Store, searching: Searching) -> None:
        self._store, self._searching, self._progress = store, searching, store.progress

    def evaluate(
        self,
        method: str | Sequence[str] | None = None,
        k: int | Sequence[int] | None = None,
        *,
        qrels: PathLike | None = None,
        queries: int | None = None,
        per_query: bool = False,
        save_qrels: PathLike | None = None,
        trec: bool = False,
        feedback: bool = False,
        shape: str | None = None,
        min_shape: float | None = None,
        exhaustive: bool = False,
    ) -> "Measurements":
        from cbir_index.evaluation.scoring import Trial, by_query, means
        from cbir_index.evaluation.topics import topics_from_folders, topics_from_qrels
        from cbir_index.reports import Measurements

        cutoffs = sorted({parse_request(k=each)["k"] for each in as_list(k) or (20, 100)})
        request = parse_request(shape=shape, min_shape=min_shape, exhaustive=exhaustive)
        store, snapshot = self._store, self._store.snapshot()
        ready = (self._searching.methods.ready(snapshot, each) for each in as_list(method or ""))
        methods = {each.name: each for each in ready}
        if queries is not None and queries < 1:
            raise UsageError(f"the number of queries must be at least 1, not {queries}")
        if trec and len(methods) > 1:
            raise UsageError("a TREC run is of one method; give --method once")
        saved = save_qrels and check_output(save_qrels, *_QRELS_SUFFIXES)
        if qrels is None:  # A paired test needs the same queries for every method.
            columns = (snapshot.spaces[each.space].column for each in methods.values())
            judged = topics_from_folders(snapshot, snapshot.covered(*columns))
        elif saved and absolute(saved) == absolute(qrels):
            raise UsageError("--save-qrels would replace the judgments; name another file")
        else:
            judged = topics_from_qrels(snapshot, absolute(qrels))
        judged = judged._replace(topics=judged.topics[:queries])
        index = store.folder, store.additions, snapshot.manifest.generation
        options = request, cutoffs, feedback, trec
        outcomes = {}
        for each in methods.values():
            both = self._for_topics(snapshot, each, judged.topics, chosen=bool(method))
            name = "+".join(dict.fromkeys(one.name for one in both))
            outcomes[name] = Trial._make([*index, *both, *options]).run(
                judged.topics, self._progress
            )
        if saved:
            with output_file(saved, *_QRELS_SUFFIXES) as draft:
                lines = (line + "\n" for line in judged.qrels_lines(snapshot))
                with open(draft, "w", encoding="utf-8") as file:
                    file.writelines(lines)
        measured = Measurements(by_query(outcomes, judged.topics) if per_query else means(outcomes))
        if trec:
            [(name, scored)] = outcomes.items()
            rankings = [each.ranking for each in scored if each.ranking]
            measured.run = list(judged.run_lines(snapshot, rankings, name))
        return measured

    def _for_topics(
        self, snapshot: Snapshot, method: Method, topics: "list[Topic]", *, chosen: bool
    ) -> tuple[Method, Method]:
        """The methods for the queries without text and with it, as `search` would pick them."""
        worded = [bool(each.text) for each in topics]
        if method.space == WORDS or not any(worded):
            return method, method
        if chosen:
            raise UsageError(f"`{method.name}` takes no queries by words; leave out `method=`")
        by_words = self._searching.methods.ready(snapshot, WORDS)
        return by_words if all(worded) else method, by_words
