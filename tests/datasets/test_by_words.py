"""Evaluation, batches and the names of clusters, in a collection with words."""

import shutil
from pathlib import Path

import pytest

from cbir_index import Collection
from cbir_index.datasets import cluster_names
from cbir_index.errors import CbirError

QRELS = """text,query,image,relevance
a city at night,,city-1.jpg,2
a city at night,,city-2.jpg,1
a forest,,forest-1.jpg,1
a forest,,forest-2.jpg,1
"""


@pytest.fixture(scope="module")
def worded(drawn_library, tmp_path_factory):
    folder = tmp_path_factory.mktemp("worded")
    for scene in ("city", "forest", "beach"):
        for path in drawn_library.glob(f"{scene}/*-[12].jpg"):
            shutil.copy(path, folder)
    with Collection(folder / "words.cbir") as collection:
        collection.index(folder, words="fast")
        yield collection


def test_a_text_column(worded, tmp_path):
    (qrels := tmp_path / "qrels.csv").write_text(QRELS)
    measured = worded.evaluate(k=2, qrels=qrels, save_qrels=tmp_path / "a.qrels", trec=True)
    assert (measured[0].method, measured[0].metric, measured[0].value) == (
        "words",
        "precision@2",
        1,
    )
    assert worded.evaluate(k=2, qrels=tmp_path / "a.qrels") == measured
    first, second = worded.search_many(text=["a city at night", "a forest"])
    assert (first.query, second.query) == ("a city at night", "a forest")
    assert [line.split()[:3] for line in measured.run[:6]] == [
        ["text:a%20city%20at%20night", "Q0", hit.path] for hit in first.hits
    ]
    with pytest.raises(CbirError, match="leave out `method=`"):
        worded.evaluate("classic", qrels=qrels)
    qrels.write_text(QRELS + ",beach-1.jpg,beach-2.jpg,1\n")
    assert worded.evaluate(k=2, qrels=qrels)[0].method == "learned+words"


def test_text_needs_words(indexed, tmp_path):
    (tmp_path / "qrels.csv").write_text(QRELS)
    with pytest.raises(CbirError, match="--words fast"):
        indexed.evaluate(qrels=tmp_path / "qrels.csv")


def test_clusters_are_named(worded, monkeypatch):
    assert {"beach", "city", "forest"} < set(cluster_names.VOCABULARY)
    monkeypatch.setattr(cluster_names, "VOCABULARY", ["beach", "dog", "forest", "city", "cake"])
    members = worded.clusters(3)
    assert [each.name for each in members] == [Path(each.path).name[:-6] for each in members]
