"""The vector spaces that `classic` and `learned` search, as fitted on one collection."""

import io
from collections.abc import Mapping
from typing import BinaryIO, NamedTuple

import numpy as np

from cbir_index.arrays import Array, Floats
from cbir_index.extractors.classic import BLOCK_SIZES
from cbir_index.extractors.description import FEATURES, Description
from cbir_index.spaces.whitening import MIN_SAMPLE, Whitening, fit_whitening

CLASSIC = "classic"
LEARNED = "learned"

_PROBED = 2000
_LEAST_SHARE, _MOST_SHARE = 0.05, 0.4


class Spaces(NamedTuple):
    classic: Whitening
    model_column: str = ""
    model: Whitening | None = None
    classic_share: float = 0.0  # of the similarity in the `learned` space

    @property
    def sources(self) -> list[str]:
        return [FEATURES, self.model_column] if self.model else [FEATURES]

    def project(self, description: Mapping[str, Array]) -> Description:
        """The vectors of one image or many. `learned` is left out if the model's column is."""
        classic = self.classic.apply(description[FEATURES])
        if self.model is None or self.model_column not in description:
            return {CLASSIC: classic}
        embedding = description[self.model_column]
        # A row of zeros is an image that the model has not seen: it ranks by `classic` alone.
        learned = self.model.apply(embedding) * embedding.any(axis=-1, keepdims=True)
        parts = learned * (1 - self.classic_share) ** 0.5, classic * self.classic_share**0.5
        return {CLASSIC: classic, LEARNED: np.concatenate(parts, axis=-1)}

    def save(self, file: BinaryIO) -> None:
        buffer = io.BytesIO()  # NumPy's own writes to a file would not say that a disk is full.
        np.save(buffer, self.model_column)
        np.save(buffer, self.classic_share)
        for array in (*self.classic, *(self.model or ())):
            np.save(buffer, array)
        file.write(buffer.getbuffer())


def load_spaces(file: BinaryIO) -> Spaces:
    model_column, classic_share = str(np.load(file)), float(np.load(file))
    classic = Whitening(np.load(file), np.load(file))
    model = Whitening(np.load(file), np.load(file)) if model_column else None
    return Spaces(classic, model_column, model, classic_share)


def fit_spaces(sample: Mapping[str, Array], model_column: str = "") -> Spaces:
    """Fit on distinct images, which `sample` gives by column."""
    classic = fit_whitening(sample[FEATURES], dimensions=128, strength=0.5, blocks=BLOCK_SIZES)
    if not model_column:
        return Spaces(classic)
    embedded = np.flatnonzero(sample[model_column].any(axis=1))
    model = fit_whitening(sample[model_column][embedded], dimensions=96, strength=0.2)
    probe = embedded[:_PROBED]
    share = _classic_share(
        classic.apply(sample[FEATURES][probe]), model.apply(sample[model_column][probe])
    )
    return Spaces(classic, model_column, model, share)


def _classic_share(classic: Floats, learned: Floats) -> float:
    """Trust `classic` as far as the model agrees with it on this collection. No label is needed.

    Agreement is how alike the model finds each image's nearest by `classic`, relative to its own.
    """
    if len(classic) < MIN_SAMPLE:
        return _LEAST_SHARE
    by_classic, by_model = classic @ classic.T, learned @ learned.T
    np.fill_diagonal(by_classic, -1)
    np.fill_diagonal(by_model, -1)
    theirs = np.take_along_axis(by_model, np.argpartition(by_classic, -5)[:, -5:], axis=1)
    agreement = theirs.mean() / max(np.partition(by_model, -5)[:, -5:].mean(), 1e-6)
    return float(np.clip(1.8 * (agreement - 0.42), _LEAST_SHARE, _MOST_SHARE))
