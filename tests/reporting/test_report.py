import re
from pathlib import Path

import pytest

from tools.samples.drawing import SCENES, draw


def test_the_tables(indexed, library):
    query = library / "city/city-1.jpg"
    first, second, _ = (
        indexed.search(query, 2, method=each) for each in ("color", "color", "paper")
    )
    indexed.select(first.search_id, 2)
    indexed.reject(second.search_id, 1)
    report = indexed.report()
    assert report.totals == [
        {"searches": 3, "without_click": 2, "impressions": 6, "selected": 1, "rejected": 1}
    ]
    assert [(row["rank"], row["click_through"]) for row in report.by_rank] == [(1, 0), (2, 1 / 3)]
    assert [(row["method"], row["click_through"]) for row in report.by_method] == [
        ("color", 0.25),
        ("paper", 0),
    ]
    assert [(row["query"], row["searches"]) for row in report.without_click] == [(str(query), 2)]
    assert [row["path"] for row in report.most_selected + report.most_ignored] == [
        hit.path for hit in first.hits[::-1]
    ]
    assert all(0 < row["median_ms"] <= row["p95_ms"] <= row["max_ms"] for row in report.latency)


@pytest.mark.parametrize("method", ["classic", "paper"])
def test_the_replay_sees_only_earlier_feedback(indexed, method):
    queries = [draw(scene, 50) for scene in SCENES]
    results = indexed.search_many(queries, 8, method=method)
    for result in results:
        indexed.select(result.search_id, 8)
    [row] = indexed.report().replay
    assert (row["searches"], row["without_feedback"], row["with_feedback"]) == (6, 1 / 8, 1 / 8)

    def repeat():
        for query, result in [*zip(queries, results, strict=True)] * 2:
            indexed.select(indexed.search(query, 8, method=method).search_id, result.hits[7].path)
        return indexed.report().replay

    [row] = repeat()
    assert (row["searches"], row["queries"], row["verdict"]) == (18, 6, "too few searches to tell")
    # Six more queries, which differ from those in one pixel.
    for query in queries:
        query.putpixel((0, 0), (1, 2, 3))
    [row] = repeat()
    assert row["queries"] == 12
    assert row["without_feedback"] == 1 / 8 and row["verdict"] == "feedback helped"
    assert row["with_feedback"] > 1.5 / 8


def test_every_table_and_the_manuals_queries_count_visits(indexed, library):
    def manual(title):
        text = (Path(__file__).parents[2] / "docs/sql.md").read_text()
        return indexed.sql(re.search(rf"{title}.*?```sql(.*?)```", text, re.DOTALL)[1])

    result = indexed.search(library / "city/city-1.jpg")
    for hit in result.hits[4:16]:
        indexed.select(result.search_id, hit.path)
        result = indexed.search(refine=result.search_id, k=60)
    indexed.search(refine=indexed.search(library / "beach/beach-1.jpg").search_id)
    report = indexed.report()
    tables = report.totals, report.by_method, report.latency, report.without_click, report.replay
    assert [row["searches"] for [row] in tables] == [2, 2, 2, 1, 1]
    assert "10 different queries" in report.verdict
    by_rank = [{"rank": x["rank"], "click_through": x["click_through"]} for x in report.by_rank]
    assert manual("Click-through by rank")[:20] == by_rank and by_rank[4]["click_through"] == 1 / 2
    assert manual("The mean reciprocal") == [{"method": "classic", "searches": 2, "mrr": 1 / 10}]
    [unclicked], [latency] = manual("Queries that never"), manual("Use and latency")
    assert unclicked.items() <= report.without_click[0].items()
    assert all(latency[name] == report.latency[0][name] for name in ("searches", "p95_ms"))


def test_the_command_in_every_format(indexed, cbir, library, tmp_path):
    assert "Nothing yet" in cbir("report", "--html", tmp_path / "empty.html").out
    (library / "city/city-2.jpg").rename(library / "<script>.jpg")
    indexed.index(library)
    indexed.select(indexed.search(library / "city/city-1.jpg").search_id, library / "<script>.jpg")
    assert cbir("report", "--format", "json").json["totals"][0]["selected"] == 1
    assert "totals,1,searches,1" in cbir("report", "--format", "csv").out
    assert "Click-through by rank" in cbir("report", "--html", tmp_path / "report.html").out
    page = (tmp_path / "report.html").read_text()
    assert page.count("<svg") == 4 and "&lt;script&gt;" in page and "<script" not in page
