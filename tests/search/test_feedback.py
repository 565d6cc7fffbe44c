import shutil
from pathlib import Path

import numpy as np
import pytest

from cbir_index import Collection
from cbir_index.errors import NotFoundError, UsageError
from tools.samples.drawing import draw

QUERY = draw("beach", 50)


def found(result):
    return [hit.path for hit in result.hits]


def rate_of(collection, path):
    rows = collection.sql("select path, selected, retrieved, rate from selection_rates")
    return next(tuple(row.values())[1:] for row in rows if row["path"] == str(path))


def test_equation_6_counts_searches(indexed):
    searches = [
        indexed.search(QUERY, 5, method=each) for each in ("color", "color", "paper", "color")
    ]
    indexed.search(QUERY, 5, method="color", record=False)
    path = searches[0].hits[2].path
    indexed.select(searches[0].search_id, 3, path)
    indexed.select(searches[0].search_id, path)
    indexed.reject(searches[1].search_id, path)
    before_fold = indexed.search(QUERY, 5, method="color", record=False)
    assert before_fold.hits[2].selection_rate == 0.25
    assert rate_of(indexed, path) == (1, 4, 0.25)
    assert indexed.search(QUERY, 5, method="color", record=False) == before_fold
    assert len(indexed.sql("from judgments")) == 2


@pytest.mark.parametrize("fold", [False, True])
def test_marks_can_be_changed_and_undone(indexed, fold):
    result = indexed.search(QUERY)
    steps = [
        ("select", False, True),
        ("reject", True, True),
        ("reject", False, False),
        ("reject", True, None),
    ]
    for action, undo, expected in steps:
        [judgment] = getattr(indexed, action)(result.search_id, 4, undo=undo)
        assert (judgment.relevant, judgment.path) == (expected, result.hits[3].path)
        assert (
            list(Collection(indexed.path).marks(result.search_id).values())
            == [expected][: expected is not None]
        )
        if fold:
            assert [row["relevant"] for row in indexed.sql("from judgments")] == [expected][
                : expected is not None
            ]
    assert found(indexed.search(QUERY)) == found(result)
    assert indexed.sql("from judgments") == indexed._store.state.rows("SELECT * FROM members") == []


def test_a_wrong_mark_changes_nothing(indexed, library):
    result = indexed.search(QUERY, 3)
    for hits in ([1, 4], [0], [1, library / "city/city-1.jpg"]):
        with pytest.raises(NotFoundError):
            indexed.select(result.search_id, hits)
    for search_id in ("2", "1001", "99999999999999999999999", "x", "-1", "last"):
        with pytest.raises(NotFoundError):
            indexed.select(search_id, 1)
    with pytest.raises(UsageError, match="not recorded"):
        indexed.select(indexed.search(QUERY, record=False).search_id, 1)
    assert indexed.sql("from judgments") == []


def test_paper_sorts_by_rho_stably(indexed):
    plain = indexed.search(QUERY, 30, method="paper")
    indexed.select(plain.search_id, 25, 12)
    indexed.select(indexed.search(QUERY, 1, method="paper").search_id, 1)
    indexed.search(QUERY, 30, method="paper")
    hits = indexed.search(QUERY, 4, method="paper").hits
    assert [hit.path for hit in hits] == [found(plain)[place] for place in (11, 24, 0, 1)]
    assert [hit.selection_rate for hit in hits] == [2 / 3, 1 / 2, 0, 0]
    assert hits == sorted(hits, key=lambda hit: -hit.score)


def test_marks_shape_that_query_and_like_ones_but_no_others(indexed):
    like, unrelated = QUERY.resize((300, 200)), draw("city", 50)
    like_before, unrelated_before = (
        indexed.search(each, 10, record=False) for each in (like, unrelated)
    )
    result = indexed.search(QUERY)
    liked, disliked = result.hits[8].path, result.hits[0].path
    indexed.select(result.search_id, liked)
    indexed.reject(result.search_id, disliked)
    again = found(indexed.search(QUERY))
    assert again[0] == liked and disliked not in again
    like_after = found(indexed.search(like, 60))
    assert like_after.index(liked) < 3 < found(like_before).index(liked)
    assert like_after.index(disliked) > found(like_before).index(disliked) + 3
    assert found(indexed.search(unrelated, 10)) == found(unrelated_before)
    assert found(indexed.search(QUERY, feedback=False)) == found(result)


def test_unclicked_searches_change_nothing(indexed):
    results = [indexed.search(QUERY) for _ in range(5)]
    assert all(found(each) == found(results[0]) for each in results)


@pytest.mark.parametrize("method", ["classic", "color"])
def test_refining_moves_towards_the_selected_and_drops_the_rejected(indexed, library, method):
    mixed = np.vstack([np.asarray(draw("sunset", 50))[:120], np.asarray(draw("forest", 50))[120:]])
    result = indexed.search(mixed, 40, method=method, where="name not like '%-1.jpg'")
    wanted = [path for path in found(result) if "/forest/" in path][:3]
    unwanted = [path for path in found(result) if "/sunset/" in path][:3]
    indexed.select(result.search_id, wanted)
    indexed.reject(result.search_id, unwanted)
    refined = indexed.search(refine=result.search_id, k=9)
    assert refined.method == method and set(found(refined)[:3]) == set(wanted)
    assert sum("/forest/" in path for path in found(refined)) >= (9 if method == "classic" else 4)
    assert len(indexed.search(refine=refined.search_id, k=60).hits) == 60 - 6 - 3
    assert indexed.sql("select refines from searches order by searched_at")[1] == {
        "refines": result.search_id
    }


def test_feedback_follows_content(indexed, library, tmp_path):
    result = indexed.search(QUERY)
    path = Path(result.hits[6].path)
    indexed.select(result.search_id, path)
    moved = path.rename(library / "moved.jpg")
    indexed.index(library)
    indexed.remove(moved)
    indexed.index(moved)
    shutil.rmtree(Path(indexed.path, "vectors"))
    assert indexed.check(repair=True).ok
    assert rate_of(indexed, moved) == (1, 1, 1)
    assert indexed.search(QUERY, record=False).hits[0].path == str(moved)

    copy = shutil.copy(moved, library / "copy.jpg")
    draw("city", 70).save(moved)
    indexed.index(library)
    assert (rate_of(indexed, copy), rate_of(indexed, moved)) == ((1, 1, 1), (0, 0, 0))
    assert len(indexed.sql("from impressions")) == 20


def test_clicks_help_new_queries_on_real_photos(real_data, empty):
    photos = sorted(real_data.glob("caltech25/*/*.jpg"))
    empty.index(real_data / "caltech25")
    for query in photos[::2]:
        result = empty.search(query)
        if right := [hit.rank for hit in result.hits if Path(hit.path).parent == query.parent][:5]:
            empty.select(result.search_id, right)

    def precision(feedback):
        results = zip(
            photos[1::2],
            empty.search_many(photos[1::2], feedback=feedback, record=False),
            strict=True,
        )
        return np.mean(
            [Path(path).parent == query.parent for query, each in results for path in found(each)]
        )

    assert precision(True) > precision(False) + 0.03
