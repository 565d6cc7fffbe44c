"""Retrieval measures as trec_eval defines them, and the test that compares two methods.

`found` holds the grade of each hit, in order, and `ideal` those of all relevant images, best first.
"""

import math

import numpy as np

from cbir_index.arrays import Floats

DEPTH = 100  # of mAP and MRR
_ANGLES = (np.arange(20_000) + 0.5) * (math.pi / 2 / 20_000)


def precision(found: Floats, ideal: Floats, k: int) -> float:
    return np.count_nonzero(found[:k]) / k


def recall(found: Floats, ideal: Floats, k: int) -> float:
    return np.count_nonzero(found[:k]) / len(ideal)


def average_precision(found: Floats, ideal: Floats, k: int) -> float:
    """The precisions at the right hits, summed, over the number of relevant images."""
    ranks = np.flatnonzero(found[:k]) + 1
    return float(np.sum(np.arange(1, len(ranks) + 1) / ranks)) / len(ideal)


def ndcg(found: Floats, ideal: Floats, k: int) -> float:
    """Each hit gains its grade, over log2(rank + 1); the sum is a share of the best possible."""

    def gain(grades: Floats) -> float:
        return float(np.sum(grades / np.log2(np.arange(len(grades)) + 2)))

    return gain(found[:k]) / gain(ideal[:k])


def reciprocal_rank(found: Floats, ideal: Floats, k: int) -> float:
    places = np.flatnonzero(found[:k])
    return 1 / (int(places[0]) + 1) if len(places) else 0.0


def all_metrics(found: Floats, ideal: Floats, cutoffs: list[int]) -> dict[str, float]:
    plan = [
        ("precision", precision, cutoffs),
        ("recall", recall, cutoffs),
        ("map", average_precision, [DEPTH]),
        ("ndcg", ndcg, cutoffs),
        ("mrr", reciprocal_rank, [DEPTH]),
    ]
    return {f"{name}@{k}": float(metric(found, ideal, k)) for name, metric, ks in plan for k in ks}


def paired_p_value(first: Floats, second: Floats) -> float | None:
    """Student's two-sided paired t-test. One pair is too few."""
    differences, freedom = second - first, len(first) - 1
    if freedom < 1:
        return None
    if not (variance := differences.var(ddof=1)):
        return 0.0 if differences.any() else 1.0
    t_squared = differences.mean() ** 2 / variance * len(first)
    # Craig's form of the normal tail, averaged over the variance. It keeps tiny values accurate.
    return float(np.mean((1 + t_squared / freedom / np.sin(_ANGLES) ** 2) ** (-freedom / 2)))
