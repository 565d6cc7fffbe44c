"""The retrieval paper written out slowly, to check the package against."""

from collections import Counter

import numpy as np

from cbir_index.formulas.retrieval import edge_map
from cbir_index.images.decode import load_picture


def codes(edges):
    padded = np.pad(edges.astype(int), 1)
    height, width = edges.shape
    cells = np.zeros(edges.shape, int)
    for row in range(3):
        for column in range(3):
            cells = 2 * cells + padded[row : row + height, column : column + width]
    return cells


def histogram(pixels):
    counts = Counter((pixels.reshape(-1, 3) // 32 @ [64, 8, 1]).tolist())
    return np.array([255 * counts[each] / counts.total() for each in range(512)])


def agreement(ours, theirs, reading):
    if reading == "aligned":
        return 1 - np.sum(ours != theirs) / ours.size
    paired = Counter(ours.ravel().tolist()) & Counter(theirs.ravel().tolist())
    return paired.total() / ours.size


def describe(source):
    pixels = load_picture(source).pixels
    return codes(edge_map(pixels)), histogram(pixels)


def paper_order(query, images, rates, k, reading="matched", least=0.6):
    """The name, agreement, distance and rate of each hit. `images` has descriptions by name."""
    scored = [
        (name, agreement(query[0], cells, reading), np.sum((query[1] - colors) ** 2), rates(name))
        for name, (cells, colors) in images.items()
    ]
    by_color = sorted((each for each in scored if each[1] >= least), key=lambda each: each[2])
    return sorted(by_color[: max(k, 100)], key=lambda each: -each[3])[:k]
