import cv2
import literal
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cbir_index.formulas import retrieval
from tools.samples.drawing import draw

seeds, densities = st.integers(0, 10_000), st.floats(0, 0.6)


def random_edges(seed, density):
    return np.random.default_rng(seed).random((128, 128)) < density


@pytest.mark.parametrize("rows", ["100 010 010", "101 000 011", "101 111 001"])
def test_codes_of_figure_4(rows):
    edges = np.array([[digit == "1" for digit in row] for row in rows.split()])
    assert retrieval.edge_codes(edges)[1, 1] == int(rows.replace(" ", ""), 2)


@given(seeds, densities, densities)
def test_both_readings_of_equation_7_count_cells(seed, ours, theirs):
    maps = random_edges(seed, ours), random_edges(seed + 1, theirs)
    cells = [literal.codes(each) for each in maps]
    assert np.array_equal(retrieval.edge_codes(maps[0]), cells[0])
    counts = [retrieval.code_counts(retrieval.edge_codes(each)) for each in maps]
    packed = [retrieval.pack_edges(each) for each in maps]
    assert np.array_equal(retrieval.unpack_edges(packed[0]), maps[0])
    assert retrieval.matched_agreement(*counts) == literal.agreement(*cells, "matched")
    assert retrieval.aligned_agreement(*packed) == literal.agreement(*cells, "aligned")


@given(seeds, st.integers(1, 40), st.integers(1, 40))
def test_equation_5(seed, height, width):
    pixels = np.random.default_rng(seed).integers(0, 256, (height, width, 3), dtype=np.uint8)
    assert retrieval.color_histogram(pixels) == pytest.approx(literal.histogram(pixels))


def test_equation_8_between_red_and_half_blue():
    red = np.full((4, 4, 3), (255, 0, 0), np.uint8)
    half = red.copy()
    half[:2] = (0, 0, 255)
    assert retrieval.color_distance(*map(retrieval.color_histogram, (red, half))) == 32512.5


def test_gradients_are_convolutions_with_equations_1_and_2():
    impulse = np.zeros((21, 21), np.uint8)
    impulse[10, 10] = 255
    along_x, along_y = retrieval.gradients(impulse)
    x = np.arange(-4, 5)
    bell = np.exp(-(x**2) / (2 * 1.4**2))
    expected = np.outer(bell, -x / 1.4**2 * bell)
    assert along_x[6:15, 6:15] / along_x.max() == pytest.approx(expected / expected.max(), abs=1e-5)
    assert along_y == pytest.approx(along_x.T, abs=1e-4)


def test_the_edge_of_a_disc_is_a_thin_ring():
    disc = cv2.circle(np.zeros((256, 256, 3), np.uint8), (128, 128), 80, (255, 255, 255), -1)
    radii = np.hypot(*(np.argwhere(retrieval.edge_map(disc)) - 63.75).T)
    assert np.all(abs(radii - 40) < 1.5)
    assert 200 < len(radii) < 350


def test_only_the_matched_reading_survives_a_shift():
    pixels = np.asarray(draw("flowers", 1))
    cells = [literal.codes(retrieval.edge_map(np.roll(pixels, by, axis=1))) for by in (0, 20)]
    assert literal.agreement(*cells, "matched") > 0.9
    assert literal.agreement(*cells, "aligned") < retrieval.MIN_SHAPE
