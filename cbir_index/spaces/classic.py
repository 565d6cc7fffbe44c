"""The `classic` histograms, whitened."""

from cbir_index.arrays import Floats
from cbir_index.extractors.classic import FEATURES
from cbir_index.extractors.extractor import Columns
from cbir_index.extractors.histogram_blocks import BLOCK_SIZES
from cbir_index.spaces.space import Fit, Space
from cbir_index.spaces.whitening import Whitening, fit_whitening

CLASSIC = "classic"


def _fit(sample: Columns) -> Fit:
    whitening = fit_whitening(sample[FEATURES], dimensions=128, strength=0.5, blocks=BLOCK_SIZES)
    return whitening._asdict()


def _project(fit: Fit, columns: Columns) -> Floats:
    return Whitening(**fit).apply(columns[FEATURES])


CLASSIC_SPACE = Space(CLASSIC, (FEATURES,), _project, _fit)
