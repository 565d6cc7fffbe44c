from pathlib import Path

import numpy as np
import pytest

from cbir_index.errors import CbirError
from cbir_index.evaluation import scoring
from cbir_index.evaluation.metrics import average_precision
from cbir_index.workers import pools
from tools.samples.drawing import draw

CLEAN = """query,image,relevance
city/city-1.jpg,city/city-2.jpg,1
city/city-1.jpg,beach/beach-1.jpg,2
city/city-1.jpg,city/city-3.jpg,0
../outside.png,forest/forest-1.jpg,1
"""


def values(measurements):
    return {each.metric: each.value for each in measurements}


@pytest.fixture
def scored(indexed, library):
    draw("forest", 50).save(library.parent / "outside.png")

    def evaluate(contents):
        (library / "qrels.csv").write_bytes(
            contents if isinstance(contents, bytes) else contents.encode()
        )
        return values(indexed.evaluate(k=10, qrels=library / "qrels.csv"))

    return evaluate


def test_average_precision_by_hand():
    assert average_precision(np.array([1, 0, 1, 0]), np.ones(3), k=100) == pytest.approx(
        (1 + 2 / 3) / 3
    )


@pytest.mark.parametrize("method", ["paper", "shape", "classic"])
def test_it_measures_what_search_returns(indexed, library, method):
    queries = sorted(library.glob("*/*"))
    results = indexed.search_many(queries, 12, method=method, record=False)
    right = sum(
        Path(hit.path).parent == query.parent
        for query, each in zip(queries, results, strict=True)
        for hit in each.hits
    )
    measured = values(indexed.evaluate(method, 12))
    assert (measured["precision@12"], measured["recall@12"]) == pytest.approx(
        (right / 60 / 12, right / 60 / 9)
    )
    assert indexed.sql("from searches") == []


def test_a_misspelled_keyword_is_refused(indexed):
    with pytest.raises(TypeError, match="per_querry"):
        indexed.evaluate(per_querry=True)


def test_worker_processes_measure_the_same(indexed, monkeypatch):
    alone = indexed.evaluate("shape")
    for module in (scoring, pools):
        monkeypatch.setattr(module, "PROCESSES_FROM", 1)
    assert indexed.evaluate("shape") == alone


def test_feedback_counts_only_on_request(indexed):
    before = indexed.evaluate("paper", 5)
    indexed.select(indexed.search(draw("city", 50), 40, method="paper").search_id, 30, 35, 40)
    assert indexed.evaluate("paper", 5) == before != indexed.evaluate("paper", 5, feedback=True)


def test_qrels(scored):
    measured = scored(CLEAN)
    assert (measured["precision@10"], measured["recall@10"]) == (0.1, 0.75)


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace(",", ";").replace("\n", "\r\n;;\r\n\r\n"),
        "sep=;\nMy judgments\n" + CLEAN.replace(",", ";").replace(";1\n", ";1,0\n"),
        CLEAN.replace(",", "\t").replace("query", " Query "),
        CLEAN.replace(",", ", ").replace("/", "\\").replace("\n", "\r"),
        "".join(
            ",".join(f'"{cell}"' for cell in ["x", *line.split(",")[::-1]]) + "\n"
            for line in CLEAN.splitlines()
        ),
    ],
)
def test_qrels_as_spreadsheets_save_them(scored, saved):
    assert scored(saved) == scored(CLEAN)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (CLEAN + "city/city-1.jpg,nope.jpg,1", "line 6.*not indexed"),
        (CLEAN + "nope.jpg,city/city-1.jpg,1", "line 6.*no image"),
        (CLEAN + "city/city-1.jpg,city/city-4.jpg,high", "line 6.*not a number"),
        (CLEAN + "city/city-1.jpg,city/city-4.jpg", "line 6.*relevance is missing"),
        (CLEAN + "city/city-1.jpg,city/city-2.jpg,0", "line 6.*otherwise"),
        (CLEAN.partition("\n")[2], "no header"),
        (CLEAN.encode("utf-16"), "UTF-8"),
    ],
)
def test_bad_qrels_name_the_cause(scored, contents, message):
    with pytest.raises(CbirError, match=message):
        scored(contents)


def test_one_folder_is_no_ground_truth(empty, library):
    empty.index(library / "city")
    with pytest.raises(CbirError, match="`qrels=`"):
        empty.evaluate()
