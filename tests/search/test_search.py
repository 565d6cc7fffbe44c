import shutil
from pathlib import Path

import literal
import numpy as np
import pytest
from PIL import Image

from cbir_index import Collection
from cbir_index.errors import ImageError, SqlError, UsageError
from cbir_index.store.index import segment_writing
from tools.samples.drawing import SCENES, draw, draw_library

METHODS = ["paper", "color", "shape", "classic"]


def found(result):
    return [hit.path for hit in result.hits]


def scenes(result):
    return [Path(hit.path).parent.name for hit in result.hits]


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """More images than any shortlist holds, in two segments, with some deleted."""
    folder = tmp_path_factory.mktemp("large")
    pictures = [np.asarray(draw(scene, seed, (180, 120))) for scene in SCENES for seed in range(8)]
    rng = np.random.default_rng(0)
    for number in range(2000):
        (place := folder / ("late" if number >= 1850 else f"part{number % 20}")).mkdir(
            exist_ok=True
        )
        x, y = rng.integers(0, 60, 2)
        crop = pictures[number % 48][y : y + 60, x : x + 90] * rng.uniform(0.7, 1, 3)
        Image.fromarray(crop.astype(np.uint8)).save(place / f"{number}.png")
    collection = Collection(folder / ".cbir")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(segment_writing, "ANN_ROWS", 1000)
        patch.setattr("cbir_index.store.writer._COMMIT_SECONDS", 1e6)  # One run, one segment.
        patch.setattr("cbir_index.store.index.vectors._ROWS_A_LIST", 40)
        collection.index(*folder.glob("part*"))
        collection.index(folder / "late")
        collection.remove(folder / "part3")
    assert collection.info().segments == 2
    assert len(list(folder.glob(".cbir/vectors/*.ann.faiss"))) == 2
    return collection


@pytest.mark.parametrize(
    ("reading", "least"), [("matched", 0.6), ("matched", 0.85), ("aligned", 0.6)]
)
def test_paper_is_section_3_4(indexed, library, reading, least):
    query = draw("mountains", 77)
    images = {str(path): literal.describe(path) for path in library.glob("*/*")}
    expected = literal.paper_order(literal.describe(query), images, lambda _: 0, 30, reading, least)
    hits = indexed.search(query, 30, method="paper", shape=reading, min_shape=least).hits
    assert expected and [hit.path for hit in hits] == [each[0] for each in expected]
    assert [hit.shape_agreement for hit in hits] == [each[1] for each in expected]
    assert [hit.color_distance for hit in hits] == pytest.approx([each[2] for each in expected])


def test_color_and_shape_follow_one_equation_each(indexed):
    by_color, by_shape = (
        indexed.search(draw("city", 0), 60, method=each).hits for each in METHODS[1:3]
    )
    assert len(by_color) == len(by_shape) == 60
    assert by_color == sorted(by_color, key=lambda hit: hit.color_distance)
    assert by_shape == sorted(by_shape, key=lambda hit: -hit.shape_agreement)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", ["matched", "aligned"])
def test_shortlists_agree_with_the_exhaustive_search(large, method, shape):
    shared = total = 0
    for scene in SCENES:
        quick, exact = (
            found(
                large.search(
                    draw(scene, 2), 50, method=method, shape=shape, exhaustive=each, record=False
                )
            )
            for each in (False, True)
        )
        assert len(quick) == len(exact) and not any("part3/" in path for path in quick)
        shared, total = shared + len(set(quick) & set(exact)), total + len(exact)
    assert shared >= 0.98 * total > 0


@pytest.mark.parametrize("method", METHODS)
def test_a_filter_still_gives_k_hits(large, method):
    folder = Path(large.path).parent / "part7"
    options = {"method": method, "min_shape": 0, "record": False}
    assert scenes(large.search(draw("city", 1), 80, under=folder, **options)) == ["part7"] * 80
    names = found(large.search(draw("city", 1), 700, where="name like '1%'", **options))
    assert len(names) == 700 and all(Path(path).name.startswith("1") for path in names)


def test_a_short_list_starts_a_longer_one(large):
    short, long = (large.search(draw("beach", 1), k, record=False) for k in (20, 900))
    assert found(long)[:20] == found(short) and len(set(found(long))) == 900
    assert [hit.score for hit in long.hits] == sorted(
        (hit.score for hit in long.hits), reverse=True
    )


def test_under_matches_whole_folder_names(large):
    result = large.search(draw("city", 1), 500, under=Path(large.path).parent / "part1")
    assert set(scenes(result)) == {"part1"}


@pytest.mark.parametrize("scene", SCENES)
def test_classic_finds_the_same_scene(indexed, scene):
    assert scenes(indexed.search(draw(scene, 99), 10)) == [scene] * 10


@pytest.mark.parametrize("count", [1, 2, 5, 31, 33])
def test_small_collections(empty, drawn_library, count):
    chosen = sorted(drawn_library.glob("*/*"), key=lambda path: path.name[::-1])[:count]
    empty.index(chosen)
    hits = empty.search(Image.open(chosen[-1]).resize((200, 133)), 50).hits
    assert len(hits) == count and hits[0].path == str(chosen[-1])
    assert np.isfinite([hit.score for hit in hits]).all()
    assert len(empty.search(chosen[0], 50).hits) == count - 1


@pytest.mark.parametrize("method", METHODS)
def test_the_query_is_left_out_but_its_copy_comes_first(indexed, library, method):
    query = library / "forest/forest-4.jpg"
    copy = shutil.copy(query, library / "copy.jpg")
    indexed.index(library)
    result = indexed.search(query, 100, method=method)
    assert str(query) not in found(result)
    assert (result.hits[0].path, result.hits[0].shape_agreement, result.hits[0].color_distance) == (
        str(copy),
        1,
        0,
    )


def test_paths_bytes_images_and_arrays_are_one_query(indexed, tmp_path):
    image = draw("sunset", 50)
    image.save(path := tmp_path / "query.png")
    results = indexed.search_many(
        [path, str(path), path.read_bytes(), image, np.asarray(image)], record=False
    )
    assert len(results) == 5 and all(each == results[0] for each in results)


@pytest.mark.parametrize("method", ["classic", "paper"])
def test_several_images_and_a_box(indexed, method):
    both = [draw("city", 50), draw("flowers", 50)]
    assert set(scenes(indexed.search(both, 15, method=method))) == {"city", "flowers"}
    collage = np.hstack(both)
    assert (
        scenes(indexed.search(collage, 3, box=(360, 0, 360, 240), method=method)) == ["flowers"] * 3
    )


def test_names_and_order_do_not_matter(tmp_path):
    draw_library(first := tmp_path / "first", 7, (120, 80))
    (second := tmp_path / "second").mkdir()
    for number, path in enumerate(sorted(first.glob("*/*"), reverse=True)):
        shutil.copy(path, second / f"{number}.jpg")
    contents = []
    for folder in (first, second):
        (collection := Collection(folder / ".cbir")).index(folder)
        results = [collection.search(draw("beach", 50), 42, method=each) for each in METHODS]
        contents.append([Path(path).read_bytes() for each in results for path in found(each)])
    assert contents[0] == contents[1]


@pytest.mark.parametrize(
    "options",
    [
        {"k": 0},
        {"k": "3"},
        {"box": (0, 0, float("nan"), 1)},
        {"k": 10**9},
        {"method": "magic"},
        {"shape": "round"},
        {"min_shape": 2},
        {"refine": "2"},
    ],
)
def test_wrong_options(indexed, options):
    with pytest.raises(UsageError):
        indexed.search(draw("city", 0), **options)


def test_bad_queries_and_conditions(indexed, tmp_path):
    with pytest.raises(ImageError, match="no such file"):
        indexed.search(tmp_path / "missing.jpg")
    for condition in [
        "nonsense",
        "true); DROP TABLE judgments; SELECT (1",
        f"exists (from glob('{tmp_path}'))",
    ]:
        with pytest.raises(SqlError):
            indexed.search(draw("city", 0), where=condition)
    assert indexed.sql("from searches") == []


def test_quality_on_real_photos(real_data, empty):
    empty.index(real_data / "caltech25")
    paper, classic = (
        each.value
        for each in empty.evaluate(["paper", "classic"], 20)
        if each.metric == "precision@20"
    )
    assert classic > 0.25 and classic > 2 * paper


@pytest.mark.parametrize("method", METHODS)
def test_a_column_in_many_files_gives_the_same_hits(
    indexed, library, tmp_path, method, monkeypatch
):
    monkeypatch.setattr("cbir_index.store.writer._COMMIT_BYTES", 100_000)
    monkeypatch.setattr("cbir_index.store.writer._MERGE_RATIO", 0)
    monkeypatch.setattr("cbir_index.workers.pools._MAX_BATCH", 4)
    (split := Collection(tmp_path / "split")).index(library)
    assert len(list(tmp_path.glob("split/vectors/*.color.faiss"))) > 3
    for options in ({}, {"under": library / "city"}):
        ours, theirs = (
            each.search(draw("city", 50), 5, method=method, **options) for each in (split, indexed)
        )
        assert [hit.path for hit in ours.hits] == [hit.path for hit in theirs.hits]
