from itertools import product

import numpy as np
import pytest

from cbir_index.formulas import objects


def dull_noise(seed):
    return np.random.default_rng(seed).integers(0, 70, (12, 14, 3), np.uint8)


def literal_color(pixel):
    return tuple(int(value) // 16 * 16 + 8 for value in pixel)


def literal_colors(pixels):
    return {literal_color(pixel) for pixel in pixels.reshape(-1, 3)}


def colors_of(pixels):
    return objects.color_set(objects.color_numbers(pixels))


def test_eq_7_at_every_level():
    levels = np.arange(256, dtype=np.uint8)
    assert tuple(objects.normalized_colors(levels)) == literal_color(levels)


def test_algorithm_1_counts_distinct_colors():
    learned, search = dull_noise(0), dull_noise(1)
    literal = (
        100 * len(literal_colors(learned) & literal_colors(search)) / len(literal_colors(learned))
    )
    assert 0 < literal < 100
    assert objects.color_finding_factor(colors_of(learned), colors_of(search)) == pytest.approx(
        literal
    )


def test_edges_lie_on_a_change_of_color_even_at_equal_brightness():
    pixels = np.full((20, 20, 3), (0, 130, 0), np.uint8)
    assert not objects.sobel_edges(pixels, min_slope=8).any()
    pixels[:, 10:] = (255, 0, 0)
    rows, columns = np.nonzero(objects.sobel_edges(pixels, min_slope=8))
    assert set(rows) == set(range(20)) and set(columns) <= {8, 9, 10, 11}


def test_algorithm_2_drops_edges_of_foreign_colors():
    learned, search = dull_noise(2), dull_noise(3)
    edges = np.random.default_rng(4).random((12, 14)) < 0.5
    literal = edges.copy()
    for place in np.ndindex(edges.shape):
        if literal_color(search[place]) not in literal_colors(learned):
            literal[place] = False
    kept = objects.synchronize_edges(edges, objects.color_numbers(search), colors_of(learned))
    assert (kept == literal).all() and 0 < kept.sum() < edges.sum()


@pytest.mark.parametrize("limit", [1, 2, 5, 500])
def test_algorithm_3_agrees_with_a_flood_fill(limit):
    edges = np.random.default_rng(5).random((16, 16)) < 0.3
    unseen, literal = set(zip(*np.nonzero(edges), strict=True)), np.zeros_like(edges)
    while unseen:
        piece = [unseen.pop()]
        for y, x in piece:
            near = unseen & set(product(range(y - 1, y + 2), range(x - 1, x + 2)))
            unseen -= near
            piece.extend(near)
        literal[tuple(np.transpose(piece))] = len(piece) >= limit
    assert (objects.remove_small_particles(edges, limit=limit) == literal).all()


def test_the_region_between_edges_is_their_hull():
    edges = np.zeros((12, 12), bool)
    assert not objects.region_between(edges).any()
    edges[[0, 0, 10, 3], [0, 10, 0, 3]] = True
    rows, columns = np.indices(edges.shape)
    assert (objects.region_between(edges) == (rows + columns <= 10)).all()


def test_cs_ignores_place_and_size():
    small, large = np.zeros((2, 200, 200), bool)
    small[10:34, 10:16] = small[28:34, 10:34] = True
    large[90:186, 60:84] = large[162:186, 60:156] = True
    frames = objects.framed_edges(small), objects.framed_edges(large)
    assert objects.shape_similarity(*frames) == 100
    assert objects.shape_similarity(frames[0], frames[0][::-1]) == pytest.approx(100 * 4 / 10)
    nothing = objects.framed_edges(np.zeros((5, 5), bool))
    assert objects.shape_similarity(nothing, nothing) == 0


@pytest.mark.parametrize(
    ("least_f", "most_f", "similarity", "printed"),
    [(1.36901, 1.36902, 62.27642, 65.07), (0.72, 0.73, 63.38, 78.10), (1.19, 1.20, 41.59, 64.43)],
)
def test_eq_10_reproduces_the_printed_results(least_f, most_f, similarity, printed):
    low, high = (objects.object_probability(f, similarity) for f in (most_f, least_f))
    assert low - 0.01 <= printed <= high


def test_eq_10_stays_a_percentage():
    assert (objects.object_probability(6, 0), objects.object_probability(0, 100)) == (0, 100)
