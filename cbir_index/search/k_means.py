"""Groups of like vectors: k-means, after each vector is drawn towards its neighbours."""

import numpy as np

from cbir_index.arrays import Floats, Ints, unit_length
from cbir_index.store.index.neighbours import k_means, nearest_among

# Averaging with neighbours rounds off drawn-out groups, which k-means would cut in two.
_NEIGHBOURS = 8
_SMOOTHING_ROUNDS = 8
_SEED_TRIALS = 12
_STEPS = 15
_RESTARTS = 3


def group(vectors: Floats, count: int) -> Ints:
    """A group for each unit vector, from 0. There are `count`, unless fewer vectors differ."""
    vectors = _smoothed(vectors, min(_NEIGHBOURS, len(vectors) // count // 3))
    outcomes = []
    for seed in range(_RESTARTS):
        centres = k_means(vectors, _spread_seeds(vectors, count, seed), _STEPS)
        outcomes.append(nearest_among(centres, vectors, 1))
    _, groups = max(outcomes, key=lambda outcome: outcome[0].sum())
    return np.unique(groups[:, 0], return_inverse=True)[1]


def centres_of(vectors: Floats, groups: Ints) -> Floats:
    sums = np.zeros((groups.max() + 1, vectors.shape[1]), np.float32)
    np.add.at(sums, groups, vectors)
    return unit_length(sums)


def _smoothed(vectors: Floats, neighbours: int) -> Floats:
    rows = nearest_among(vectors, vectors, neighbours + 1)[1]
    rows = np.where(rows < 0, np.arange(len(rows))[:, None], rows)
    smooth = vectors
    for _ in range(_SMOOTHING_ROUNDS):
        smooth = unit_length(vectors + sum(smooth[column] for column in rows.T))
    return smooth


def _spread_seeds(vectors: Floats, count: int, seed: int) -> Floats:
    """Greedy k-means++ (Arthur and Vassilvitskii, 2007)."""
    random = np.random.default_rng(seed)
    chosen = [int(random.integers(len(vectors)))]
    gaps = (1 - vectors @ vectors[chosen[0]]).clip(min=0)
    while len(chosen) < count and gaps.max() > 1e-5:
        odds = gaps.astype(np.float64)
        trials = random.choice(len(vectors), _SEED_TRIALS, p=odds / odds.sum())
        left = np.minimum(gaps, 1 - vectors[trials] @ vectors.T).clip(min=0)
        best = left.sum(axis=1).argmin()
        chosen.append(trials[best])
        gaps = left[best]
    return vectors[chosen]
