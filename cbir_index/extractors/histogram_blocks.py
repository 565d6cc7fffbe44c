"""The layout of the `classic` descriptor."""

import numpy as np

# The bins of each histogram, in the order that `classic_features` writes them.
BLOCKS = {
    "color by gradient strength": 116 * 3,
    "color in three bands": 28 * 3,
    "color contrast, fine": 125,
    "color contrast, coarse": 125,
    "red-green texture": 59,
    "blue-yellow texture": 59,
    "census": 59,
    "census, centre": 59,
    "brighter neighbours, fine": 59,
    "darker neighbours, middle": 59,
    "darker neighbours, middle, centre": 59,
    "brighter neighbours, coarse": 59,
    "gradient lines on a 4×4 grid": 16 * 8,
    "gradient directions on a 3×3 grid": 9 * 16,
    "gradient strength at two scales": 64,
    "edge codes": 130,
}
BLOCK_SIZES = np.array(list(BLOCKS.values()))
