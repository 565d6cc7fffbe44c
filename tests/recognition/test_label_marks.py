"""Marks on the hits of `--has` teach, and stored features spare the files."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from PIL import Image
from toy_scenes import GRASS, SAND, SKY, bands, lawn_with, surface, teach_scenery, teach_things

from cbir_index import Collection
from cbir_index.errors import StorageError
from cbir_index.recognition import training
from cbir_index.store.state.database import Database

SEA = (85, 135, 205)  # close enough to be taken for sky


@pytest.fixture
def taught(empty, tmp_path):
    pictures = {
        "sky": bands(SKY, SKY, GRASS),
        "sea-1": bands(SAND, SEA, SEA, seed=1),
        "sea-2": bands(SAND, SEA, SEA, seed=2),
        "play": lawn_with(("ball", 60, 60, 30)),
    }
    (tmp_path / "album").mkdir()
    for name, pixels in pictures.items():
        Image.fromarray(pixels).save(tmp_path / "album" / f"{name}.png")
    empty.index(tmp_path / "album")
    teach_scenery(empty)
    return empty


def having(collection, *wanted):
    return {Path(hit.path).stem for hit in collection.search(has=wanted).hits}


def in_sql(collection, label):
    query = "select name from concepts join images using (image_id) where label = ?"
    return {row["name"][:-4] for row in collection.sql(query, [label])}


def hit(result, name):
    return next(each for each in result.hits if Path(each.path).stem == name)


def test_a_rejected_hit_leaves_with_its_like_until_the_mark_is_undone(taught):
    result, before = taught.search(has="sky:20"), {"sky", "sea-1", "sea-2"}
    assert in_sql(taught, "sky") == before
    taught.reject(result.search_id, hit(result, "sea-1"))
    assert in_sql(taught, "sky") == having(taught, "sky") == {"sky"}
    assert taught.recognize(hit(result, "sea-2").path).concepts == {}
    assert having(taught, "grass") == {"sky", "play"}
    taught.reject(result.search_id, hit(result, "sea-1"), undo=True)
    assert having(taught, "sky:20") == before


def test_a_selected_hit_stays_whatever_else_is_rejected_and_the_latest_mark_stands(taught):
    first, second = taught.search(has="sky:60"), taught.search(has="sky")
    taught.reject(first.search_id, hit(first, "sea-1"), hit(first, "sea-2"))
    taught.select(first.search_id, hit(first, "sea-2"))
    assert having(taught, "sky:60") >= {"sea-2"} and "sea-1" not in having(taught, "sky")
    taught.reject(second.search_id, hit(second, "sea-2"))
    assert having(taught, "sky") == {"sky"}


def test_a_rejected_object_leaves(taught):
    teach_things(taught)
    result = taught.search(has="ball")
    taught.reject(result.search_id, hit(result, "play"))
    assert having(taught, "ball") == set() and taught.sql("from objects") == []


def test_a_mark_that_does_not_name_one_label_teaches_none(taught):
    like = taught.search(surface(SKY), has="sky")
    taught.reject(like.search_id, hit(like, "sea-1"))
    both = taught.search(has=["sky", "grass"])
    taught.reject(both.search_id, hit(both, "sky"))
    assert having(taught, "grass:10", "sky") == set()
    assert having(taught, "sky") == {"sky", "sea-1", "sea-2"}


def test_a_forgotten_label_starts_without_its_marks(taught):
    result = taught.search(has="sky")
    taught.reject(result.search_id, hit(result, "sky"))
    taught.forget("sky")
    teach_scenery(taught)
    assert "sky" in having(taught, "sky")


def test_new_labels_of_both_kinds_work_while_the_drive_is_away(taught, tmp_path):
    shutil.rmtree(tmp_path / "album")
    assert taught.teach("concept", "sand", surface(SAND)).notices == []
    teach_things(taught)
    assert in_sql(taught, "sand") == having(taught, "sand:30") == {"sea-1", "sea-2"}
    assert having(taught, "ball") == {"play"}


def test_many_lessons_are_fitted_once(taught, monkeypatch):
    fits, fit = [], training.fit_concepts
    monkeypatch.setattr(training, "fit_concepts", lambda given: fits.append(1) or fit(given))
    for seed in range(3):
        taught.teach("concept", "sand", surface(SAND, seed=seed))
    assert fits == []
    assert having(taught, "sand") == in_sql(taught, "sand") == {"sea-1", "sea-2"} and fits == [1]


def test_a_cache_that_cannot_be_written_still_gives_current_findings(taught, monkeypatch):
    taught.teach("concept", "sand", surface(SAND))
    writing = Database.writing

    @contextmanager
    def refusing(database, *topics, **options):
        if "cache" in Path(database.path).name:
            raise StorageError("read-only")
        with writing(database, *topics, **options) as transaction:
            yield transaction

    monkeypatch.setattr(Database, "writing", refusing)
    reopened = Collection(taught.path)
    assert having(reopened, "sand") == in_sql(reopened, "sand") == {"sea-1", "sea-2"}
