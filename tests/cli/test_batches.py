import csv
import io
from pathlib import Path

import pytest

from cbir_index.errors import CbirError
from cbir_index.search import batch, similarity
from cbir_index.workers import pools
from tools.samples.drawing import draw


@pytest.mark.parametrize("processes", [False, True])
def test_a_batch_equals_a_loop_and_a_bad_query_fails_alone(
    indexed, library, monkeypatch, processes
):
    if processes:
        for module in (batch, pools):
            monkeypatch.setattr(module, "PROCESSES_FROM", 1)
    else:
        monkeypatch.setattr(similarity, "GRAPH_NODES", 12)  # so that the scan has to choose
    monkeypatch.setattr(batch, "_SCANNED_TOGETHER_FROM", 2)
    monkeypatch.setattr(batch, "_AT_ONCE", 4)
    monkeypatch.setattr(batch, "_LOGGED_AT_ONCE", 3)
    indexed.select(indexed.search(library / "city/city-1.jpg", 30).search_id, 30)
    (library / "bad.jpg").write_text("no picture")
    good = [
        *sorted(library.glob("city/*")),
        draw("beach", 50),
        [draw("city", 50), draw("forest", 50)],
    ]
    options = {"k": 5, "where": "name not like '%-2.jpg'"}
    expected = [indexed.search(each, record=False, **options) for each in good]
    bad, gone, *results = indexed.search_many([library / "bad.jpg", "gone.jpg", *good], **options)

    assert (bad.query, bad.hits, bad.search_id) == (str(library / "bad.jpg"), [], None)
    assert "bad.jpg" in bad.error and "no such file" in gone.error
    for ours, theirs in zip(results, expected, strict=True):
        assert (ours.query, ours.error) == (theirs.query, None)
        assert [(x.path, x.score) for x in ours.hits] == [(x.path, x.score) for x in theirs.hits]
    logged = indexed.sql_table("select search_id, query from searches order by 1 offset 1")[1]
    assert logged == [(each.search_id, each.query) for each in results]
    assert indexed.select(results[3].search_id, 2)[0].path == results[3].hits[1].path


def test_wrong_options_fail_the_whole_batch(indexed, library):
    for options in ({"k": 0}, {"where": "nope"}, {"method": "learned"}, {"refine": "last"}):
        with pytest.raises(CbirError):
            indexed.search_many([library / "city"], **options)
    assert indexed.search_many([]) == []


def test_vectors_as_queries(indexed):
    found = indexed.vectors()
    *results, wrong = indexed.search_many([*found.vectors[:3], found.vectors[0][1:]], 1)
    assert [each.hits[0].path for each in results] == found.paths[:3] and "shape" in wrong.error


def test_the_command(indexed, cbir, library, tmp_path):
    (library / "city/empty.jpg").touch()
    each = "search", library / "city", library / "beach/beach-1.jpg", "--each", "-k", 3
    printed = cbir(*each, "--format", "json", "--html", tmp_path / "each.html")
    assert [bool(result["error"]) for result in printed.json] == [False] * 10 + [True, False]
    assert "empty.jpg" in printed.err
    assert (tmp_path / "each.html").read_text().count("<img") == 11 * 4
    rows = list(csv.DictReader(io.StringIO(cbir(*each, "--format", "csv").out)))
    assert [(row["query"], row["path"]) for row in rows] == [
        (result["query"], hit["path"]) for result in printed.json for hit in result["hits"]
    ]
    assert cbir("search", library / "city/empty.jpg", "--each").status == 1
    assert "--each" in cbir("search", library / "city").err
    together = cbir("search", *library.glob("beach/*-[12].jpg"), "--format", "json")
    assert "2 images are one query" in together.err and len(together.json["hits"]) == 20


def test_results_show_in_a_notebook(indexed, library):
    query = (library / "city/city-1.jpg").rename(library / "<b>.jpg")
    result = indexed.search(query, 4)
    page = result._repr_html_()
    assert page.count("<img") == 4 and "no such file" in page and "&lt;b&gt;.jpg" in page
    assert Path(result.hits[1].path).name in result.hits[1]._repr_html_()
    assert indexed.search_many([library / "beach"], 2)._repr_html_().count("<img") == 30
