import csv
import io
import shutil
from datetime import date
from pathlib import Path

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cbir_index.annotations.cell_types import decimal_mark, typed
from cbir_index.annotations.locator import Locator
from cbir_index.errors import CbirError, DamageError
from cbir_index.store.catalog.table_files import read_csv
from tools.samples.drawing import draw

CLEAN = """file,price,sku,added,title
city-1.jpg,12.5,007,2024-01-15,"=Red, large"
city-2.jpg,1234.75,012,2024-03-02,Café
beach-1.jpg,,113,2023-12-31,Plain
"""
JOINED = "select name, attached.* exclude image_id from images join attached using (image_id)"


@pytest.fixture
def small(empty, library):
    empty.index(library / "city", library / "beach")
    return empty


@pytest.fixture
def attach(small, tmp_path):
    def attached(text, **options):
        (tmp_path / "own [1].csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return small.attach(tmp_path / "own [1].csv", **options)

    return attached


def table(collection):
    return {row.pop("name"): tuple(row.values()) for row in collection.sql(JOINED)}


def test_columns_work_in_where_and_sql_and_come_with_hits(small, attach, cbir, library):
    report = attach(CLEAN)
    assert (report.attached, report.key, report.notices) == (3, "file", [])
    assert table(small)["city-1.jpg"] == (12.5, "007", date(2024, 1, 15), "=Red, large")
    query = library / "city/city-3.jpg"
    [hit] = small.search(query, where="price < 100 and width > 0").hits
    assert hit.attached == {
        "price": 12.5,
        "sku": "007",
        "added": "2024-01-15",
        "title": "=Red, large",
    }
    assert len(small.search(query, 50, where="price is null").hits) == 17
    printed = cbir("search", query, "--where", "sku = '007'", "--format", "csv").out
    [row] = csv.DictReader(io.StringIO(printed))
    assert (row["price"], row["title"]) == ("12.5", "'=Red, large")


def test_files_as_spreadsheets_save_them(small, attach):
    attach(CLEAN)
    expected = table(small)
    german = CLEAN.replace(",", ";").replace("; large", ", large").replace("12.5", "12,5")
    for saved in (
        "\ufeffsep=;\r\nPrices;\r\n\r\n" + german.replace("1234.75", "1.234,75 €") + ";;;;\n",
        CLEAN.replace("2024-01-15", "15/01/2024").replace("2024-03-02", "2/3/2024"),
        CLEAN.replace(",,", ",n/a,").replace("\n", "\r") + "Total,sum\r",
    ):
        attach(saved)
        assert table(small) == expected


def test_parquet_keeps_its_types(small, tmp_path):
    duckdb.sql(
        "select 'city/city-1.jpg' as path, ['a', 'b'] as tags, 19.99 as price, 'x'::blob as raw,"
        " timestamp '2024-01-02 03:04:05' as seen, 'nan'::double as odd"
    ).write_parquet(str(tmp_path / "own.parquet"))
    assert "'raw' holds binary" in small.attach(tmp_path / "own.parquet").notices[0]
    [hit] = small.search(
        where="list_contains(tags, 'b') and price = 19.99 and year(seen) = 2024"
    ).hits
    assert (hit.attached["tags"], hit.attached["odd"]) == (["a", "b"], None)


def test_what_cannot_be_attached_is_reported(small, attach, library):
    shutil.copy(library / "city/city-1.jpg", library / "beach")
    small.index(library / "beach")
    report = attach(
        "file,width,note,Note\ncity-1.jpg,1,a,b\n\nnope.jpg,2,a,b\ncity-2.jpg,3,a,b\n"
        "city-3.jpg,4,a,b\ncity-3.jpg,5,a,b\ncity-2.jpg,3,a,b\n"
    )
    assert [(each.line, each.name) for each in report.unmatched] == [(4, "nope.jpg")]
    assert [each.line for each in report.ambiguous] == [2, 6, 7]
    assert report.clashing == {"width": "attached_width", "Note": "attached_Note"}
    assert table(small) == {"city-2.jpg": (3, "a", "b")}


def test_bad_files_change_nothing(small, attach):
    attach(CLEAN)
    before = table(small)
    for text, message in (
        (CLEAN.encode("utf-16"), "UTF-8"),
        (CLEAN.partition("\n")[2], "no header"),
        (CLEAN + "city-3.jpg,1,234,5,2024-01-01,x\n", "line 5.*more cells"),
        (CLEAN + 'city-3.jpg,"open\ncity-4.jpg,2\n', "quotes"),
        ("file,price\nnope.jpg,1\n", "line 2.*no indexed image"),
        ("file,price\ncity-3.jpg,cheap\n", "'price' is VARCHAR here"),
        ("file\ncity-3.jpg\n", "no column beside"),
    ):
        with pytest.raises(CbirError, match=message):
            attach(text)
    with pytest.raises(CbirError, match="no column 'nope'"):
        attach(CLEAN, key="nope")
    assert table(small) == before


def test_a_later_file_adds_and_updates_and_a_column_can_go(small, attach, cbir):
    attach("file,price\ncity-1.jpg,1\ncity-2.jpg,2\n")
    attach("id,PRICE,stock\ncity-2,2.5,7\n")
    assert table(small) == {"city-1.jpg": (1, None), "city-2.jpg": (2.5, 7)}
    assert cbir("attach", "--drop", "price", "--format", "json").json["columns"] == {
        "stock": "BIGINT"
    }
    assert table(small) == {"city-2.jpg": (7,)}


def test_values_follow_a_file_until_it_is_purged(small, attach, library):
    attach("file,note\ncity-1.jpg,unmistakable\n")
    moved = (library / "city/city-1.jpg").rename(library / "beach/moved.jpg")
    small.index(library)
    assert table(small) == {"moved.jpg": ("unmistakable",)}
    draw("city", 77).save(moved)
    small.index(library)
    small.remove(moved)
    assert small.sql("from attached") == []
    back = moved.rename(library / "city/back.jpg")
    small.index(library)
    assert table(small) == {"back.jpg": ("unmistakable",)}
    small.remove(back, purge=True)
    files = [each for each in Path(small.path).rglob("*") if each.is_file()]
    assert [each for each in files if b"unmistakable" in each.read_bytes()] == []


def test_an_altered_row_is_damage_that_a_repair_ends(small, attach, library):
    attach("file,note\ncity-1.jpg,first\ncity-2.jpg,second\n")
    with small._store.state.writing() as transaction:
        transaction.execute("UPDATE attached_rows SET cells = replace(cells, '\"first', 'first')")
    with pytest.raises(DamageError):
        small.search(library / "city/city-3.jpg")
    assert not small.check().ok and small.check(repair=True).ok
    assert table(small) == {"city-2.jpg": ("second",)}


@pytest.mark.parametrize(
    ("cells", "separator", "kind", "values"),
    [
        (["$1,200.50", "(3)"], ",", "DOUBLE", [1200.5, -3]),
        (["1.200", "2,5"], ";", "DOUBLE", [1200, 2.5]),
        (["1.200", "3"], ",", "DOUBLE", [1.2, 3]),
        (["Yes", "", "no"], ",", "BOOLEAN", [True, None, False]),
        (["1/31/2024 2:05 PM"], ",", "TIMESTAMP", ["2024-01-31T14:05:00"]),
        (["$1", "€2"], ",", "VARCHAR", ["$1", "€2"]),
        (["NA", "EU"], ",", "VARCHAR", ["NA", "EU"]),
    ],
)
def test_types(cells, separator, kind, values):
    assert typed(cells, decimal_mark(cells, separator)) == (kind, values, None)


@pytest.mark.parametrize("cells", [["1.200", "3"], ["01/02/2024"], ["about 3", "4", "5"]])
def test_doubtful_columns_stay_text(cells):
    kind, values, doubt = typed(cells, decimal_mark(cells, ";"))
    assert (kind, values, doubt[0]) == ("VARCHAR", cells, 0)


@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("cats/1.jpg", ["cats/1.jpg"]),
        ("1.jpg", ["cats/1.jpg", "old/cats/1.jpg"]),
        ("old\\cats\\1.jpg", ["old/cats/1.jpg"]),
        ("CAFE\u0301.JPG", ["café.jpg"]),
        ("café", ["café.jpg"]),
        ("ats/1.jpg", []),
        ("", []),
    ],
)
def test_names(tmp_path, name, found):
    paths = [str(tmp_path / "set" / each) for each in ("cats/1.jpg", "old/cats/1.jpg", "café.jpg")]
    locator = Locator(paths, str(tmp_path / "table.csv"), [str(tmp_path / "set")])
    assert locator.find(name) == [str(tmp_path / "set" / each) for each in found]


@settings(max_examples=12)
@given(
    st.lists(st.text('ab ,;"\n\té', max_size=6), min_size=1, max_size=4), st.sampled_from(",;\t")
)
def test_any_text_comes_back_with_its_line(tmp_path, texts, separator):
    with open(tmp_path / "any.csv", "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, delimiter=separator)
        writer.writerows([["file", "text"], *(["a.jpg", each] for each in texts)])
    rows, _ = read_csv(str(tmp_path / "any.csv"))
    assert [row.cells[1] for row in rows[1:]] == [each.strip() for each in texts]
    assert rows[-1].line == 1 + len(texts) + "".join(texts[:-1]).count("\n")


def test_an_attached_title_keeps_its_name_and_is_the_one_that_where_means(small, attach, library):
    assert not attach(CLEAN).clashing
    [hit] = small.search(library / "city/city-3.jpg", where="title = 'Café' AND city IS NULL")
    assert hit.path.endswith("city-2.jpg")
