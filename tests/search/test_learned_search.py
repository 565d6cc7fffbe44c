import os

import pytest

from cbir_index import Collection
from cbir_index.errors import CbirError, UsageError
from cbir_index.extractors import histograms
from cbir_index.extractors.models.model import Model
from tools.samples.drawing import draw


@pytest.fixture
def embedded(monkeypatch):
    """The images that any model has been run on."""
    seen, run = [], Model._run
    monkeypatch.setattr(
        Model, "_run", lambda self, image, outputs: seen.append(image) or run(self, image, outputs)
    )
    return seen


def test_adding_a_model_describes_only_what_is_missing(indexed, library, embedded, monkeypatch):
    query = draw("city", 50)
    with pytest.raises(CbirError, match="--model fast"):
        indexed.search(query, method="learned")
    before = indexed.search(query)
    indexed.reject(before.search_id, 1)
    images = indexed.sql("from images order by path")

    with monkeypatch.context() as patch:
        patch.delattr(histograms, "classic_features")
        assert indexed.index(library / "beach", model="fast").unchanged == 10
    assert len(embedded) == 60 and indexed.sql("from images order by path") == images
    after = indexed.search(query, 9)
    assert after.method == "learned" and all("/city/" in hit.path for hit in after.hits)
    assert before.hits[0].path not in [hit.path for hit in after.hits]

    embedded.clear()
    draw("city", 51).save(library / "new.jpg")
    indexed.index(library)
    assert len(embedded) == 1 and indexed.info().model == "fast"


def test_changing_the_model_and_back(indexed, library, embedded):
    indexed.index(library, model="fast")
    first = indexed.search(library / "forest/forest-1.jpg", record=False)
    indexed.index(library, model="best")
    assert indexed.search(draw("forest", 50)).hits[0].path.count("forest") == 2
    indexed.index(library, model="none")
    assert indexed.info().default_method == "classic"
    embedded.clear()
    indexed.index(library, model="fast")
    again = indexed.search(library / "forest/forest-1.jpg", record=False)
    assert embedded == [] and [hit.path for hit in again.hits] == [hit.path for hit in first.hits]


def test_images_that_the_model_cannot_reach_do_not_spoil_the_others(indexed, library, tmp_path):
    (library / "city").rename(tmp_path / "away")
    assert "10 images still wait" in indexed.index(library / "beach", model="fast").notices[0]
    result = indexed.search(draw("forest", 50), 60)
    assert result.method == "learned" and "10 of 60 images are left out" in result.notices[0]
    only = Collection(tmp_path / "only")
    only.index(library, model="fast")
    assert len(result.hits) == 50 and {hit.path for hit in result.hits[:10]} == {
        hit.path for hit in only.search(draw("forest", 50), 10).hits
    }
    assert "/city/" in indexed.search(draw("city", 50), method="classic").hits[0].path
    (tmp_path / "away").rename(library / "city")
    indexed.index(library)
    result = indexed.search(draw("city", 50))
    assert (result.method, result.notices) == ("learned", []) and "/city/" in result.hits[0].path


def test_no_run_asks_for_each_file_of_an_absent_drive(indexed, library, tmp_path, monkeypatch):
    (library / "city").rename(tmp_path / "away")
    indexed.index(library / "beach", model="fast")
    asked, exists = [], os.path.exists
    monkeypatch.setattr(os.path, "exists", lambda path: asked.append(str(path)) or exists(path))
    assert "10 images still wait" in indexed.index(library / "beach").notices[0]
    assert [each for each in asked if "city-" in each] == []


def test_a_model_on_a_few_images(empty, library):
    empty.index(library / "city/city-1.jpg", library / "beach/beach-1.jpg", model="fast")
    assert "beach" in empty.search(draw("beach", 50), method="learned").hits[0].path


def test_an_unknown_model_changes_nothing(indexed, library):
    with pytest.raises(UsageError, match="unknown model"):
        indexed.index(library, model="fastest")
    assert indexed.info().model is None


def test_fast_on_real_photos(real_data, empty):
    empty.index(real_data / "caltech25", model="fast")
    assert empty.evaluate(k=20)[0].value >= 0.83
