"""`evaluate`: choosing the methods and the queries, and collecting their scores."""

from collections.abc import Sequence

from cbir_index.errors import UsageError
from cbir_index.evaluation.options import EvaluationOptions
from cbir_index.evaluation.scoring import Experiment, by_query, means
from cbir_index.evaluation.topics import Topics, topics_from_folders
from cbir_index.export import check_output, text_output
from cbir_index.media.source import absolute
from cbir_index.reports import Measurements
from cbir_index.search.request import parse_request
from cbir_index.search.service import Searching
from cbir_index.search.stage import Method
from cbir_index.spaces.words import WORDS
from cbir_index.store.index.snapshot import Snapshot

_CUTOFFS = 20, 100
_QRELS_SUFFIXES = ".qrels", ".txt"


def evaluate(
    searching: Searching, names: Sequence[str], ks: Sequence[int], options: EvaluationOptions
) -> Measurements:
    """Score the named methods, or else the default one, at each cutoff."""
    if unknown := options.keys() - EvaluationOptions.__optional_keys__:
        raise TypeError(f"evaluate() got an unexpected keyword argument {min(unknown)!r}")
    cutoffs = sorted({parse_request(k=each)["k"] for each in ks or _CUTOFFS})
    request = parse_request(**{x: options.get(x) for x in ("shape", "min_shape", "exhaustive")})
    store, snapshot = searching.store, searching.store.snapshot()
    methods = [searching.methods.ready(snapshot, each) for each in dict.fromkeys(names or [""])]
    if options.get("trec") and len(methods) > 1:
        raise UsageError("a TREC run is of one method; give only one as `method=`")
    saved = (saved := options.get("save_qrels")) and check_output(saved, *_QRELS_SUFFIXES)
    judged = _topics(snapshot, methods, options)
    index = store.folder, store.additions, snapshot.manifest.generation
    scores = {}
    for method in methods:
        # Each query gets the method that `search` would pick for it.
        by_kind = {bool(each.text): method for each in judged.topics}
        if True in by_kind and not any(snapshot.spaces[x].encode_text for x in method.spaces):
            if names:
                raise UsageError(f"`{method.name}` takes no queries by words; leave out `method=`")
            by_kind[True] = searching.methods.ready(snapshot, WORDS)
        name = "+".join(dict.fromkeys(by_kind[kind].name for kind in sorted(by_kind)))
        experiment = Experiment(*index, by_kind, request, cutoffs, options)
        scores[name] = experiment.run(name, judged.topics, store.progress)
    if saved:
        with text_output(saved, *_QRELS_SUFFIXES) as file:
            file.writelines(line + "\n" for line in judged.qrels_lines(snapshot))
    rows = by_query(scores, judged.topics) if options.get("per_query") else means(scores)
    measured = Measurements(rows)
    if options.get("trec"):
        rankings = [each.ranking for each in scores[name] if each.ranking]
        measured.run = list(judged.run_lines(snapshot, rankings, name))
    return measured


def _topics(snapshot: Snapshot, methods: list[Method], options: EvaluationOptions) -> Topics:
    qrels, saved, count = options.get("qrels"), options.get("save_qrels"), options.get("queries")
    if count is not None and count < 1:
        raise UsageError(f"the number of queries must be at least 1, not {count}")
    if qrels is None:  # A paired test needs the same queries for every method.
        columns = (snapshot.spaces[name].column for each in methods for name in each.spaces)
        judged = topics_from_folders(snapshot, snapshot.covered(*columns))
    elif saved and absolute(saved) == absolute(qrels):
        raise UsageError("`save_qrels=` would replace the judgments; name another file")
    else:
        from cbir_index.evaluation.qrels import topics_from_qrels  # It loads DuckDB.

        judged = topics_from_qrels(snapshot, absolute(qrels))
    return judged._replace(topics=judged.topics[:count])
