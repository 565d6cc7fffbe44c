"""Filters, vectors, refinements and visits."""

from datetime import date
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from cbir_index.errors import UsageError
from cbir_index.extractors.metadata import FACT
from cbir_index.search.filters import _within
from tools.samples.drawing import draw

QUERY = draw("beach", 50)
TAKEN = {
    "paris": ("2020:12:31 23:59:59", 48.86, 2.35),
    "versailles": ("2021:01:01 00:00:00", 48.80, 2.13),
    "east": ("2021:06:05 12:00:00", -16.8, 179.99),
    "west": ("2022:03:01 08:00:00", -16.8, -179.99),
}


def names(result):
    return [Path(hit.path).stem for hit in result.hits]


@pytest.fixture
def dated(empty, tmp_path):
    (folder := tmp_path / "dated").mkdir()
    for seed, (name, (taken, latitude, longitude)) in enumerate(TAKEN.items()):
        exif = Image.Exif()
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
        exif.get_ifd(ExifTags.IFD.GPSInfo).update(
            {1: "NS"[latitude < 0], 2: (abs(latitude), 0, 0)}
            | {3: "EW"[longitude < 0], 4: (abs(longitude), 0, 0)}
        )
        draw("city", seed, (90, 60)).save(folder / f"{name}.jpg", exif=exif)
    QUERY.save(folder / "undated.png")
    empty.index(folder)
    return empty


def test_filters_alone_list_the_newest_first(dated, tmp_path):
    expected = [
        ({"under": tmp_path}, "west east versailles paris undated"),
        ({"where": "width = 90", "k": 2}, "west east"),
        ({"after": 2021}, "west east versailles"),
        ({"before": "2021"}, "paris"),
        ({"after": "2021-06", "before": date(2021, 6, 6)}, "east"),
        ({"near": "48.86,2.35"}, "paris"),
        ({"near": (48.86, 2.35, 20)}, "versailles paris"),
        ({"near": "-16.8, 180", "before": "2022"}, "east"),
    ]
    for options, found in expected:
        result = dated.search(**options)
        assert (result.method, names(result)) == ("newest", found.split()), options
    assert sorted(names(dated.search(QUERY, after="2021-06-05"))) == ["east", "west"]
    assert dated.sql("select filters from searches")[-1] == {"filters": '{"after": "2021-06-05"}'}


@pytest.mark.parametrize(
    "options",
    [{"after": each} for each in ("21", "2021-13", "2021-02-30", "5/6/2021", "someday", "")]
    + [{"near": each} for each in ("48", "91,0", "1,2,0", "1,2,3,4", "a,b", "nan,1")]
    + [{"min_similarity": 2}, {"min_similarity": 0.5, "method": "paper"}],
)
def test_a_wrong_filter_is_named(dated, options):
    with pytest.raises(UsageError, match=r"`(after|near|min_similarity)=`"):
        dated.search(QUERY, **options)


@given(st.floats(-90, 90), st.floats(-180, 180), st.floats(-90, 90), st.floats(-180, 180))
def test_nearness_is_the_distance_on_the_globe(north, east, other_north, other_east):
    def point(latitude, longitude):
        up, around = np.radians([latitude, longitude])
        return np.array([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)])

    km = 6371 * np.arccos(np.clip(point(north, east) @ point(other_north, other_east), -1, 1))
    facts = np.array([(None, other_north, other_east)], FACT)
    assert _within(facts, north, east, km + 1)[0]
    assert km < 2 or not _within(facts, north, east, km - 1)[0]


def test_the_table_leads_with_what_people_read(dated, cbir, tmp_path):
    (tmp_path / "dated/west.jpg").unlink()
    lines = [line.split() for line in cbir("search", "--after", "2021-06").out.splitlines()]
    assert lines[0] == ["rank", "taken", "size", "note", "path"]
    assert lines[1][:5] == ["1", "2022-03-01", "08:00", "90×60", "missing"]
    query = tmp_path / "dated/east.jpg"
    assert "shape_agreement" not in cbir("search", query).out
    assert "shape_agreement" in cbir("search", query, "--method", "color").out
    header = "rank,score,shape_agreement,color_distance,selection_rate,path,"
    assert cbir("search", query, "--format", "csv").out.startswith(header)


def test_an_image_that_is_away_is_searched_by_its_stored_description(indexed, library):
    before = indexed.search(query := library / "city/city-1.jpg").hits
    query.unlink()
    image_id = indexed.images_at([str(query)])[str(query)].image_id
    assert indexed.search(query).hits == indexed.search(image_id).hits == before


def test_similarity_is_the_plain_cosine_whatever_is_marked(indexed, library):
    snapshot, query = indexed._store.snapshot(), str(library / "city/city-1.jpg")
    first = indexed.search(query, 59)
    vectors = snapshot.take(
        "classic", snapshot.rows_of_paths([query] + [h.path for h in first.hits])
    )
    assert [hit.similarity for hit in first.hits] == pytest.approx(
        vectors[1:] @ vectors[0], abs=1e-6
    )
    least = sorted(hit.similarity for hit in first.hits)[-5]
    above = [hit.path for hit in first.hits if hit.similarity >= least]
    assert [hit.path for hit in indexed.search(query, min_similarity=least).hits] == above

    by_vector = indexed.search(vector=3 * vectors[0], k=60)
    assert by_vector.hits[0].path == query and by_vector.hits[0].similarity == pytest.approx(1)
    assert indexed.search(refine=by_vector.search_id).hits[0].path == query
    indexed.select(first.search_id, 30)
    marked = indexed.search(query).hits[0]
    assert marked.similarity == pytest.approx(first.hits[29].similarity, abs=1e-6)
    for wrong in (vectors[0][1:], vectors[0] * np.nan, 0 * vectors[0], "text", vectors[:2]):
        with pytest.raises(UsageError, match="vector"):
            indexed.search(vector=wrong)


def test_a_refinement_keeps_what_it_does_not_set(indexed):
    def shapes(**options):
        return [hit.shape_agreement for hit in indexed.search(**options).hits]

    aligned = indexed.search(QUERY, method="shape", shape="aligned").search_id
    assert shapes(refine=aligned) == shapes(images=QUERY, method="shape", shape="aligned")
    assert shapes(refine=aligned, shape="matched") == shapes(images=QUERY, method="shape")
    assert shapes(refine=aligned) != shapes(refine=aligned, shape="matched")


@pytest.mark.parametrize("option", ["under", "where"])
def test_the_replay_keeps_the_filters(indexed, library, option):
    value = {"under": library / "city", "where": "name like 'city%'"}[option]
    indexed.select(indexed.search(QUERY, **{option: value}).search_id, 2)
    assert indexed.report().replay[0]["without_feedback"] == 1 / 2


def test_a_chain_of_refinements_is_one_visit(indexed):
    result = first = indexed.search(QUERY, 3)
    for _ in range(3):
        indexed.select(result.search_id, first.hits[0])
        result = indexed.search(refine=result.search_id, k=3)
    indexed.opened(result.search_id, 2)
    assert indexed.search(QUERY, 3).hits[0].selection_rate == 1
    counts = "select selected, retrieved from selection_rates where selected > 0"
    assert indexed.sql_table(counts)[1] == [(1, 2)]
    assert [row["visit"] for row in indexed.sql("from searches")][:4] == [first.search_id] * 4
    assert indexed.sql_table("select search_id, image_id from openings")[1] == [
        (result.search_id, result.hits[1].image_id)
    ]


def test_every_mark_on_a_query_is_listed_and_can_be_undone(indexed):
    plain = indexed.search(QUERY)
    liked, disliked = plain.hits[5], plain.hits[0]
    indexed.select(plain.search_id, liked, disliked)
    indexed.reject(indexed.search(QUERY, 60, method="color").search_id, disliked)
    indexed.select(indexed.search(draw("beach", 51)).search_id, 1)
    latest = indexed.search(QUERY).search_id
    marks = {each.image_id: each.relevant for each in indexed.marks_on_query(latest)}
    assert marks == {liked.image_id: True, disliked.image_id: False}
    indexed.unmark(latest, disliked.image_id)
    assert [each.image_id for each in indexed.marks_on_query(latest)] == [liked.image_id]
    assert len(indexed.sql("from judgments")) == 2
