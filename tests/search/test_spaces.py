"""Any metric, several rows an image, typed words, fusion, and the cut to k."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from cbir_index import Collection, Extractor, Fusion, Method, Ranking, Space, nearest, with_copies
from cbir_index.errors import CbirError, UsageError
from cbir_index.search import batch, similarity

COUNT, WIDTH, HEIGHT = 100, 40, 20
COLORS = {"red": (255, 0, 0), "blue": (0, 0, 255)}
BRUTE_FORCE = {
    "cosine": lambda one, many: many @ one / np.linalg.norm(many, axis=1) / np.linalg.norm(one),
    "dot": lambda one, many: many @ one,
    "l2": lambda one, many: -np.sqrt(((many - one) ** 2).sum(axis=1)),
    "l1": lambda one, many: -abs(many - one).sum(axis=1),
    "chi2": lambda one, many: -((many - one) ** 2 / (many + one)).sum(axis=1),
    "hamming": lambda one, many: (
        -np.unpackbits(many.astype("u1") ^ one.astype("u1"), 1).sum(1, int)
    ),
}


def corners(items):
    return {"hsv": np.array([np.r_[item.pixels[0, 0], item.pixels[-1, -1]] for item in items])}


def halves(items):
    """The left and the right half, but no black one."""
    rows = [
        (place, (side / 2, 0, 0.5, 1), 7.0 + side, item.pixels[0, -side])
        for place, item in enumerate(items)
        for side in (0, 1)
        if item.pixels[0, -side].any()
    ]
    names = "item", "box", "at", "half"
    return {name: np.array([each[at] for each in rows]) for at, name in enumerate(names)}


def only_wide(search, ranking):
    entries = search.snapshot.entries(ranking.rows)
    return ranking.take(entries["width"] > entries["height"])


def rarely(search, ranking):
    """It makes a new ranking, which says nothing of further candidates."""
    kept = search.snapshot.entries(ranking.rows)["image_id"] % 10 == 0
    return Ranking(ranking.rows[kept], ranking.scores[kept])


def worst_first(search, ranking):
    return ranking.scored(-ranking.scores)


PLAIN = [nearest, with_copies]
ADDED = {
    "extractors": [
        Extractor("hsv", 1, ("hsv",), corners),
        Extractor("halves", 1, ("half",), halves),
    ],
    "spaces": [
        *(Space(metric, ("hsv",), metric=metric) for metric in BRUTE_FORCE),
        Space("hsv", ("hsv",)),
        Space("halves", ("half",), metric="l2", encode_text=COLORS.get),
    ],
    "methods": [
        *(Method(name, name, PLAIN) for name in (*BRUTE_FORCE, "hsv", "halves")),
        Method("wide", "l2", [*PLAIN, only_wide]),
        Method("rare", "l2", [*PLAIN, rarely]),
        Method("worst", "l2", [*PLAIN, worst_first]),
        Method("fused", "cosine", [Fusion("cosine", "halves")]),
    ],
}


def picture(colors, size=(WIDTH, HEIGHT)):
    """Its left half has the first three numbers as its color, and its right the others."""
    return Image.fromarray(np.reshape(colors, (1, 2, 3)).astype("u1")).resize(size, Image.NEAREST)


@pytest.fixture(scope="module")
def colors():
    return np.random.default_rng(0).integers(1, 256, (COUNT + 12, 6)).astype(float)


@pytest.fixture(scope="module")
def photos(tmp_path_factory, colors):
    """The even ones are wide."""
    folder = tmp_path_factory.mktemp("halves")
    for number in range(COUNT):
        (place := folder / "rgb"[colors[number].argmax() % 3]).mkdir(exist_ok=True)
        size = WIDTH, 3 * HEIGHT if number % 2 else HEIGHT
        picture(colors[number], size).save(place / f"{number}.png")
    with Collection(folder / ".cbir", **ADDED) as collection:
        collection.index(folder)
        yield collection


@pytest.fixture(autouse=True)
def few_candidates(monkeypatch):
    """As in a large collection, the first candidates are a small part of all."""
    monkeypatch.setattr(similarity, "GRAPH_NODES", 4)
    monkeypatch.setattr(similarity, "_SPARE", 2)


def numbers(result):
    return [int(Path(hit.path).stem) for hit in result]


@pytest.mark.parametrize("metric", BRUTE_FORCE)
def test_each_metric_ranks_as_brute_force_does(photos, colors, metric, monkeypatch):
    monkeypatch.setattr(batch, "_SCANNED_TOGETHER_FROM", 2)
    queries = colors[COUNT:]
    together = photos.search_many(map(picture, queries), 10, method=metric, record=False)
    for query, in_batch in zip(queries, together, strict=True):
        exact = BRUTE_FORCE[metric](query, colors[:COUNT])
        alone = photos.search(picture(query), 10, method=metric, record=False)
        exhaustive = photos.search(picture(query), 10, method=metric, exhaustive=True, record=False)
        by_vector = photos.search(vector=query, k=10, method=metric, record=False)
        for result in (alone, exhaustive, by_vector, in_batch):
            assert [hit.score for hit in result] == pytest.approx(np.sort(exact)[:-11:-1], 1e-5)
            assert [hit.score for hit in result] == pytest.approx(exact[numbers(result)], 1e-5)
            assert (result.hits[0].similarity is None) == (metric != "cosine")


def test_a_space_may_be_named_like_its_column(photos, colors):
    query = picture(colors[-1])
    assert photos.search(query, method="hsv").hits == photos.search(query, method="cosine").hits
    ours, theirs = (photos.evaluate(each) for each in ("hsv", "cosine"))
    assert [each.value for each in ours] == [each.value for each in theirs]


@pytest.mark.parametrize("exhaustive", [False, True])
@pytest.mark.parametrize("indexed_query", [False, True])
def test_an_image_scores_as_its_best_row(photos, colors, exhaustive, indexed_query):
    query = colors[0 if indexed_query else -1]
    source = next(Path(photos.path).parent.glob("*/0.png")) if indexed_query else picture(query)
    result = photos.search(source, 30, method="halves", exhaustive=exhaustive)
    gaps = colors[:COUNT].reshape(-1, 2, 1, 3) - query.reshape(2, 3)
    distances = np.linalg.norm(gaps, axis=3).min(axis=2)
    assert numbers(result) == np.argsort(distances.min(axis=1))[indexed_query:][:30].tolist()
    for number, hit in zip(numbers(result), result, strict=True):
        side = distances[number].argmin()
        assert hit.score == pytest.approx(-distances[number, side], 1e-5)
        assert (hit.box, hit.at) == ((side * WIDTH // 2, 0, WIDTH // 2, hit.height), 7 + side)
    assert photos.search(refine=result.search_id, k=30).hits == result.hits
    logged = photos.recorded_search(result.search_id).hits
    assert [(x.path, x.box, x.at) for x in logged] == [(x.path, x.box, x.at) for x in result]


def test_an_image_without_rows_is_no_hit_and_finds_none(tmp_path):
    picture([0] * 6).save(black := tmp_path / "0.png")
    picture([0, 0, 0, 9, 9, 9]).save(tmp_path / "1.png")
    shutil.copy(tmp_path / "1.png", tmp_path / "2.png")
    (photos := Collection(tmp_path / ".cbir", **ADDED)).index(tmp_path)
    assert sorted(numbers(photos.search(text="red", method="halves"))) == [1, 2]
    for query in (black, picture([0] * 6, (8, 8))):
        result = photos.search(query, method="halves")
        assert result.hits == photos.search(refine=result.search_id).hits == []
    assert sorted(numbers(photos.search(black, method="fused"))) == [1, 2]


@pytest.mark.parametrize("projection", [{}, {"project": None}])
def test_a_space_without_any_row_says_so(tmp_path, projection):
    picture([0] * 6).save(tmp_path / "0.png")
    added = ADDED | {"spaces": [Space("halves", ("half",), metric="l2", **projection)]}
    (photos := Collection(tmp_path / ".cbir", **added)).index(tmp_path)
    with pytest.raises(CbirError, match="no image is described"):
        photos.search(picture([9] * 6), method="halves")


def test_words_reach_a_space_through_its_encoder(photos, colors):
    result = photos.search(text="red", method="halves", k=5)
    distances = np.linalg.norm(colors[:COUNT].reshape(-1, 2, 3) - COLORS["red"], axis=2)
    assert (numbers(result), result.notices) == (np.argsort(distances.min(1))[:5].tolist(), [])
    assert photos.search(refine=result.search_id, k=5).hits == result.hits
    assert numbers(photos.search(text="red", method="fused", k=5)) == numbers(result)
    for wrong in ({"method": "l2"}, {"not_text": "blue"}, {"only_likely": True}):
        with pytest.raises(UsageError, match="leave out"):
            photos.search(**{"text": "red", "method": "halves"} | wrong)


def test_fusion_sums_reciprocal_ranks(photos, colors):
    fused, *parts = (
        photos.search(picture(colors[-1]), COUNT, method=each)
        for each in ("fused", "cosine", "halves")
    )
    assert len(fused) == COUNT
    by_cosine, by_halves = ({hit.path: hit for hit in part} for part in parts)
    for hit in fused:
        first, second = by_cosine[hit.path], by_halves[hit.path]
        assert hit.score == pytest.approx(1 / (60 + first.rank) + 1 / (60 + second.rank))
        assert (hit.similarity, hit.box, hit.at) == (first.similarity, second.box, second.at)
    alike = photos.search(picture(colors[-1]), method="fused", min_similarity=0.9)
    assert alike and all(hit.similarity >= 0.9 for hit in alike)


def test_the_cut_to_k_comes_last(photos, colors, monkeypatch):
    query = picture(colors[-1])
    everything = photos.search(query, COUNT, method="l2")
    wide = [number for number in numbers(everything) if number % 2 == 0]
    assert numbers(photos.search(query, 20, method="wide")) == wide[:20]
    assert numbers(photos.search(query, 60, method="wide")) == wide
    rare = [hit.path for hit in everything if hit.image_id % 10 == 0]
    for exhaustive in (False, True):
        found = photos.search(query, 8, method="rare", exhaustive=exhaustive)
        assert [hit.path for hit in found] == rare[:8]
    monkeypatch.setattr(similarity, "GRAPH_NODES", 400)
    assert numbers(photos.search(query, 3, method="worst")) == numbers(everything)[:-4:-1]
