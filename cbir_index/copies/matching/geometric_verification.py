"""Geometric verification: the transforms that lay one keypoint signature on others."""

import cv2
import numpy as np

from cbir_index.arrays import Array, Floats, Mask, unit_length
from cbir_index.copies.matching.alignment import Transform, band_pass, correlation, overlay
from cbir_index.copies.matching.global_descriptors import eight_views, low_frequencies
from cbir_index.copies.matching.stretch_fit import stretched_fits
from cbir_index.formulas.keypoint_signature import POINTS

_VOTERS, _MANY_VOTERS = 20, 64  # the best matches of a pair
_LEAST_VOTES = 3
_LEAST_INLIERS = 4
_POSSIBLE, _LIKELY, _SURE = 0.55, 0.62, 0.88  # correlations of thumbnails
_FREQUENCIES = np.hypot(*np.indices((16, 16))).astype(np.float32)
_FLIPS = [np.diag([across, down, 1.0]) for down in (1, -1) for across in (1, -1)]
_SYMMETRIES = [*_FLIPS, *(flip[:, [1, 0, 2]] for flip in _FLIPS)]  # in the order of `eight_views`


def find_transforms(
    signature: Array, others: Array, *, thorough: bool = False
) -> dict[int, list[Transform]]:
    """The transforms that are worth verifying, by position in `others`.

    `thorough` costs several times as much, and finds a few more in a hundred.
    """
    found: dict[int, list[Transform]] = {}
    for other, transform, likeness in _by_thumbnail(signature, others):
        if likeness > _SURE or _likeness(signature, others[other], transform) > _LIKELY:
            found[other] = [transform]
    for other in range(len(others)) if thorough else ():
        # A bar across a faint picture hides its spectrum.
        if other not in found and _likeness(signature, others[other], _SYMMETRIES[0]) > _LIKELY:
            found[other] = [_SYMMETRIES[0]]
    for other, transform in _likely_by_points(signature, others, thorough):
        found.setdefault(other, []).append(transform)
    return found


def find_transforms_both_ways(signature: Array, others: Array) -> list[list[Transform]]:
    """The transforms onto each other, sought in both directions: either may fail alone."""
    forth = find_transforms(signature, others, thorough=True)
    return [
        forth.get(number, [])
        + [np.linalg.inv(back) for _, back in _likely_by_points(other, signature[None], True)]
        for number, other in enumerate(others)
    ]


def _likely_by_points(
    signature: Array, others: Array, thorough: bool
) -> list[tuple[int, Transform]]:
    return [
        (other, transform)
        for other, transform in _by_points(signature, others, _MANY_VOTERS if thorough else _VOTERS)
        if _likeness(signature, others[other], transform) > _LIKELY
    ]


def _likeness(signature: Array, other: Array, transform: Transform) -> float:
    shared = overlay(signature["thumbnail"], other["thumbnail"], transform)
    if shared is None:
        return 0
    first, second = band_pass(shared.planes, shared.valid, 0.6, 2)
    # Evened out, so that a caption or a border's edge does not drown the rest.
    weights = cv2.blur(first * first + second * second + 4, (5, 5)) ** -0.5
    return correlation(first * weights, second * weights)


def _spectra(thumbnails: Array) -> Floats:
    """Unit vectors in which fine detail counts as much as coarse."""
    spectra = low_frequencies(thumbnails, len(_FREQUENCIES)) * _FREQUENCIES
    return unit_length(spectra.reshape(len(spectra), -1))


def _by_thumbnail(signature: Array, others: Array) -> list[tuple[int, Transform, float]]:
    """The transforms of whole pictures, also stretched ones and those too plain for points."""
    views = _spectra(np.stack(eight_views(signature["thumbnail"])))
    correlations = _spectra(others["thumbnail"]) @ views.T
    correlations[:, 0] += 0.01  # A symmetric picture is taken as upright.
    return [
        (other, _SYMMETRIES[correlations[other].argmax()], correlations[other].max())
        for other in np.flatnonzero(correlations.max(axis=1) > _POSSIBLE).tolist()
    ]


def _by_points(signature: Array, others: Array, count: int) -> list[tuple[int, Transform]]:
    """The transforms that win the vote of matched points, each of which implies one."""
    own = signature["descriptors"].astype(np.float32)
    own = np.concatenate([own, own.view(np.complex64).conj().view(np.float32)])
    partners = np.empty((len(others), 2 * POINTS), np.intp)
    likeness = np.empty(partners.shape, np.float32)
    every = np.arange(2 * POINTS)
    for other, theirs in enumerate(others["descriptors"]):  # One at a time fits the cache.
        products = own @ theirs.T.astype(np.float32)
        likeness[other] = products[every, products.argmax(axis=1, out=partners[other])]

    shape = len(others), 2, POINTS  # the second axis: plain, mirrored
    starts, frames = (
        np.stack([each, -each.conj()]) for each in (signature["positions"], signature["frames"])
    )
    picks = np.arange(len(others))[:, None], partners
    ends = others["positions"][picks].reshape(shape)
    factors = others["frames"][picks].reshape(shape) / np.where(frames == 0, np.inf, frames)
    best = np.argpartition(likeness.reshape(shape), -count)[..., -count:]
    matches = np.stack([np.broadcast_to(starts, shape), ends, factors]).astype(np.complex64)
    voters = np.take_along_axis(matches, best[None], axis=-1)
    agree = _agreement(*voters)
    votes = agree.sum(axis=-1)

    fits = []
    for other, mirrored in np.argwhere(votes.max(axis=-1) >= _LEAST_VOTES).tolist():
        leader = votes[other, mirrored].argmax()
        party = agree[other, mirrored, leader]
        party[leader] = True
        fit = _fit(voters[:, other, mirrored, party], matches[:, other, mirrored])
        if fit is not None:
            fits.append((other, mirrored, fit))
    # A slight stretch is fitted above too, but less well.
    fits += stretched_fits(matches, likeness.reshape(shape))
    into = np.diag([*signature["size"], 1.0])
    return [
        (other, np.diag([*1 / others["size"][other], 1.0]) @ fit @ _SYMMETRIES[mirrored] @ into)
        for other, mirrored, fit in fits
    ]


def _agreement(starts: Array, ends: Array, factors: Array) -> Mask:
    """Whether match j lies where match i expects it, with the same turn and scale."""
    spans = ends[..., None, :] - ends[..., None]
    expected = (starts[..., None, :] - starts[..., None]) * factors[..., None]
    lengths, sizes = np.abs(spans), np.abs(factors)[..., None]
    return (
        (np.abs(spans - expected) < 0.25 * lengths)
        & (np.abs(factors[..., None, :] - factors[..., None]) < 0.35 * sizes)
        & (lengths > 6)  # One blob is often found on several levels.
    )


def _fit(party: Array, matches: Array) -> Floats | None:
    """The turn, scale and shift from starts to ends, if enough of all matches bear them out."""
    starts, ends, factors = matches
    for tolerance in (4.0, 2.5, 1.8):
        start, end = party[:2].sum(axis=1) / party.shape[1]
        spread = party[0] - start
        factor = complex(np.vdot(spread, party[1] - end) / (np.vdot(spread, spread).real + 1e-9))
        shift = complex(end - factor * start)
        near = np.abs(starts * factor + shift - ends) < tolerance * max(1, abs(factor))
        party = matches[:, near & (np.abs(factors - factor) < 0.4 * abs(factor))]
        if party.shape[1] < _LEAST_VOTES:
            return None
    distinct = len(set(np.rint(party[0] / 6).tolist()))
    rows = [factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]
    return np.array([*rows, [0, 0, 1]]) if distinct >= _LEAST_INLIERS else None
