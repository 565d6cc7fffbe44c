"""Fitting a crop that was stretched to another shape, as training augmentation does.

Such a crop is upright, so only matches that keep their direction count. Two of them
give a scale and a shift for each axis, and the others vote on them.
"""

from collections.abc import Iterator

import numpy as np

from cbir_index.arrays import Array, Floats

_PROPOSERS, _VOTERS = 7, 32  # the best matches of a pair
_FIRSTS, _SECONDS = np.triu_indices(_PROPOSERS, 1)
_LEAST_VOTES = 7  # One blob is often found on several levels, and so votes several times.
_LEAST_INLIERS = 6
_MOST_SCALE = 3.5
_LEAST_STRETCH = 1.04  # Any less, a turn and one scale place it as well.
_TOLERANCES = 4.0, 3.0, 2.5  # canvas pixels
_UPRIGHT = 0.75  # the cosine of the angle by which stretching may bend a point's direction


def stretched_fits(matches: Array, likeness: Floats) -> Iterator[tuple[int, int, Floats]]:
    """For each other picture and mirror that has one, the map from its starts to its ends.

    `matches` has starts, ends and factors, each by other, mirror and point, as `likeness` is.
    """
    upright = matches[2].real > _UPRIGHT * np.abs(matches[2])
    best = np.argsort(-likeness * upright)[..., :_VOTERS]
    starts, ends = (
        np.stack([x.real, x.imag]) for x in np.take_along_axis(matches[:2], best[None], -1)
    )
    votes, scales, shifts = _vote(starts, ends)
    for other, mirrored in np.argwhere(votes >= _LEAST_VOTES).tolist():
        fit = _fit(*(each[:, other, mirrored] for each in (starts, ends, scales, shifts)))
        if fit is not None:
            yield other, mirrored, fit


def _vote(starts: Floats, ends: Floats) -> tuple[Array, Floats, Floats]:
    """For each other and mirror, the most votes, and the scales and shifts that won them."""
    spans, reaches = (each[..., _SECONDS] - each[..., _FIRSTS] for each in (starts, ends))
    scales = reaches / np.where(np.abs(spans) > 4, spans, np.inf)
    shifts = ends[..., _FIRSTS] - scales * starts[..., _FIRSTS]
    sane = ((scales > 1 / _MOST_SCALE) & (scales < _MOST_SCALE)).all(axis=0)
    others, mirrors, _ = np.nonzero(sane)
    expected = scales[:, sane, None] * starts[:, others, mirrors] + shifts[:, sane, None]
    near = (np.abs(expected - ends[:, others, mirrors]) < _TOLERANCES[0]).all(axis=0)
    votes = np.zeros(sane.shape, int)
    votes[sane] = near.sum(axis=-1)
    winners = votes.argmax(axis=-1)[None, ..., None]
    scales, shifts = (np.take_along_axis(each, winners, -1) for each in (scales, shifts))
    return votes.max(axis=-1), scales, shifts


def _fit(starts: Floats, ends: Floats, scales: Floats, shifts: Floats) -> Floats | None:
    """The map from starts to ends by least squares, if enough distinct points bear it out."""
    for tolerance in _TOLERANCES:
        near = (np.abs(scales * starts + shifts - ends) < tolerance).all(axis=0)
        if np.count_nonzero(near) < _LEAST_INLIERS:
            return None
        start, end = (each[:, near].mean(axis=1, keepdims=True) for each in (starts, ends))
        spread = starts[:, near] - start
        scales = ((spread * (ends[:, near] - end)).sum(1) / ((spread**2).sum(1) + 1e-9))[:, None]
        shifts = end - scales * start
    distinct = min(
        len(set(np.rint((x[near] + 1j * y[near]) / 6).tolist())) for x, y in (starts, ends)
    )
    stretched = scales.max() > _LEAST_STRETCH * scales.min()
    if distinct < _LEAST_INLIERS or scales.min() < 1 / _MOST_SCALE or not stretched:
        return None
    return np.array([[scales[0, 0], 0, shifts[0, 0]], [0, scales[1, 0], shifts[1, 0]], [0, 0, 1]])
