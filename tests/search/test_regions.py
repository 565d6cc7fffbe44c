"""Finding things inside pictures, on a toy model whose patches name the color under them."""

import base64
import io
import re
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from cbir_index import Collection
from cbir_index.arrays import unit_length
from cbir_index.extractors import built_in, regions, words
from cbir_index.extractors.models import model
from cbir_index.search.regions import Regions
from cbir_index.search.stages import regions as stages
from tools.samples.media import write_video

COLORS = {"grass": (0, 160, 0), "sky": (0, 0, 255), "clock": (255, 0, 0), "kite": (255, 255, 0)}
NAMES = [*COLORS, "giraffe", "photo", "phrase", "article"]
AXES = dict(
    zip(NAMES, np.linalg.qr(np.random.default_rng(0).normal(size=(768, 8)))[0].T, strict=True)
)
CLOCK, KITE = (120, 20, 40, 40), (20, 120, 40, 40)


class PatchTower:
    runs = 0

    def __init__(self, name):
        self.name, self.fingerprint = name, f"{name}-toy"
        self.grid = 14 if name.endswith("best") else 9

    def features(self, image):
        """The whole picture's vector knows only the commonest color."""
        PatchTower.runs += 1
        small = cv2.resize(image, (self.grid,) * 2, interpolation=cv2.INTER_AREA)
        gaps = abs(small[:, :, None] - np.array([*COLORS.values()])).sum(axis=3)
        things, noise = np.array([AXES[x] for x in COLORS]), np.random.default_rng(image[0, 0])
        patches = 0.7 * things[gaps.argmin(axis=2)] + noise.normal(0, 0.026, (*gaps.shape[:2], 768))
        gist = 0.2 * things[np.bincount(gaps.argmin(axis=2).ravel()).argmax()]
        vector = unit_length(AXES["photo"] + gist + noise.normal(0, 0.015, 768))
        return vector.astype("f4"), patches.astype("f4")


def phrase_vector(phrase):
    named = unit_length(sum(AXES[each] for each in phrase.split() if each in AXES))
    article = 0.5 * phrase.startswith("a ") * AXES["article"]
    return unit_length(AXES["phrase"] + 0.45 * named + article).astype("f4")


@pytest.fixture
def toy(monkeypatch):
    monkeypatch.setattr(model, "load_model", lambda name, *_: PatchTower(name))
    monkeypatch.setattr(regions, "_projection", lambda _: np.eye(769, 768, dtype="f4"))
    monkeypatch.setattr(words, "_phrase_vector", phrase_vector)
    monkeypatch.setattr(words, "_categories", lambda: AXES["giraffe"][None])
    monkeypatch.setattr(words, "_usual_phrase", lambda: 0.9 * AXES["phrase"])
    monkeypatch.setattr(words, "_wording_axes", lambda: np.array([AXES["phrase"], AXES["article"]]))


def paint(path, ground="grass", size=(180, 180), **things):
    picture = Image.new("RGB", size, COLORS[ground])
    for name, (x, y, width, height) in things.items():
        picture.paste(COLORS[name], (x, y, x + width, y + height))
    path.parent.mkdir(exist_ok=True)
    picture.putpixel((0, 0), (len([*path.parent.parent.glob("*/*.png")]), *COLORS[ground][1:]))
    picture.save(path)
    return path


@pytest.fixture
def folder(toy, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for number in range(12):
        paint(folder / f"0/{number}.png", ["grass", "sky"][number % 2])
    paint(folder / "1/a.png", clock=CLOCK)
    paint(folder / "1/b.png", "sky", clock=KITE)
    paint(folder / "2/c.png", clock=CLOCK, kite=KITE)
    paint(folder / "2/d.png", kite=CLOCK)
    return folder


@pytest.fixture
def photos(empty, folder):
    empty.index(folder, words="fast")
    return empty


def likely(collection, text, **options):
    hits = collection.search(text=text, only_likely=True, **options).hits
    return {Path(hit.path).stem: hit.box for hit in hits}


def lies_on(box, thing):
    """Whether its centre is on the thing, and it is at most twice as wide and high."""
    centre = np.add(box[:2], np.divide(box[2:], 2)) - thing[:2]
    return bool((centre > 0).all() and (centre < thing[2:]).all()) and all(
        side / 2 <= own <= 2 * side for own, side in zip(box[2:], thing[2:], strict=True)
    )


@pytest.mark.parametrize("size", ["fast", "best"])
def test_a_small_thing_is_found_and_boxed_in_one_run_of_the_model(empty, folder, size):
    before = PatchTower.runs
    empty.index(folder, words=size)
    assert PatchTower.runs - before == 16
    found = likely(empty, "clock")
    assert found.keys() == {"a", "b", "c"}
    assert lies_on(found["a"], CLOCK) and lies_on(found["b"], KITE)
    stored = Path(empty.path).glob("vectors/*regions-*")
    assert 16 * 7938 < sum(each.stat().st_size for each in stored) < 16 * 8000


def test_likely_depends_on_the_picture_alone(photos, folder, tmp_path):
    everywhere = likely(photos, "clock")
    assert likely(photos, "a clock") == everywhere
    assert likely(photos, "clock", under=folder / "2") == {"c": everywhere["c"]}
    assert likely(photos, "clock", under=folder / "0") == likely(photos, "giraffe") == {}
    with Collection(tmp_path / "only clocks") as narrow:
        narrow.index(folder / "1", words="fast")
        assert likely(narrow, "clock") == {name: everywhere[name] for name in "ab"}
        assert likely(narrow, "kite") == {}


def test_a_broad_category_needs_less_evidence(photos, monkeypatch):
    vague = unit_length(AXES["phrase"] + 0.45 * unit_length(0.6 * AXES["clock"] + AXES["giraffe"]))
    monkeypatch.setattr(words, "_phrase_vector", lambda _: vague.astype("f4"))
    assert likely(photos, "timepieces").keys() == {"a", "b", "c"}
    monkeypatch.setattr(words, "_categories", lambda: AXES["kite"][None])
    assert likely(photos, "timepieces") == {}


def test_each_part_of_a_query_counts_and_is_explained(photos):
    assert likely(photos, "clock", not_text="kite").keys() == {"a", "b"}
    assert likely(photos, ["clock", "kite"]).keys() == {"c"}
    result = photos.search(text="clock kite", not_text="sky")
    parts = {each.text: each for each in photos.explain(result.search_id, 1).parts}
    assert [*parts] == ["clock kite", "sky", "clock", "kite"]
    assert lies_on(parts["clock"].box, CLOCK) and lies_on(parts["kite"].box, KITE)
    assert (parts["sky"].avoided, parts["sky"].likely, parts["kite"].likely) == (True, False, True)
    assert parts["sky"].avoided is True and parts["clock kite"].avoided is False  # for JSON
    assert photos.recorded_search(result.search_id).hits[0].box == result.hits[0].box


def test_a_box_finds_its_thing_inside_other_pictures(photos, folder):
    result = photos.search(folder / "2/c.png", 2, box=CLOCK)
    found = {Path(hit.path).stem: hit.box for hit in result}
    assert result.method == "words" and lies_on(found["a"], CLOCK) and lies_on(found["b"], KITE)
    [part] = photos.explain(result.search_id, 1).parts
    assert (part.text, part.box) == (None, result.hits[0].box)
    photos.reject(result.search_id, 1)
    assert photos.search(refine=result.search_id).hits[0].path == result.hits[1].path
    [hit] = photos.search((folder / "2/c.png").read_bytes(), 1, box=KITE, under=folder / "2").hits
    assert Path(hit.path).stem in "cd"
    assert photos.search(folder / "2/c.png", box=CLOCK, method="learned").hits[0].box is None


@pytest.mark.parametrize("size", [(3000, 180), (180, 3000)])
def test_a_long_picture_is_read_in_parts(photos, folder, size):
    thing = (2000, 100, 50, 50) if size[0] > size[1] else (100, 2000, 50, 50)
    long = paint(folder / "3/long.png", size=size, kite=thing)
    Image.new("RGB", (40, 1)).save(folder / "3/line.png")
    assert photos.index(folder).added == 2
    assert lies_on(likely(photos, "kite")["long"], thing)
    assert {Path(hit.path).stem for hit in photos.search(long, 2, box=thing)} == {"c", "d"}


def test_a_collection_gains_regions_and_is_searched_meanwhile(empty, folder, monkeypatch):
    with monkeypatch.context() as earlier:
        extractor = regions.regions_extractor
        earlier.setattr(
            built_in, "regions_extractor", lambda x: replace(extractor(x), on_demand=True)
        )
        empty.index(folder, words="fast")
        vectors = empty.vectors("words").vectors
        assert len(likely(empty, "sky")) == 7 and likely(empty, "clock") == {}
        assert empty.search(folder / "1/a.png", box=CLOCK).method == "learned"
    away = shutil.move(folder / "2", folder / ".away")
    with Collection(empty.path) as later:
        later.index(folder / "1")
        assert likely(later, "clock").keys() == {"a", "b"} and len(likely(later, "grass")) == 9
        assert "2 of 16 images are searched only as a whole" in later.search(text="sky").notices[0]
        shutil.move(away, folder / "2")
        later.index(folder)
        assert len(likely(later, "clock")) == 3 and later.search(text="sky").notices == []
        assert (later.vectors("words").vectors == vectors).all()


def test_regions_reach_beyond_the_nearest_whole_pictures(photos, monkeypatch):
    exact = likely(photos, "clock", exhaustive=True)
    monkeypatch.setattr("cbir_index.search.similarity.GRAPH_NODES", 1)
    monkeypatch.setattr("cbir_index.search.similarity._SPARE", 0)
    monkeypatch.setattr(stages, "_ADDED", 1)
    assert likely(photos, "clock", k=3) == likely(photos, "clock", k=3, exhaustive=True) == exact


def test_a_video_is_found_by_the_frame_with_the_thing(photos, folder):
    scenes = [Image.open(folder / each) for each in ("0/0.png", "1/b.png", "2/d.png")]
    write_video(folder / "clip.mp4", [each for each in scenes for _ in range(20)])
    photos.index(folder)
    for text, thing, start in ("clock", KITE, 4), ("kite", CLOCK, 8):
        [hit] = photos.search(text=text, under=folder / "clip.mp4").hits
        assert hit.likely and lies_on(hit.box, thing) and start <= hit.at < start + 4


def test_looked_up_cosines_are_those_of_the_unpacked_bits(photos):
    snapshot, rows = photos._store.snapshot(), np.arange(16)
    found = Regions(snapshot, rows, np.zeros((16, 768), "f4"))
    for direction in unit_length(np.random.default_rng(1).normal(size=(5, 768))):
        expected = regions.region_vectors(found.codes) @ direction
        assert found.match(direction).regions == pytest.approx(expected, abs=1e-5)


def test_a_notebook_draws_the_box(photos):
    def is_yellow(hit):
        jpeg = base64.b64decode(re.search(r'base64,([^"]+)', hit._repr_html_())[1])
        red, green, _ = np.moveaxis(
            np.asarray(Image.open(io.BytesIO(jpeg)).resize((180, 180))), 2, 0
        )
        return (red > 150) & (green > 150)

    [hit] = [each for each in photos.search(text="clock") if each.path.endswith("a.png")]
    down, across = np.nonzero(is_yellow(hit))
    drawn = across.min(), down.min(), np.ptp(across), np.ptp(down)
    assert drawn == pytest.approx(hit.box, abs=5) and not is_yellow(replace(hit, box=None)).any()


def test_the_real_model_tells_where_a_thing_is(empty, tmp_path):
    places = {"left": (20, 150, 70, 70), "right": (160, 20, 70, 70)}
    for name, (x, y, side, _) in places.items():
        pixels = np.full((256, 256, 3), (150, 190, 230), np.uint8)
        cv2.circle(pixels, (x + side // 2, y + side // 2), side // 2, (220, 20, 20), -1)
        Image.fromarray(pixels).save(tmp_path / f"{name}.png")
    empty.index(tmp_path, words="fast")
    for hit in empty.search(text="a red ball", method="words"):
        assert lies_on(hit.box, places[Path(hit.path).stem])
