"""Vectors that edits hardly move, derived from the stored columns. No file is read for them."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Array, Floats, Ints, unit_length
from cbir_index.extractors.classic import FEATURES
from cbir_index.extractors.histogram_blocks import BLOCK_SIZES
from cbir_index.extractors.paper import COLOR, EDGES
from cbir_index.formulas.retrieval import CANVAS, COLOR_BINS
from cbir_index.spaces.whitening import fit_whitening
from cbir_index.store.index.snapshot import Snapshot

_DIMENSIONS = 128
_SAMPLE = 3000
_ROWS_AT_ONCE = 256
_LAYOUT_FREQUENCIES = 20
_SHARE_POWER = 0.3  # A crop changes the shares of colors much more than which colors there are.


def eight_views(image: Array) -> list[Array]:
    """The image's quarter turns and mirrors, itself first."""
    return [
        each[::down, ::across]
        for each in (image, image.swapaxes(0, 1))
        for down in (1, -1)
        for across in (1, -1)
    ]


def low_frequencies(squares: Array, count: int) -> Floats:
    """The first `count` × `count` cosine coefficients of each square."""
    side = squares.shape[-1]
    phases = np.outer(np.arange(side) + 0.5, np.arange(count)) * (np.pi / side)
    cosines = np.cos(phases, dtype=np.float32)
    return cosines.T @ (squares.astype(np.float32) @ cosines)


def _palette(columns: Mapping[str, Array]) -> Floats:
    by_strength = columns[FEATURES][:, : BLOCK_SIZES[0]].astype(np.float32) ** 2
    return np.hstack([unit_length(each**_SHARE_POWER) for each in (columns[COLOR], by_strength)])


def _layout(columns: Mapping[str, Array]) -> Floats:
    """The edges' spectrum, without the signs and the transpose that mirrors and turns change."""
    edges = np.unpackbits(columns[EDGES], axis=1, bitorder="little").reshape(-1, CANVAS, CANVAS)
    sizes = np.abs(low_frequencies(edges, _LAYOUT_FREQUENCIES))
    rows, places = np.triu_indices(_LAYOUT_FREQUENCIES)
    return unit_length((sizes + sizes.swapaxes(1, 2))[:, rows[1:], places[1:]])


class GlobalDescriptor(NamedTuple):
    columns: tuple[str, ...]
    derive: Callable[[Mapping[str, Array]], Floats]
    whitening: float
    blocks: Array | None = None

    def vectors(self, snapshot: Snapshot, rows: Ints) -> Floats:
        return self.derive({name: snapshot.take(name, rows) for name in self.columns})

    def whitened(self, snapshot: Snapshot, rows: Ints) -> Floats:
        """Short unit vectors, in a space that is fitted on these rows."""

        def in_parts(wanted: Ints) -> Iterator[Floats]:
            parts = np.array_split(wanted, 1 + len(wanted) // _ROWS_AT_ONCE)
            return (self.vectors(snapshot, part) for part in parts)

        sample = np.concatenate(list(in_parts(rows[:: 1 + len(rows) // _SAMPLE])))
        space = fit_whitening(
            sample, dimensions=_DIMENSIONS, strength=self.whitening, blocks=self.blocks
        )
        return np.concatenate([space.apply(part) for part in in_parts(rows)])


# Which colors occur: survives crops, turns, borders and captions.
PALETTE = GlobalDescriptor((COLOR, FEATURES), _palette, 0.5, np.array([COLOR_BINS, BLOCK_SIZES[0]]))
# Where the edges lie: survives any change of color.
LAYOUT = GlobalDescriptor((EDGES,), _layout, 1.0)
