"""Yasmin, Mohsin, Irum and Sharif, "Content Based Image Retrieval by Shape, Color and Relevance
Feedback", Life Science Journal 10(4s), 2013. docs/retrieval-paper.md states each reading.
"""

import numpy as np

from cbir_index.arrays import Array, Floats, Ints, Mask, Pixels

CANVAS = 128
CELLS = CANVAS * CANVAS
CODES = 512
COLOR_BINS = 512
MAX_COLOR_DISTANCE = 2 * 255**2
MIN_SHAPE = 0.6
RESULTS_PER_SEARCH = 100

_SIGMA = 1.4
_HIGH_PERCENTILE = 70
_LOW_RATIO = 0.4
_GRADIENT_FLOOR = 0.5  # grey levels a pixel
_FIXED_POINT = 256  # OpenCV's Canny takes its gradients as 16-bit integers
_BIT_VALUES = (2 ** np.arange(8, -1, -1, dtype=np.float32)).reshape(3, 3)


def gaussian(x: Floats, *, sigma: float = _SIGMA) -> Floats:
    """Eq. 1: G(x) = exp(−x² / 2σ²)."""
    return np.exp(-(x**2) / (2 * sigma**2))


def gaussian_derivative(x: Floats, *, sigma: float = _SIGMA) -> Floats:
    """Eq. 2: G′(x) = (−x / σ²) G(x)."""
    return -x / sigma**2 * gaussian(x, sigma=sigma)


_TAPS = np.arange(-4.0, 5.0)
_SMOOTH = (gaussian(_TAPS) / gaussian(_TAPS).sum()).astype(np.float32)
# Reversed, since OpenCV correlates, and scaled so that a slope of 1 gives 1.
_DERIVE = (gaussian_derivative(-_TAPS) / (gaussian_derivative(-_TAPS) @ _TAPS)).astype(np.float32)


def gradients(grey: Array) -> tuple[Array, Array]:
    """Eqs. 3 and 4: the image convolved with the Gaussian's derivative along x, and along y."""
    import cv2  # Here and below, so that a command which describes no image starts sooner.

    values, border = grey.astype(np.float32), cv2.BORDER_REPLICATE
    return (
        cv2.sepFilter2D(values, -1, _DERIVE, _SMOOTH, borderType=border),
        cv2.sepFilter2D(values, -1, _SMOOTH, _DERIVE, borderType=border),
    )


def edge_map(pixels: Pixels) -> Mask:
    """§3.1: Canny edges of an RGB image on the fixed 128×128 canvas.

    >>> bool(edge_map(np.full((40, 60, 3), 200, np.uint8)).any())
    False
    """
    import cv2

    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    along_x, along_y = gradients(cv2.resize(grey, (CANVAS, CANVAS), interpolation=cv2.INTER_AREA))
    position = CELLS * _HIGH_PERCENTILE // 100
    percentile = np.partition(cv2.magnitude(along_x, along_y).ravel(), position)[position]
    high = max(float(percentile), _GRADIENT_FLOOR) * _FIXED_POINT
    fixed_x, fixed_y = ((slope * _FIXED_POINT).astype(np.int16) for slope in (along_x, along_y))
    return cv2.Canny(fixed_x, fixed_y, _LOW_RATIO * high, high, L2gradient=True) > 0


def edge_codes(edges: Mask) -> Ints:
    """Fig. 4: each pixel's 3×3 neighbourhood as 9 bits, top left first, zeros outside.

    >>> format(edge_codes(np.array([[1, 0, 0], [0, 1, 0], [0, 1, 0]], bool))[1, 1], "09b")
    '100010010'
    """
    import cv2

    plane = np.ascontiguousarray(edges).view(np.uint8)
    codes = cv2.sepFilter2D(
        plane, cv2.CV_16S, _BIT_VALUES[2], _BIT_VALUES[:, 2], borderType=cv2.BORDER_CONSTANT
    )
    return codes.view(np.uint16)


def code_counts(codes: Ints) -> Ints:
    """How many cells hold each of the 512 codes."""
    import cv2

    return cv2.calcHist([codes], [0], None, [CODES], [0, CODES]).ravel().astype(np.uint16)


def color_histogram(pixels: Pixels) -> Floats:
    """Eq. 5: the joint RGB histogram, 8×8×8 bins, as probabilities times M = 255."""
    import cv2

    counts = cv2.calcHist([pixels], [0, 1, 2], None, [8, 8, 8], [0, 256] * 3).ravel()
    return counts * np.float32(255) / np.float32(pixels.shape[0] * pixels.shape[1])


def selection_rate(selected: Ints, retrieved: Ints) -> Floats:
    """Eq. 6: ρ = A / T, and 0 while T is 0.

    >>> selection_rate(np.array([1, 0]), np.array([4, 0])).tolist()
    [0.25, 0.0]
    """
    return selected / np.maximum(retrieved, 1)


def pack_edges(edges: Mask) -> Pixels:
    """An edge map at one bit a pixel."""
    return np.packbits(edges, bitorder="little")


def unpack_edges(packed: Pixels) -> Mask:
    return np.unpackbits(packed, bitorder="little").view(bool).reshape(CANVAS, CANVAS)


def aligned_agreement(packed: Pixels, others: Pixels) -> Floats:
    """Eq. 7 to the letter, as 1 − differing / cells, between packed edge maps.

    Cell k is compared with cell k. Two codes differ where any of their nine pixels does, so the
    differing cells are the differing pixels grown by one.
    """
    pixels = (others ^ packed).view("<u8").reshape(*others.shape[:-1], CANVAS, 2)
    across = pixels | pixels << 1 | pixels >> 1
    across[..., 0] |= pixels[..., 1] << 63
    across[..., 1] |= pixels[..., 0] >> 63
    cells = across.copy()
    cells[..., 1:, :] |= across[..., :-1, :]
    cells[..., :-1, :] |= across[..., 1:, :]
    return 1 - np.bitwise_count(cells).sum(axis=(-2, -1), dtype=np.int32) / CELLS


def matched_agreement(counts: Ints, others: Ints) -> Floats:
    """Eq. 7 with each cell paired with an equal cell anywhere in the other image (§4.1)."""
    return np.minimum(others, counts).sum(axis=-1, dtype=np.int32) / counts.sum()


def color_distance(histogram: Floats, others: Floats) -> Floats:
    """Eq. 8: the sum of squared differences.

    >>> red, blue = (np.full((2, 2, 3), rgb, np.uint8) for rgb in ((255, 0, 0), (0, 0, 255)))
    >>> float(color_distance(color_histogram(red), color_histogram(blue)))
    130050.0
    """
    difference = others.astype(np.float64) - histogram
    return np.einsum("...i,...i->...", difference, difference)
