"""Teaching through `Collection`, and findings that follow images and examples."""

import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pytest
from PIL import Image
from toy_scenes import (
    GRASS,
    SAND,
    SKY,
    bands,
    lawn_with,
    place,
    surface,
    teach_scenery,
    teach_things,
)

from cbir_index import Collection
from cbir_index.errors import ImageError, NotFoundError, UsageError
from cbir_index.extractors.learned import ModelChoice
from cbir_index.extractors.models.model import Model
from cbir_index.extractors.region_features import extractor
from cbir_index.ingest import describing
from cbir_index.recognition import method, training
from cbir_index.recognition.options import PaperOptions
from cbir_index.recognition.results import Label
from cbir_index.workers import pools
from tools.samples.media import write_video


def save(pixels, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)
    return path


@pytest.fixture
def album(tmp_path):
    pictures = {
        "open": bands(SKY, SKY, GRASS),
        "low": bands(SKY, GRASS, GRASS),
        "dune": surface(SAND),
        "play": lawn_with(("ball", 60, 60, 30)),
    }
    for name, pixels in pictures.items():
        save(pixels, tmp_path / "album" / f"{name}.png")
    return tmp_path / "album"


@pytest.fixture
def labelled(monkeypatch):
    """The name of each indexed file that is read for its features."""
    seen, original = [], extractor._describe

    def spy(column, model, items):
        seen.extend(Path(item.path).stem for item in items)
        return original(column, model, items)

    monkeypatch.setattr(extractor, "_describe", spy)
    return seen


def having(collection, *wanted, image=None):
    return [Path(hit.path).stem for hit in collection.search(image, has=wanted).hits]


def shares(collection, label):
    query = (
        f"select name, percent from concepts join images using (image_id) where label = '{label}'"
    )
    return {row["name"][:-4]: round(row["percent"]) for row in collection.sql(query)}


def test_examples_outlive_their_files_and_are_not_doubled(empty, tmp_path):
    source = save(bands(SKY, GRASS), tmp_path / "view.png")
    reports = [empty.teach("concept", "sky", [source], box=(0, 0, 240, 90)) for _ in range(2)]
    assert [(each.added, each.unchanged) for each in reports] == [(1, 0), (0, 1)]
    source.unlink()
    reopened = Collection(empty.path)
    assert reopened.labels() == [Label("concept", "sky", 1)]
    assert reopened.recognize(bands(GRASS, SKY), grid=2).grid == [[None, None], ["sky", "sky"]]


def test_the_order_of_teaching_does_not_matter(empty, tmp_path):
    other, pictures = (
        Collection(tmp_path / "other"),
        [lawn_with(("ball", 90, 90, r)) for r in (20, 30, 40)],
    )
    empty.teach("object", "ball", pictures)
    other.teach("object", "ball", pictures[::-1])
    query = lawn_with(("ball", 150, 70, 35))
    assert empty.recognize(query) == other.recognize(query)


def test_a_recognizer_is_fitted_once(empty, monkeypatch):
    teach_scenery(empty)
    first = empty.recognize(bands(SKY, GRASS))
    monkeypatch.setattr(training, "fit_concepts", None)
    assert Collection(empty.path).recognize([bands(SKY, GRASS)]) == [first]


def test_a_folder_teaches_its_labels_with_masks_and_lists_the_rest(empty, tmp_path):
    folder, pixels = tmp_path / "lessons", surface(GRASS)
    save(place(pixels, "crate", 100, 90, 40).astype(np.uint8), folder / "box" / "a.mask.png")
    save(pixels, folder / "box" / "a.bmp")
    save(lawn_with(("ball", 90, 90, 40)), folder / "ball" / "deeper" / "b.png")
    save(pixels, folder / "loose.png")
    save(pixels, folder / "ball" / "gone.mask.png")
    (folder / "ball" / "broken.jpg").write_text("no picture")
    report = empty.teach_folder("object", folder)
    assert empty.labels() == [Label("object", "ball", 1), Label("object", "box", 1)]
    assert {Path(each.path).name for each in report.skipped} == {
        "loose.png",
        "gone.mask.png",
        "broken.jpg",
    }
    # `paper` matches only if the grass was masked out.
    assert empty.recognize(pixels, method="paper").objects[0].probability > 80
    assert empty.teach("object", "box", sorted((folder / "box").iterdir())).unchanged == 1


@pytest.mark.parametrize(
    ("kind", "label", "options"),
    [
        ("mood", "sky", {}),
        ("concept", " ", {}),
        ("concept", "two\nlines", {}),
        ("concept", "sky", {"box": (500, 0, 9, 9)}),
        ("concept", "sky", {"mask": np.zeros((180, 240), bool)}),
        ("concept", "sky", {"mask": np.ones((240, 180), bool)}),
        ("concept", "sky", {"mask": np.ones((180, 240), bool), "box": (0, 0, 9, 9)}),
    ],
)
def test_a_wrong_lesson_creates_nothing(empty, kind, label, options):
    with pytest.raises(UsageError):
        empty.teach(kind, label, surface(SKY), **options)
    assert not Path(empty.path).exists()


def test_one_unreadable_image_stops_the_whole_lesson(empty):
    teach_scenery(empty)
    with pytest.raises(ImageError):
        empty.teach("concept", "sand", [surface(SAND), b"no picture"])
    assert len(empty.labels()) == 2


@pytest.mark.parametrize(
    "options",
    [
        {"grid": 11},
        {"method": "learned"},
        {"method": "best"},
        {"min_probability": 101},
        {"method": "classic", "paper": PaperOptions()},
    ],
)
def test_wrong_options_are_refused(empty, options):
    teach_scenery(empty)
    with pytest.raises(UsageError):
        empty.recognize(surface(SKY), **options)


def test_a_misspelt_keyword_is_refused(empty):
    with pytest.raises(TypeError, match="gird"):
        empty.recognize(surface(SKY), gird=3)


def test_has_filters_and_ranks(empty, album):
    empty.index(album)
    teach_scenery(empty)
    teach_things(empty)
    assert shares(empty, "sky") == {"open": 67, "low": 33}
    assert having(empty, "sky") == ["open", "low"]
    assert empty.search(has=["sky", "grass"]).hits[0].score == pytest.approx(100 / 3)
    assert having(empty, "sky:50") == ["open"]
    assert having(empty, "grass:90%", "ball") == ["play"]
    assert having(empty, "sky", image=bands(SKY, GRASS, GRASS, seed=9)) == ["low", "open"]
    [row] = empty.sql("from objects where label = 'ball'")
    assert tuple(row["box"]) == empty.recognize(album / "play.png").objects[0].box
    with pytest.raises(NotFoundError, match="ball, crate, grass, sky"):
        having(empty, "cow:30")
    with pytest.raises(UsageError):
        having(empty, "sky:lots")


def test_a_share_is_of_the_whole_picture_except_under_paper(empty, album):
    empty.index(album)
    empty.teach("concept", "grass", surface(GRASS))
    assert having(empty, "grass:30") == ["play", "low", "open"]
    assert having(empty, "grass:50") == ["play", "low"]
    assert empty.recognize(album / "open.png").concepts == {"grass": pytest.approx(100 / 3)}
    assert empty.recognize(album / "open.png", method="paper").concepts == {"grass": 100}


@pytest.mark.parametrize("label", ["007", "16:9", "it's; drop table examples", "небо"])
def test_labels_stay_text(empty, album, label):
    empty.index(album)
    empty.teach("concept", label, surface(SAND))
    assert having(empty, label) == having(empty, f"{label}:50") == ["dune"]
    assert empty.sql("select label from concepts") == [{"label": label}]


def test_only_what_changed_is_labelled_again(empty, album, labelled):
    teach_scenery(empty)
    empty.index(album)
    assert len(labelled) == 4
    labelled.clear()
    (album / "open.png").rename(album / "moved.png")
    save(surface(SKY), album / "low.png")
    empty.index(album)
    teach_scenery(empty)
    assert labelled == ["low"]
    assert shares(empty, "sky") == {"moved": 67, "low": 100}
    empty.teach("object", "ball", album / "play.png")
    assert having(empty, "ball") == ["play"] and labelled == ["low"]
    empty.remove(album / "low.png")
    assert shares(empty, "sky") == {"moved": 67}


def test_forgetting_updates_the_findings(empty, album):
    empty.index(album)
    teach_scenery(empty)
    assert empty.forget("grass", defer=True).removed == 1
    assert shares(empty, "grass") == {}
    teach_scenery(empty)
    assert shares(empty, "grass")["low"] == 67
    empty.forget("grass")
    assert shares(empty, "sky") == {"open": 67, "low": 33}
    empty.forget("sky")
    assert empty.sql("from concepts") == empty.examples() == []
    for attempt in (lambda: empty.forget("sky"), lambda: empty.recognize(surface(SKY))):
        with pytest.raises(NotFoundError, match="cbir teach"):
            attempt()


def test_deferred_labelling_is_done_once_by_the_next_search(empty, album, labelled):
    empty.index(album)
    teach_scenery(empty, defer=True)
    teach_things(empty, defer=True)
    assert labelled == []
    assert having(empty, "ball") == ["play"]
    assert sorted(labelled) == sorted(path.stem for path in album.iterdir())


def test_interrupted_labelling_resumes(empty, album, labelled):
    def interrupt(step, done, total):
        if step == "Labelling" and done:
            raise KeyboardInterrupt

    empty.index(album)
    with pytest.raises(KeyboardInterrupt):
        Collection(empty.path, progress=interrupt).teach("concept", "sky", surface(SKY))
    labelled.clear()
    empty.index(album)
    assert len(labelled) == 3 and len(shares(empty, "sky")) == 2


def test_findings_of_a_label_forgotten_meanwhile_are_not_saved(empty, album):
    def forget_once(step, done, total):
        if step == "Finding concepts" and not done and len(empty.labels()) == 2:
            empty.forget("grass", defer=True)

    empty.index(album)
    teach_scenery(empty, defer=True)
    Collection(empty.path, progress=forget_once).update_findings()
    assert (shares(empty, "grass"), shares(empty, "sky")) == ({}, {"open": 67, "low": 33})


def test_a_missing_file_is_reported_and_labelled_when_it_is_back(empty, album, tmp_path):
    empty.index(album)
    (album / "open.png").rename(tmp_path / "away.png")
    [notice] = empty.teach("concept", "sky", surface(SKY)).notices
    assert "open.png" in notice and having(empty, "sky") == ["low"]
    (tmp_path / "away.png").rename(album / "open.png")
    assert having(empty, "sky") == ["open", "low"]


def test_worker_processes_find_the_same(empty, album, monkeypatch):
    empty.index(album)
    teach_scenery(empty, defer=True)
    monkeypatch.setattr(pools, "PROCESSES_FROM", 1)
    assert having(empty, "sky") == ["open", "low"]


def test_a_held_catalog_does_not_delay_labelling(empty, album):
    empty.index(album)
    with duckdb.connect(str(Path(empty.path, "catalog.duckdb"))):
        teach_scenery(empty, defer=True)
        assert empty.index(album).notices == []
    assert len(shares(empty, "sky")) == 2


@pytest.mark.parametrize("taught", [False, True])
def test_an_index_run_with_nothing_to_label_loads_no_recognizer(empty, album, taught):
    empty.index(album)
    if taught:
        teach_scenery(empty)
    script = (
        "import sys, cbir_index; cbir_index.Collection(sys.argv[1]).index(sys.argv[2]);"
        "assert not {'duckdb', 'cbir_index.recognition.training', 'cv2'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, empty.path, album], check=True)


def test_the_words_model_comes_before_fast_and_after_any_other():
    fast, best, words = (ModelChoice(name, name) for name in ("fast", "best", "words-fast"))
    for model, with_words, used in (
        (None, None, None),
        (fast, None, fast),
        (None, words, words),
        (fast, words, words),
        (best, words, best),
    ):
        models = {name: each for name, each in (("model", model), ("words", with_words)) if each}
        assert method.default_method(models).model == used


def test_a_model_takes_over_and_sees_each_example_once(empty, album, labelled, monkeypatch):
    empty.index(album)
    teach_scenery(empty)
    teach_things(empty)
    labelled.clear()
    empty.index(album, model="fast")
    assert len(labelled) == 4 and having(empty, "ball") == ["play"]
    assert shares(empty, "sky") == {"open": 67, "low": 33}
    query = album / "play.png"
    assert empty.recognize(query) == empty.recognize(query, method="learned")
    assert empty.recognize(query) != empty.recognize(query, method="classic")

    calls, embed = [], method.RecognitionMethod.run_model
    monkeypatch.setattr(
        method.RecognitionMethod, "run_model", lambda *given: calls.append(1) or embed(*given)
    )
    empty.teach("concept", "sand", surface(SAND), defer=True)
    assert empty.recognize(album / "dune.png").concepts == {"sand": 100}
    assert len(calls) == 2  # the new example, and the query


def region_tables(collection):
    return [name for name in collection._store.manifest().tables if "region" in name]


def test_an_index_run_decodes_each_file_and_runs_its_model_once(empty, album, monkeypatch):
    teach_scenery(empty)
    empty.index(album / "dune.png", model="fast")
    decoded, runs, read, run = [], [], describing.read_items, Model._run
    monkeypatch.setattr(
        describing, "read_items", lambda *a, **k: decoded.append(1) or read(*a, **k)
    )
    monkeypatch.setattr(Model, "_run", lambda *given: runs.append(1) or run(*given))
    assert empty.index(album).added == 3
    assert having(empty, "sky") == ["open", "low"] and len(decoded) == len(runs) == 3


def test_features_go_with_their_model_and_with_the_last_label(empty, album):
    empty.index(album)
    assert region_tables(empty) == []
    teach_scenery(empty)
    [classic] = region_tables(empty)
    empty.index(album, model="fast")
    [learned] = region_tables(empty)
    empty.recognize(album / "open.png", method="classic")
    empty.index(album)
    assert learned != classic and {*region_tables(empty)} == {classic, learned}
    empty.forget("sky")
    assert learned in region_tables(empty)
    empty.forget("grass")
    assert region_tables(empty) == []


def test_another_model_is_fitted_against_the_collections_pictures(empty, album, labelled):
    empty.index(album)
    teach_scenery(empty, defer=True)
    for _ in range(2):
        shown = Collection(empty.path).recognize(album / "open.png", model="fast").concepts
        assert shown == pytest.approx({"sky": 200 / 3, "grass": 100 / 3}) and len(labelled) == 4


def test_labels_work_while_another_run_holds_the_index(empty, album):
    empty.index(album)
    with Collection(empty.path)._store.writer_lock():
        teach_scenery(empty)
        assert having(empty, "sky") == ["open", "low"] and len(shares(empty, "sky")) == 2


def test_a_video_has_the_findings_of_its_middle_frame(empty, tmp_path):
    shots = bands(SAND, GRASS), bands(SKY, SAND), bands(GRASS, SAND)
    write_video(tmp_path / "clip.mp4", [Image.fromarray(each) for each in shots for _ in range(10)])
    empty.index(tmp_path / "clip.mp4")
    empty.teach("concept", "sky", tmp_path / "clip.mp4", box=(0, 0, 240, 90))
    assert shares(empty, "sky") == {"clip": 50}
