"""The stages that bring earlier marks to bear on a search by nearness."""

import numpy as np

from cbir_index.arrays import Floats, unit_length
from cbir_index.search.feedback.evidence import Evidence, Examples, gather, verdicts_on
from cbir_index.search.scope import Ranking
from cbir_index.search.similarity import GRAPH_NODES, pooled
from cbir_index.search.stage import Search

_DECISIVE = 0.5  # a verdict this strong makes its image an example
_MOST_EXAMPLES = 200
_BAD_EXAMPLE_WEIGHT = 0.5
_KERNEL_SHARPNESS = 2
_RIDGE = 0.5

# Parts of a score, beside those in `similarity`.
_EXAMPLES_WEIGHT = 0.6
_LIKE_QUERY_MARK = 0.5
SAME_QUERY_MARK = 5


def recall_marks(search: Search, ranking: Ranking) -> Ranking:
    """Look up what was marked for this query and like ones, and search around all examples."""
    query, evidence = ranking.query, None
    if search.feedback and search.feedback.version:
        evidence = gather(search.feedback, query.profile, ranking.fields["key"])
    examples = decisive_examples(search, query.original, evidence)
    query = query._replace(evidence=evidence, examples=examples)
    ranking = ranking._replace(query=query)
    if len(examples.weights) > 1:
        centre = _centre(examples)
        more = search.candidates(search.space, centre, max(GRAPH_NODES, search.k))[0]
        moved = centre[None] if len(examples.rows) else np.vstack([query.original, centre])
        ranking = ranking._replace(query=query._replace(vectors=moved))
        ranking = pooled(search, ranking, more, examples.rows)
    if not evidence:
        return ranking
    return ranking.scored(ranking.scores, verdict=verdicts_on(evidence, ranking.fields["key"]))


def weigh_marks(search: Search, ranking: Ranking) -> Ranking:
    """Raise what was selected and what resembles it, and lower the rejected likewise."""
    if not (ranking.query.evidence and (examples := ranking.query.examples)):
        return ranking
    verdicts = ranking.fields["verdict"]
    gains = verdicts * np.where(abs(verdicts) == 1, SAME_QUERY_MARK, _LIKE_QUERY_MARK)
    if len(examples.rows):
        gains += _EXAMPLES_WEIGHT * resemblance(examples, ranking.fields["vector"])
    return ranking.scored(ranking.scores + gains)


def decisive_examples(search: Search, query: Floats, evidence: Evidence | None) -> Examples:
    weights = np.ones(len(query), np.float32)
    if not evidence or not (decisive := np.flatnonzero(abs(evidence.verdicts) >= _DECISIVE)).size:
        return Examples(query, weights, np.empty(0, np.int64))
    decisive = decisive[np.argsort(-abs(evidence.verdicts[decisive]), kind="stable")]
    decisive = decisive[:_MOST_EXAMPLES]
    owners, rows = search.snapshot.find_in(search.column, evidence.marked_keys[decisive])
    owners, first = np.unique(owners, return_index=True)
    vectors = np.vstack([query, search.snapshot.take(search.column, rows[first])])
    return Examples(vectors, np.r_[weights, evidence.verdicts[decisive[owners]]].astype("f4"), rows)


def _centre(examples: Examples) -> Floats:
    """Rocchio's query: towards the good examples, and a little away from the bad."""
    good, bad = examples.weights.clip(min=0), -examples.weights.clip(max=0)
    shares = good / good.sum() - _BAD_EXAMPLE_WEIGHT * bad / max(bad.sum(), 3)
    return unit_length(shares @ examples.vectors)


def resemblance(examples: Examples, vectors: Floats) -> Floats:
    """Kernel ridge regression on the examples: high near good ones, low near bad ones."""

    def kernel(others: Floats) -> Floats:
        return np.exp(_KERNEL_SHARPNESS * (others @ examples.vectors.T - 1))

    targets = np.where(examples.weights > 0, 1, _BAD_EXAMPLE_WEIGHT) * examples.weights
    fitted = np.linalg.solve(kernel(examples.vectors) + _RIDGE * np.eye(len(targets)), targets)
    return kernel(vectors) @ fitted
