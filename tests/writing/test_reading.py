"""From pixels to lines, with the real models."""

import numpy as np
import pytest
from PIL import Image

from cbir_index.extractors.writing import networks as networks_module
from cbir_index.extractors.writing import reading
from cbir_index.extractors.writing.extractor import choose_ocr, load_reader
from cbir_index.extractors.writing.reading import read_picture
from cbir_index.extractors.writing.scales import look_scales
from tools.samples.drawing import draw
from tools.samples.writing import lettered, screenshot

LINES = ["Platform nine", "Seat 906 window", "96"]


@pytest.fixture
def networks():
    return load_reader(choose_ocr())


def texts(networks, image):
    return [line.text for line in read_picture(networks, np.asarray(image))]


def grainy(image):
    noise = np.random.default_rng(0).normal(0, 4, (image.height, image.width, 1))
    return (np.asarray(image) + noise).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_turned_picture_gives_the_same_lines_around_their_ink(networks, degrees):
    pixels = np.array(lettered(LINES, (280, 190)).rotate(degrees, expand=True))
    lines = read_picture(networks, pixels)
    assert [line.text for line in lines] == LINES
    boxes = np.rint(np.array([line.box for line in lines]) * (pixels.shape[1::-1] * 2)).astype(int)
    for x, y, width, height in boxes:
        assert min(width, height) < 45
        pixels[y : y + height, x : x + width] = 255
    assert pixels.min() == 255


def test_a_line_that_runs_another_way_than_the_others_is_read(networks):
    image = lettered(LINES[:2], (340, 260))
    image.paste(lettered(["Emergency exit"], (250, 70)).rotate(90, expand=True), (260, 0))
    assert sorted(texts(networks, image)) == ["Emergency exit", *LINES[:2]]


@pytest.mark.parametrize("degrees", [0, 90])
def test_no_line_is_cut_or_doubled_where_tiles_meet(networks, degrees, monkeypatch):
    monkeypatch.setattr(networks_module, "_TILE_PIXELS", 30_000)
    lines = ["The quick brown fox jumps", "over the lazy dog again"]
    assert texts(networks, lettered(lines, (390, 130)).rotate(degrees, expand=True)) == lines


def test_a_screenshot_20_times_as_long_as_wide_is_read_to_its_end(networks):
    image, words = screenshot(1, (150, 3000), 16, lines=6, words=1)
    assert texts(networks, image) == words


def test_an_empty_part_of_a_screen_hides_no_line(networks):
    pixels = np.full((1568, 1344, 3), 250, np.uint8)
    pixels[:60, :200] = lettered(["Top line"], (200, 60), letters=14, paper=(250, 250, 250))
    pixels[800, 1300] = 249
    assert texts(networks, pixels) == ["Top line"]


def test_a_large_photo_gets_a_close_look_only_if_it_shows_words(networks, monkeypatch):
    scales, detect = [], networks.detect
    monkeypatch.setattr(
        networks, "detect", lambda x, scale: scales.append(scale) or detect(x, scale)
    )
    photo = draw("forest", 1, (1200, 1000))
    assert texts(networks, grainy(photo)) == [] and scales == [0.384]
    photo.paste(lettered(["No parking"], (200, 70)), (700, 300))
    assert texts(networks, grainy(photo)) == ["No parking"] and scales[1:] == [0.384, 0.96]


def test_a_screenshot_is_seen_as_large_as_its_letters_need():
    small, large = (np.asarray(screenshot(1, (2560, 1440), size)[0]) for size in (12, 48))
    assert look_scales(small) == (None, 1)
    assert look_scales(large)[0] is None and look_scales(large)[1] < 0.6
    wallpaper = Image.fromarray(grainy(draw("forest", 1, (1920, 1080))))
    wallpaper.paste(screenshot(1, (400, 300), 12)[0], (300, 300))
    assert look_scales(np.asarray(wallpaper))[0] is None


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (900, 2)])
def test_a_sliver_has_no_lines(networks, shape):
    assert texts(networks, np.zeros((*shape, 3), np.uint8)) == []


@pytest.mark.parametrize(("answer", "most"), [(("word", 1.0), 400), (("x", 0.4), 80)])
def test_a_dense_page_or_a_texture_is_not_read_to_its_end(networks, monkeypatch, answer, most):
    corners = np.tile(np.array([(0, 0), (100, 0), (100, 10), (0, 10)], np.float32), (5000, 1, 1))
    calls = []
    monkeypatch.setattr(networks, "detect", lambda *_: (corners, np.ones(len(corners))))
    monkeypatch.setattr(networks, "upside_down", lambda _: 0)
    monkeypatch.setattr(networks, "recognize", lambda _: calls.append(1) or answer)
    lines = reading.read_picture(networks, np.zeros((200, 200, 3), np.uint8))
    assert most / 4 < len(calls) <= most
    assert len(lines) == (len(calls) if answer[1] == 1 else 0)


def test_real_signs_and_a_real_receipt(networks, real_data):
    street = texts(networks, Image.open(real_data / "writing/street/2.jpg"))
    assert {"JOINT", "PAIN"} <= {*street}
    receipt = Image.open(real_data / "writing/receipts/100.jpg").convert("RGB")
    top = receipt.crop((0, 0, receipt.width, 500))
    assert {"SYARIKAT PERNIAGAAN GIN KEE", "(81109-A)"} <= {*texts(networks, top.rotate(180))}
