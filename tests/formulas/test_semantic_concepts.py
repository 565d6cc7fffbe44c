import math

import numpy as np
import pytest

from cbir_index.formulas import concepts


def noise(seed, shape=(9, 11)):
    return np.random.default_rng(seed).integers(0, 256, (*shape, 3), np.uint8)


def test_d_is_the_literal_sum_over_channels_and_levels():
    first, second = noise(0), noise(1, (5, 7))
    literal = sum(
        abs(np.mean(first[..., channel] == level) - np.mean(second[..., channel] == level))
        for channel in range(3)
        for level in range(256)
    )
    histograms = map(concepts.channel_histograms, (first, second))
    assert concepts.dissimilarity(*histograms) == pytest.approx(literal, abs=1e-5)


def test_a_mask_limits_the_histograms():
    pixels, mask = noise(2), np.zeros((9, 11), bool)
    mask[2:6, 3:] = True
    whole = concepts.channel_histograms(pixels[2:6, 3:])
    assert concepts.channel_histograms(pixels, mask) == pytest.approx(whole)


def test_hsi_follows_the_textbook_definition():
    pixels = noise(3)
    bins = concepts.channel_bins(pixels, colors="hsi").reshape(-1, 3).tolist()
    for (r, g, b), found in zip(pixels.reshape(-1, 3).tolist(), bins, strict=True):
        cosine = (2 * r - g - b) / 2 / math.sqrt((r - g) ** 2 + (r - b) * (g - b))
        angle = math.degrees(math.acos(cosine))
        hue, saturation = angle if b <= g else 360 - angle, 1 - 3 * min(r, g, b) / (r + g + b)
        literal = hue / 10, min(saturation * 32, 31), (r + g + b) / 765 * 16
        assert found == [int(value + 1e-9) for value in literal]


def test_grey_has_the_range_of_the_other_systems():
    black, white = (
        concepts.channel_histograms(
            concepts.channel_bins(np.full((2, 2, 3), v, np.uint8), colors="grey")
        )
        for v in (0, 255)
    )
    assert concepts.dissimilarity(black, white) == 6


def test_od_reproduces_the_grass_and_forest_example():
    both = np.array([[0.45, 2.56, 3.45, 3.55, 4.56], [0.56, 0.65, 0.98, 1.56, 1.66]])
    assert concepts.overall_dissimilarity(both, 50) == pytest.approx([0.389, 0.404], abs=0.03)
    assert concepts.overall_dissimilarity(both[0], 50) == pytest.approx(0.389, abs=1e-3)
    grass, forest = concepts.overall_dissimilarity(both, 5)
    assert forest < grass


def test_od_is_the_literal_sum():
    distances = np.sort(np.random.default_rng(4).uniform(0, 6, 12))
    literal = distances[0] - sum(3 / (12 + (d - distances[0]) * 12) for d in distances[1:])
    assert concepts.overall_dissimilarity(distances, 12) == pytest.approx(literal)
    assert concepts.overall_dissimilarity(distances[:1], 1) == distances[0]


def test_rd_reproduces_the_sea_sky_and_ice_example():
    overall, sums = np.array([0.82551, 0.797003, 0.86]), np.array([7.36, 16.61, 18.92])
    regional = concepts.regional_dissimilarity(overall, sums)
    assert regional == pytest.approx([0.7059, 0.7402, 0.8098], abs=1e-4)


def test_rd_has_no_pole():
    assert concepts.regional_dissimilarity(np.array([0.5]), np.array([-1.0])) == [-0.5]


@pytest.mark.parametrize("size", [1, 2, 6])
def test_neighbour_sums_cover_up_to_eight_cells(size):
    grid = np.random.default_rng(5).random((size, size, 2))
    sums = concepts.neighbour_sums(grid)
    for row, column in np.ndindex(size, size):
        near = [
            grid[y, x] for y, x in np.ndindex(size, size) if max(abs(y - row), abs(x - column)) == 1
        ]
        assert sums[row, column] == pytest.approx(sum(near, np.zeros(2)))


def test_percentages_are_of_the_known_cells():
    assert concepts.concept_percentages(["forest"] * 19 + ["grass"] * 17)[
        "forest"
    ] == pytest.approx(52.78, abs=0.01)
    shares = concepts.concept_percentages(["sky"] * 11 + ["sea"] * 18 + [None] * 7)
    assert next(iter(shares.items())) == ("sea", pytest.approx(62.07, abs=0.01))
    assert concepts.concept_percentages([None] * 36) == {}


@pytest.mark.parametrize("size", range(1, 11))
def test_cells_cover_every_pixel_once(size):
    hits = np.zeros((37, 53), int)
    for cell in concepts.grid_cells(hits.shape, size):
        hits[cell] += 1
    assert (hits == 1).all()
