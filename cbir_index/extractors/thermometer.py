"""Edge-code counts as 1,024 bits whose Hamming distance follows the `matched` reading of Eq. 7.

That reading depends on the L1 distance between counts. Bit j of a code is set once its count passes
the j-th of evenly spaced thresholds, so differing bits measure the difference in counts.
"""

import numpy as np

from cbir_index.arrays import Ints, Pixels
from cbir_index.formulas.retrieval import CODES

BITS = 1024
_STEP = 24  # cells between thresholds


def _thresholds() -> tuple[Ints, Ints]:
    """The code and threshold of each bit, allotted by geometry, with no photo involved."""
    codes = np.arange(CODES)
    pixels = np.bitwise_count(codes)
    line = np.isin(codes, [0b111, 0b111000, 0b111000000, 0b100100100, 0b010010010, 0b001001001])
    corner = np.isin(codes, [1, 4, 64, 256])
    rows, columns = np.divmod(np.arange(9), 3)
    touching = (abs(rows[:, None] - rows) <= 1) & (abs(columns[:, None] - columns) <= 1)
    members = codes[:, None] >> np.arange(9) & 1
    connected = ((members @ touching > 1) | (members == 0)).all(axis=1)
    # The highest count that each kind of code is likely to reach. Straight lines are commonest,
    # then the corners and short pieces that every slanted line leaves.
    reach = np.select(
        [line, corner, connected & (pixels <= 3), connected & (pixels <= 5), pixels <= 3],
        [700, 420, 220, 48, 48],
        0,
    )
    reach[0] = 0
    code, level = np.indices((CODES, 64)).reshape(2, -1)
    # Staggered, so that codes with like counts do not all round the same way.
    threshold = (level * _STEP + 4 + code * 7 % (_STEP - 4)).astype(np.int64)
    # Code 0 changes by as much as all others together, so it gets the same step over its range.
    background = np.arange(4000, 14000, _STEP * 2)
    chosen = np.argsort(threshold / np.maximum(reach[code], 1e-9), kind="stable")
    chosen = chosen[: BITS - len(background)]
    return np.r_[code[chosen], 0 * background], np.r_[threshold[chosen], background]


_CODE, _THRESHOLD = _thresholds()


def thermometer(counts: Ints) -> Pixels:
    return np.packbits(counts[..., _CODE] > _THRESHOLD, axis=-1)
