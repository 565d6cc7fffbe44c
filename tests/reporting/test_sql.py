import csv
import io
import os

import duckdb
import pytest

from cbir_index.errors import SqlError, UsageError
from tools.samples.drawing import draw

COLUMNS = {
    "images": "image_id content_hash path width height bytes taken_at",
    "searches": "search_id searched_at method query k latency_ms",
    "impressions": "search_id image_id rank score",
    "judgments": "search_id image_id relevant judged_at",
    "selection_rates": "image_id path selected retrieved rate",
    "concepts": "image_id label percent",
    "objects": "image_id label probability",
}


def test_the_promised_columns(indexed):
    for table, columns in COLUMNS.items():
        assert set(columns.split()) <= set(indexed.sql_table(f"from {table}")[0])


def test_sql_is_current_up_to_the_last_click(indexed, library):
    result = indexed.search(library / "city/city-1.jpg", 3)
    indexed.select(result.search_id, 2)
    assert indexed.sql(
        """select query, rank, path, score, width from judgments
        join impressions using (search_id, image_id)
        join searches using (search_id) join images using (image_id)"""
    ) == [
        {
            "query": str(library / "city/city-1.jpg"),
            "rank": 2,
            "path": result.hits[1].path,
            "score": result.hits[1].score,
            "width": 240,
        }
    ]


@pytest.mark.parametrize(
    "query",
    [
        "delete from searches",
        "select 1; drop table searches",
        "with x as (insert into skipped_files values ('a', 'b') returning *) from x",
        "with x as (copy (select 1) to '{folder}/leak.csv') select 1",
        "explain analyze copy (select 1) to '{folder}/leak.csv'",
        "copy images to '{folder}/leak.csv'",
        "from read_text('{folder}/secret.csv')",
        "from '{folder}/secret.csv'",
        "from glob('{folder}/*')",
        "attach '{folder}/leak.duckdb'",
        "set enable_external_access = true",
        "install httpfs",
        "selec 1",
        "",
    ],
)
@pytest.mark.parametrize("output", [None, "out.parquet"])
def test_a_query_cannot_write_or_touch_files(empty, library, tmp_path, query, output):
    empty.index(library / "city/city-1.jpg")
    empty.search(draw("city", 0))
    (tmp_path / "secret.csv").write_text("a\n1\n")
    before = sorted(os.listdir(tmp_path))
    with pytest.raises(SqlError) as refusal:
        empty.sql(query.format(folder=tmp_path), output=output and tmp_path / output)
    assert "\n" not in str(refusal.value) and sorted(os.listdir(tmp_path)) == before
    assert len(empty.sql("from searches")) == len(empty.sql("from impressions")) == 1


def test_exports(indexed, library, tmp_path):
    indexed.sql("select path, 'éé;' from images; -- all", output=tmp_path / "out.parquet")
    assert len(duckdb.read_parquet(str(tmp_path / "out.parquet")).fetchall()) == 60
    indexed.sql(
        """select '=1+1' as "@x", -3 as n, ' -a' as s, 'a,"b"' as t""", output=tmp_path / "out.csv"
    )
    rows = list(csv.reader(io.StringIO((tmp_path / "out.csv").read_text())))
    assert rows == [["'@x", "n", "s", "t"], ["'=1+1", "-3", "' -a", 'a,"b"']]
    with pytest.raises(UsageError, match="must end in"):
        indexed.sql("select 1", output=library / "city/city-1.jpg")


def test_every_type_prints_in_every_format(indexed, cbir):
    query = """select 1.5 as a, 'nan'::double as a, now() as c, interval 1 day as d, [1, 2] as e,
        {'x': 1} as f, 'ab'::blob as g, null as h, uuid() as i, '/p' as path"""
    [row] = cbir("sql", query, "--format", "json").json
    assert [row[name] for name in ("a", "a_1", "e", "f", "g", "h")] == [
        1.5,
        None,
        [1, 2],
        {"x": 1},
        "6162",
        None,
    ]
    assert cbir("sql", query, "--format", "paths").out == "/p\n"
    assert all(
        cbir("sql", query, "--format", each).out.count("\n") == 2 for each in ("table", "csv")
    )
