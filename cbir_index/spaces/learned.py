"""The models' vectors, whitened, beside as much of `classic` as suits the collection."""

from collections.abc import Sequence

import numpy as np

from cbir_index.arrays import Array, Floats
from cbir_index.extractors.extractor import Columns
from cbir_index.extractors.learned import WORDS_PREFIX, ModelChoice
from cbir_index.spaces.classic import CLASSIC
from cbir_index.spaces.space import AnnIndex, Fit, Space
from cbir_index.spaces.whitening import MIN_SAMPLE, Whitening, fit_whitening

LEARNED = "learned"

_WORDS_COLUMN = ModelChoice("", WORDS_PREFIX).column
# Where all photos show one kind of thing, the main directions of SigLIP's vectors are light and
# viewpoint, so more whitening helps. Mixed sets have a mean cosine below 0.6, and shelves 0.72.
_BROAD_AND_NARROW, _STRENGTH, _NARROW_STRENGTH = (0.62, 0.7), 0.2, 0.5
_PROBED = 2000
_NEIGHBOURS = 5
# The best shares on Corel-10K and caltech25, with either model, lie near this line.
_SHARE_SLOPE, _WORTHLESS_AGREEMENT = 1.8, 0.42
_LEAST_SHARE, _MOST_SHARE = 0.05, 0.4


def learned_space(model_columns: Sequence[str]) -> Space:
    """Without a model it has no sources, and so holds no image."""
    sources = (*model_columns, CLASSIC) if model_columns else ()
    return Space(LEARNED, sources, _project, _fit, ann=AnnIndex(reach=0.14))


def _fit(sample: Columns) -> Fit:
    fit: Fit = {}
    for name in sample.keys() - {CLASSIC}:
        whitening = fit_whitening(
            sample[name], dimensions=96, strength=_strength(name, sample[name])
        )
        fit[f"{name}.mean"], fit[f"{name}.matrix"] = whitening
    probe = {name: rows[:_PROBED] for name, rows in sample.items()}
    return fit | {"classic_share": np.array(_classic_share(probe[CLASSIC], _models(fit, probe)))}


def _strength(name: str, vectors: Array) -> float:
    if not name.startswith(_WORDS_COLUMN):
        return _STRENGTH
    likeness = np.square(vectors.mean(axis=0, dtype=np.float32)).sum()  # the mean cosine
    return float(np.interp(likeness, _BROAD_AND_NARROW, (_STRENGTH, _NARROW_STRENGTH)))


def _models(fit: Fit, columns: Columns) -> Floats:
    parts = [
        Whitening(fit[f"{name}.mean"], fit[f"{name}.matrix"]).apply(rows)
        for name, rows in columns.items()
        if name != CLASSIC
    ]
    return np.concatenate(parts, axis=-1) / len(parts) ** 0.5


def _project(fit: Fit, columns: Columns) -> Floats:
    share = float(fit["classic_share"])
    parts = _models(fit, columns) * (1 - share) ** 0.5, columns[CLASSIC] * share**0.5
    return np.concatenate(parts, axis=-1)


def _classic_share(classic: Floats, learned: Floats) -> float:
    """Trust `classic` as far as the model agrees with it on this collection. No label is needed.

    Agreement is how alike the model finds each image's nearest by `classic`, relative to its own.
    """
    if len(classic) < MIN_SAMPLE:
        return _LEAST_SHARE
    by_classic, by_model = classic @ classic.T, learned @ learned.T
    np.fill_diagonal(by_classic, -1)
    np.fill_diagonal(by_model, -1)
    nearest = np.argpartition(by_classic, -_NEIGHBOURS)[:, -_NEIGHBOURS:]
    own = np.partition(by_model, -_NEIGHBOURS)[:, -_NEIGHBOURS:]
    agreement = np.take_along_axis(by_model, nearest, axis=1).mean() / max(own.mean(), 1e-6)
    share = _SHARE_SLOPE * (agreement - _WORTHLESS_AGREEMENT)
    return float(np.clip(share, _LEAST_SHARE, _MOST_SHARE))
