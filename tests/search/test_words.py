"""Search by words and sketches, on a toy model."""

import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from toy_words import EACH, draw_toy_photos, toy_phrase, use_toy_model

from cbir_index.errors import CbirError, UsageError
from cbir_index.extractors import words


@pytest.fixture(autouse=True)
def toy_model(monkeypatch):
    use_toy_model(monkeypatch)


@pytest.fixture
def folder(tmp_path):
    return draw_toy_photos(tmp_path / "photos")


@pytest.fixture
def photos(empty, folder):
    empty.index(folder, words="fast")
    return empty


def kinds(hits):
    return [Path(hit.path).parent.name for hit in hits]


def test_likely_hits_come_first_and_can_stand_alone(photos):
    result = photos.search(text="dog")
    assert (result.method, result.query, result.notices) == ("hybrid", "dog", [])
    assert [hit.likely for hit in result.hits] == [True] * 12 + [False] * 8
    assert all(kind.startswith("dog") for kind in kinds(result.hits[:12]))
    assert photos.search(text="dog", only_likely=True).hits == result.hits[:12]
    stored = photos.vectors("words")
    cosine = stored.vectors[list(stored.paths).index(result.hits[0].path)] @ toy_phrase("dog")
    assert result.hits[0].similarity == pytest.approx(cosine, abs=1e-3)


def test_only_likely_is_restored_and_inherited(photos):
    first = photos.search(text="dog", k=30, only_likely=True, min_similarity=0.01)
    restored = photos.recorded_search(first.search_id)
    assert restored.options == {
        "k": 30,
        "method": "hybrid",
        "only_likely": True,
        "min_similarity": 0.01,
    }
    assert [hit.likely for hit in restored.hits] == [True] * 3 * EACH
    assert photos.search(refine=first.search_id, k=30).hits == first.hits


def test_a_search_without_a_likely_hit_says_so(photos):
    result = photos.search(text="giraffe")
    assert len(result.hits) == 20 and not any(hit.likely for hit in result.hits)
    assert result.notices == ['no image is likely to show "giraffe"; these are only the nearest']
    assert photos.search(text="giraffe", only_likely=True).hits == []


def test_words_combine_with_words_pictures_not_and_filters(photos, folder):
    def likely(*images, **query):
        return sorted(kinds(photos.search(list(images), only_likely=True, **query).hits))

    assert likely(text=["dog", "snow"]) == ["dog-snow"] * EACH
    assert likely(text="dog", not_text="snow") == ["dog-beach"] * EACH + ["dog-night"] * EACH
    assert likely(text="dog", not_text=["snow", "night"]) == ["dog-beach"] * EACH
    assert likely(text="snow", under=folder / "cat-snow") == ["cat-snow"] * EACH
    car = folder / "car-beach/0.png"
    assert kinds(photos.search(car, EACH, text="snow").hits) == ["car-snow"] * EACH
    assert str(car) not in [hit.path for hit in photos.search(car, 99, text="beach").hits]
    assert not any("snow" in kind for kind in kinds(photos.search(not_text="snow", k=24).hits))
    batch = photos.search_many([car, folder / "cat-night/0.png"], 1, text="snow")
    assert [kinds(each.hits) for each in batch] == [["car-snow"], ["cat-snow"]]


def test_marks_stand_for_a_phrase_help_a_paraphrase_and_leave_others(photos):
    other = photos.search(text="cat")
    first = photos.search(text="dog")
    good = next(hit for hit in first.hits[11::-1] if "night" in hit.path)
    bad = next(hit for hit in first.hits if "night" not in hit.path)
    photos.select(first.search_id, good)
    photos.reject(first.search_id, bad)

    again = photos.search(text=" Dog! ", k=36).hits
    assert (again[0].path, again[-1].path, again[-1].likely) == (good.path, bad.path, False)
    assert kinds(again[:EACH]) == ["dog-night"] * EACH
    paraphrase = [hit.path for hit in photos.search(text="a puppy").hits]
    assert paraphrase[0] == good.path and bad.path not in paraphrase[:11]
    assert [hit.score for hit in photos.search(text="cat").hits] == [h.score for h in other.hits]
    plain = photos.search(text="dog", feedback=False).hits
    assert [hit.path for hit in plain] == [hit.path for hit in first.hits]


def test_refining_the_log_and_the_replay_need_no_model(photos, monkeypatch):
    first = photos.search(text="Dog", not_text="snow", only_likely=True)
    photos.select(first.search_id, 8)
    photos.reject(first.search_id, 1)
    monkeypatch.delattr(words, "_phrase_vector")
    refined = photos.search(refine=first.search_id)
    assert refined.hits[0].path == first.hits[7].path
    assert first.hits[0].path not in [hit.path for hit in refined.hits]
    assert all(hit.likely for hit in refined.hits)
    photos.select(refined.search_id, 1)
    logged = {"query": "Dog + not:snow", "text": "Dog", "method": "hybrid"}
    assert photos.sql("select query, text, method from searches") == [logged] * 2
    [replayed] = photos.report().replay
    assert (replayed["method"], replayed["better"], replayed["worse"]) == ("hybrid", 1, 0)
    assert photos.explain(first.search_id, 2).hit.path == first.hits[1].path


def test_a_sketch_is_logged_marked_and_refined(photos, tmp_path):
    paper = np.full((100, 100), 255, np.uint8)
    paper[30:70, 48:52] = 0
    Image.fromarray(paper).save(tmp_path / "drawing.png")
    result = photos.search(sketch=tmp_path / "drawing.png", k=13)  # The toy sees white: snow.
    assert [kind.endswith("snow") for kind in kinds(result.hits)] == [True] * 12 + [False]
    assert (result.query, result.hits[0].likely) == (f"sketch:{tmp_path}/drawing.png", None)
    assert kinds(photos.search(sketch=paper, text="cat", k=EACH).hits) == ["cat-snow"] * EACH
    photos.select(result.search_id, 13)
    os.remove(tmp_path / "drawing.png")
    assert photos.search(refine=result.search_id).hits[0].path == result.hits[12].path


def test_words_are_added_later_serve_learned_and_can_be_dropped(empty, folder):
    empty.index(folder)
    dog = {"text": "dog", "method": "words"}
    for query in dog, {"sketch": b""}, dog | {"in_folder": folder}:
        with pytest.raises(CbirError, match=r"run `cbir index .*--words fast`"):
            empty.search(**query)
    os.rename(folder / "dog-snow", folder / ".away")
    empty.index(folder / "cat-snow", words="best")
    result = empty.search(**dog, only_likely=True)
    assert len(result.hits) == 2 * EACH and "4 of 36 images are left out" in result.notices[0]
    os.rename(folder / ".away", folder / "dog-snow")
    empty.index()
    assert len(empty.search(text="dog", only_likely=True).hits) == 3 * EACH
    info = empty.info()
    assert (info.words, info.model, info.default_method) == ("best", None, "learned")
    assert kinds(empty.search(folder / "cat-night/0.png", 3).hits) == ["cat-night"] * 3
    empty.index(words="none")
    assert (empty.info().words, empty.info().default_method) == (None, "classic")


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"text": ""}, "empty"),
        ({"text": "dog", "not_text": " ?! "}, "empty"),
        ({"text": b"dog"}, "as text"),
        ({"text": "caf\udce9"}, "not UTF-8"),
        ({"text": "dog", "method": "classic"}, "leave out `method=`"),
        ({"text": "dog", "refine": "1000"}, "reuses its query"),
        ({"text": "dog", "vector": [1.0]}, "not both"),
        ({"not_text": "dog", "only_likely": True}, "needs words"),
        ({"after": "2020", "only_likely": True}, "needs words"),
    ],
)
def test_bad_queries(photos, query, message):
    with pytest.raises(UsageError, match=message):
        photos.search(**query)


def test_the_shell_tells_words_from_files(empty, folder, cbir, monkeypatch):
    assert "fast, best or none" in cbir("index", folder, "--words", "quick").err
    assert cbir("index", folder, "--words", "fast").status == 0
    monkeypatch.chdir(folder / "car-beach")

    def query(*arguments):
        return cbir("search", *arguments, "--format", "json").json["query"]

    assert query("dog", "in", "snow") == query("dog in snow") == "dog in snow"
    assert query("0.png", "snow", "--not", "cat") == f"{folder}/car-beach/0.png + snow + not:cat"
    os.mkdir("snow")
    assert query("snow") == "snow"
    for mistyped in ("./dog.jpg", "photos/dog.jpg", "../photos/dog"):
        assert "cannot read" in cbir("search", mistyped).err
    assert cbir("search", "").status == 2

    lines = cbir("search", "dog").out.splitlines()
    assert [number for number, line in enumerate(lines) if "less likely" in line] == [13]
    assert cbir("search", "dog", "--format", "csv").out.splitlines()[1].split(",")[-3] == "true"
    assert "no image is likely" in cbir("search", "giraffe").err
