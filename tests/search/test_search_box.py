"""The search box: its queries' answers, what it understands, and its full-text index."""

import os
import sqlite3
from contextlib import closing
from datetime import date, datetime
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from toy_words import EACH, draw_toy_photos, use_toy_model

from cbir_index import Collection
from cbir_index.errors import UsageError
from cbir_index.search import service
from cbir_index.search.periods import period_or_range
from cbir_index.search.text.folding import words_of
from cbir_index.search.text.tables import drop_all
from tools.benchmarks.search_box import judged, queries
from tools.samples.family_library import write_library
from tools.samples.media import xmp_packet


def noise(seed):
    return Image.fromarray(np.random.default_rng(seed).integers(256, size=(24, 32, 3), dtype="u1"))


def save(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        noise([*os.fsencode(name)]).save(folder / name)
    return folder


def found(collection, text, **options):
    hits = collection.search(text=text, record=False, **options).hits
    return [Path(hit.path).name for hit in hits]


@pytest.fixture(scope="module")
def family(tmp_path_factory):
    library, seeds = tmp_path_factory.mktemp("home") / "Pictures", count()
    notes = write_library(library, lambda _: noise(next(seeds)), date.today())
    with Collection(library.parent / "collection") as collection:
        collection.index(library)
        collection.attach(notes)
        yield collection, library


@pytest.fixture
def named(empty, tmp_path):
    folder = save(tmp_path / "photos", "garden/rose.jpg", "garden/primrose.jpg", "sea/otter.jpg")
    empty.index(folder)
    return empty, folder


def test_every_query_that_needs_no_model_has_its_right_hits(family):
    asked = [
        (text, right)
        for name, text, needs_model, right in queries(date.today())
        if name == "development" and not needs_model
    ]
    outcomes = {text: judged(*family, text, right) for text, right in asked}
    assert len(asked) > 90
    assert {text: each for text, each in outcomes.items() if each != (True, set())} == {}


@pytest.mark.parametrize(
    ("text", "name"),
    [
        *(("2022", "2022"), ("Sept. 2021", "2021-09"), ("3/2021", "2021-03"), ("747", None)),
        *(("5th of March, 2021", "2021-03-05"), ("2021-02-30", None), ("2049", None)),
        *(("03.04.21", "2021-04-03"), ("04/25/99", "1999-04-25"), ("1.2.10", None)),
        *(("last summer", "2023-06/2023-08"), ("this summer", "2024-06/2024-08")),
        *(("last winter", "2023-12/2024-02"), ("last July", "2023-07"), ("last month", "2024-06")),
        *(("last week", "2024-06-24/2024-06-30"), ("last weekend", "2024-06-29/2024-06-30")),
        *(("two years ago", "2022"), ("last 3 days", "2024-06-30/2024-07-03")),
        *(("May to July 2020", "2020-05/2020-07"), ("90s", "1990/1999"), ("29 Feb", "--02-29")),
        *(("before 2020", "../2019"), ("after May 2020", "2020-06/.."), ("2019-2021", "2019/2021")),
    ],
)
def test_dates_are_read_as_people_spell_them(text, name):
    period = period_or_range(text, date(2024, 7, 3))
    assert (period and period.name) == name


def test_the_result_says_what_it_understood_and_each_part_can_be_taken_back(family):
    collection = family[0]
    text = "Ben in Zurich March 2021 without videos"
    result = collection.search(text=text)
    assert [tuple(vars(each).values()) for each in result.understood] == [
        ("place", "Zurich", "Zurich"),
        ("date", "March 2021", "2021-03"),
        ("not", "without videos", "video"),
    ]
    assert [hit.matched for hit in result] == [["person", "place"]] * 2
    restored = collection.recorded_search(result.search_id)
    assert restored.understood == result.understood
    assert [(x.path, x.matched) for x in restored.hits] == [(x.path, x.matched) for x in result]
    for part in result.understood:
        others = [each for each in result.understood if each != part]
        assert collection.search(text=text, literal=part.text).understood == others
    assert collection.search(refine=result.search_id).hits == result.hits
    for plain in "may flowers", "raw fish", "video game", "Boeing 747", "Chanel No 5", "Oslo":
        assert collection.search(text=plain).understood == []


def test_doubtful_dates_and_empty_ranges_name_their_cause(family):
    def notices(**query):
        return " ".join(family[0].search(**query).notices)

    assert "ambiguous: it may be 2023-03-12 or 2023-12-03" in notices(text="12/03/2023")
    assert "(1999-03); dates run from 200" in notices(text="March 1999")
    assert "ends before it begins" in notices(text="2021 to 2019")
    assert 'meets both "Rome" and "2022"' in notices(text="Rome 2022")
    assert "range of dates is empty" in notices(after="2021", before="March 2020")
    assert "--words fast" in notices(text="giraffe")
    with pytest.raises(UsageError, match="ambiguous; write 2023-03-12 or 2023-12-03"):
        family[0].search(after="12/03/2023")
    days = {hit.taken_at for hit in family[0].search(after="March 2021", before="28 March 2021")}
    assert days == {datetime(2021, 3, 5, 12)}


def test_a_refined_search_keeps_its_yesterday(family, monkeypatch):
    first, now = family[0].search(text="yesterday"), service.time.time()
    monkeypatch.setattr(service.time, "time", lambda: now + 5 * 86400)
    assert len(first) == 2 and family[0].search(refine=first.search_id).hits == first.hits


def test_whole_words_lead_and_marks_change_that(named):
    collection = named[0]
    first = collection.search(text="Rose")
    assert [(Path(x.path).stem, x.likely) for x in first] == [("rose", True), ("primrose", False)]
    assert (
        found(collection, '"rose"') == found(collection, "rose", only_likely=True) == ["rose.jpg"]
    )
    collection.select(first.search_id, 2)
    assert found(collection, "rose") == ["primrose.jpg", "rose.jpg"]
    assert collection.report().replay[0]["with_feedback"] == 0.5
    batch = collection.search_many(text=["otter", "sea without otters"])
    assert [len(each) for each in batch] == [1, 0]


def test_only_typed_words_look_at_names(named):
    collection, folder = named
    assert found(collection, "photos") == found(collection, folder.parent.name) == []
    assert found(collection, "garden", images=folder / "garden/rose.jpg") == ["primrose.jpg"]
    with pytest.raises(UsageError, match="reads names"):
        collection.evaluate("hybrid")
    collection.index(save(folder.parent / "Crete", "1.jpg"))
    assert found(collection, "crete") == ["1.jpg"]


def test_any_text_stays_text(named):
    pieces = [
        '"',
        "*",
        "NEAR(",
        "OR",
        "^",
        "-",
        ":",
        "'",
        "\\",
        "rose",
        "no",
        "in",
        "2020",
        "猫",
        "\0",
    ]
    random = np.random.default_rng(0)
    for _ in range(80):
        text = "x " + "".join(random.choice(pieces + [" "] * 8, 8))
        assert set(found(named[0], text)) <= {"rose.jpg", "primrose.jpg", "otter.jpg"}
    assert words_of("0bed4f7a-9bee-4c1d-8ace-00face12ab34 3face9c1") == [
        "0bed4f7a9bee4c1d8ace00face12ab34",
        "3face9c1",
    ]


def test_the_index_follows_changes_and_a_search_writes_nothing(named):
    collection, folder = named
    (folder / "sea/otter.jpg").rename(folder / "garden/badger.jpg")
    (folder / "garden/rose.xmp").write_bytes(xmp_packet(keywords=["thorny"]))
    collection.index()
    (table := folder / "notes.csv").write_text(f"path,note\n{folder}/garden/rose.jpg,scented\n")
    collection.attach(table)
    with closing(sqlite3.connect(Path(collection.path, "cache.sqlite"))) as cache:
        before = cache.execute("PRAGMA data_version").fetchall()
        assert found(collection, "otter") == found(collection, "sea") == []
        assert found(collection, "badger") == ["badger.jpg"]
        assert found(collection, "thorny scented") == ["rose.jpg"]
        assert cache.execute("PRAGMA data_version").fetchall() == before
    collection.attach(drop="note")
    assert found(collection, "scented") == []


def test_a_busy_index_that_is_behind_still_answers(named):
    collection, folder = named
    (folder / "sea/otter.jpg").rename(folder / "sea/seal.jpg")
    with closing(sqlite3.connect(Path(collection.path, "cache.sqlite"))) as cache:
        cache.execute("BEGIN IMMEDIATE")
        collection._store.tables = collection._store.tables[1:]  # as if the run had been killed
        collection.index()
        assert [found(collection, x) for x in ("otter", "seal", "primrose")] == [
            [],
            ["seal.jpg"],
            ["primrose.jpg"],
        ]


def test_a_read_only_collection_without_the_index_answers(named, monkeypatch):
    collection = named[0]
    collection.close()
    with closing(sqlite3.connect(Path(collection.path, "cache.sqlite"))) as cache, cache:
        drop_all(cache)
    before = Path(collection.path, "cache.sqlite").read_bytes()
    monkeypatch.setattr(os, "access", lambda _, mode: not mode & os.W_OK)
    with Collection(collection.path) as read_only:
        assert found(read_only, "otter") == found(read_only, "sea") == ["otter.jpg"]
    assert Path(collection.path, "cache.sqlite").read_bytes() == before


def test_a_purge_erases_the_text_and_a_repair_remakes_it(named):
    collection, folder = named
    collection.remove(folder / "sea", purge=True)
    assert not any(b"otter" in each.read_bytes() for each in Path(collection.path).glob("cache.*"))
    with closing(sqlite3.connect(Path(collection.path, "cache.sqlite"))) as cache, cache:
        cache.execute("DELETE FROM text_names_lines_data WHERE id > 10")
    assert not collection.check().ok and collection.check(repair=True).ok
    assert found(collection, "primrose") == ["primrose.jpg"]


def test_pictures_join_the_texts(empty, tmp_path, monkeypatch):
    use_toy_model(monkeypatch)
    folder = tmp_path / "photos"
    folder.mkdir()
    drawn = sorted(draw_toy_photos(tmp_path / "drawn").glob("*/*.png"))
    kinds = {f"{number}.png": path.parent.name for number, path in enumerate(drawn)}
    for name, path in zip(kinds, drawn, strict=True):
        path.rename(folder / name)
    city = xmp_packet('xmlns:p="http://ns.adobe.com/photoshop/1.0/" p:City="Beach"')
    in_town = [name for name, kind in kinds.items() if kind.endswith("night")]
    empty.index(folder, words="fast")
    for text in "dog", "2 cats", "a photo of a car in the snow":
        ours, plain = (empty.search(text=text, method=x, record=False) for x in (None, "words"))
        assert [(x.path, x.score, x.likely) for x in ours] == [
            (x.path, x.score, x.likely) for x in plain
        ]
    for name in in_town:
        (folder / name).with_suffix(".xmp").write_bytes(city)
    empty.index()

    def likely(text):
        return [kinds[name] for name in found(empty, text, k=99, only_likely=True)]

    assert likely("dog in Beach") == ["dog-night"] * EACH
    assert set(likely("in Beach without dog or cat")) == {"car-night"}
    assert set(likely("dog without snow")) == {"dog-beach", "dog-night"}
    assert [each.split("-")[1] for each in likely("beach")] == ["beach", "night"] * 3 * EACH


def test_an_argument_is_searched_for_unless_it_plainly_is_a_path(family, cbir, monkeypatch):
    collection, library = family
    monkeypatch.chdir(library)

    def search(*arguments):
        return cbir("search", *arguments, "-c", collection.path)

    assert "d/IMG_0042.jpg" in search("IMG_0042.jpg").out.splitlines()[1]
    assert "AC-DC concert" in search("AC/DC", "concert").out
    assert '"12/03/2023" as the date' in search("12/03/2023").err
    assert search("Rome", "--format", "json").json["understood"][0]["kind"] == "place"
    for path in "./gone", "d/gone", "gone/IMG_0042.jpg", "/gone", "*.gif":
        assert "cannot read" in search(path).err
