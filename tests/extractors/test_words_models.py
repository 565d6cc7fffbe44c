"""SigLIP 2 itself, and what is done to phrases and drawings before it reads them."""

import io

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from learned_reference import (
    LEAST_COSINE,
    LEAST_PATCH_COSINE,
    PHRASES,
    REFERENCE_FILE,
    cosines,
    draw_picture,
    sample_patches,
)
from PIL import Image

from cbir_index.errors import UsageError
from cbir_index.extractors.drawing import READING_SIDE, clean_drawing
from cbir_index.extractors.models.model import load_model
from cbir_index.extractors.models.recipes import WORDS_TEXT
from cbir_index.extractors.models.text import load_text_tower
from cbir_index.extractors.models.tokenizer import padded
from cbir_index.extractors.words import plain_phrase, text_vectors
from cbir_index.images.decode import load_picture
from tools.samples.drawing import draw

pytestmark = pytest.mark.timeout(900)  # The first of them downloads 1.5 GB.


@pytest.fixture(scope="module")
def reference():
    return dict(np.load(REFERENCE_FILE))


@pytest.mark.parametrize("name", ["words-fast", "words-best"])
def test_image_tower_matches_transformers(reference, name):
    model = load_model(name)
    vector, patches = model.features(draw_picture())
    assert model.fingerprint == reference[f"{name}_fingerprint"]
    assert cosines(vector, reference[f"{name}_vector"]) > LEAST_COSINE[name]
    agreement = cosines(sample_patches(patches), reference[f"{name}_patches"])
    assert np.median(agreement) > LEAST_PATCH_COSINE[name]  # Rounding can make one a register.


def test_text_tower_and_tokenizer_match_transformers(reference):
    tower = load_text_tower()
    assert WORDS_TEXT.fingerprint == reference["text_fingerprint"]
    tokens = [padded(tower.tokenizer.split(phrase)) for phrase in PHRASES]
    assert tokens == reference["text_tokens"].tolist()
    vectors = np.array([*map(tower.embed, PHRASES)])
    assert cosines(vectors, reference["text_vectors"]).min() > LEAST_COSINE["text"]


def test_real_words_in_three_languages_find_their_scenes(empty, tmp_path):
    (tmp_path / "scenes").mkdir()
    for scene in ("sunset", "flowers", "city"):
        draw(scene, 1).save(tmp_path / "scenes" / f"{scene}.jpg")
    empty.index(tmp_path / "scenes", words="fast")
    for text, scene in ("A sunset!", "sunset"), ("Blumen", "flowers"), ("都市のビル", "city"):
        assert empty.search(text=text).hits[0].path.endswith(f"{scene}.jpg")
    assert [hit.likely for hit in empty.search(text="sunset").hits] == [True, False, False]
    assert empty.search(text="giraffe", only_likely=True).hits == []


@pytest.mark.parametrize("text", ["dog " * 64, "x" * 100_000, "犬" * 200])
def test_overlong_text_is_refused_and_not_cut(text):
    with pytest.raises(UsageError, match="too long"):
        text_vectors([text])


def test_the_longest_text_is_read_to_its_end():
    first, second = text_vectors(["dog " * 63, "dog " * 62 + "cat"])
    assert first @ second < 0.9999


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("\ufeff A  Dog,\u00a0on a\tbeach. ", "a dog on a beach"),
        ("“Cafe\u0301”", "café"),
        ("grand_piano", "grand piano"),
        ("l'eau 3.5 t-shirt", "l'eau 3.5 t-shirt"),
        ("समुद्र तट।", "समुद्र तट"),
        ("ＤＯＧ", "dog"),
    ],
)
def test_phrases_are_read_as_people_type_them(typed, read):
    assert plain_phrase(typed) == read


@settings(max_examples=50)
@given(st.text(max_size=12))
def test_any_text_has_tokens_or_a_message(text):
    try:
        phrase = plain_phrase(text)
    except UsageError as error:
        assert "empty" in str(error)
    else:
        assert 0 < len(load_text_tower().tokenizer.split(phrase)) <= len(phrase.encode())


def house(side=400, weight=3):
    """How much ink each pixel has, from 0 to 1."""
    ink = np.zeros((side, side), np.uint8)
    walls = np.array([(3, 5), (3, 8), (7, 8), (7, 5), (3, 5), (5, 2), (7, 5)]) * side // 10
    cv2.polylines(ink, [walls.astype(np.int32)], False, 255, weight, cv2.LINE_AA)
    return ink[..., None] / 255


def on_transparency(color):
    return np.dstack([np.full((400, 400, 3), color), 255 * house()])


def photographed():
    """Pencil on a dim, unevenly lit sheet, with a table beside it, dust and noise."""
    light = np.linspace(0.45, 0.9, 1600)[None, :, None] * [250, 235, 200]
    photo = light * (1 - 0.4 * house(1600, 5))
    photo[:, -70:] = photo[:200] = 70, 45, 25
    photo[200:204] = 20
    photo[1500:1505, 100:105] = 30
    return photo + np.random.default_rng(0).normal(0, 4, photo.shape)


def cleaned(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(file, "TIFF")
    return clean_drawing(load_picture(file.getvalue(), side=READING_SIDE).pixels)[..., 0] < 128


@pytest.mark.parametrize(
    "made",
    [
        lambda: on_transparency(0),
        lambda: on_transparency(255),
        lambda: 40 + 200 * house() * [1, 1, 1],
        lambda: 255 - house() * [0, 40, 255],
        lambda: 255 - 255 * np.pad(house(200, 1), [(20, 300), (500, 9), (0, 0)]) * [1, 1, 1],
        lambda: 255 - 255 * house()[79:322, 119:282] * [1, 1, 1],
        photographed,
    ],
    ids=["clear", "white on clear", "chalk", "yellow", "in a corner", "cropped", "photo"],
)
def test_a_drawing_is_the_same_however_it_was_made(made):
    plain, other = cleaned(255 - 255 * house() * [1, 1, 1]), cleaned(made())
    for one, two in (plain, other), (other, plain):
        near = cv2.dilate(one.astype(np.uint8), np.ones((13, 13), np.uint8))
        assert near[two].mean() > 0.97
    assert 0.5 < other.sum() / plain.sum() < 2


def test_a_filled_shape_stays_filled():
    disc = cv2.circle(np.full((300, 300, 3), 255, np.uint8), (150, 150), 100, (0, 0, 0), -1)
    assert cleaned(disc).mean() == pytest.approx(np.pi * 0.4**2, abs=0.02)


@pytest.mark.parametrize("shape", [(1, 1, 3), (300, 200, 3)])
@pytest.mark.parametrize("level", [0, 255])
def test_a_blank_sketch_is_refused(shape, level):
    with pytest.raises(UsageError, match="blank"):
        clean_drawing(np.full(shape, level, np.uint8))
