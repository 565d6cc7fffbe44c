"""Copying what is new in the index and in the log to the catalog."""

import json
import os

import numpy as np

from cbir_index.arrays import Array, Ints, Mask
from cbir_index.extractors.metadata import DETAILS, FIELDS
from cbir_index.store.catalog import connection as catalog
from cbir_index.store.catalog.connection import Connection
from cbir_index.store.index.entries import content_key, new_entries
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.state.database import Database
from cbir_index.store.state.feedback import Feedback
from cbir_index.store.state.log import Log, LoggedSearch
from cbir_index.text import encodable

_AT_ONCE = 10_000
_AS_IN_ENTRIES = ("image_id", "width", "height", "bytes", "modified_ns")
_KEY = "('0x' || left(content_hash, 15))::BIGINT"


def unmirrored(connection: Connection, table: str, stamps: Ints, wanted: Mask) -> Ints:
    """Delete a table's rows whose `stamp` no wanted item has, and return those that it lacks."""
    known = connection.execute(f"SELECT stamp FROM {table}").fetchnumpy()["stamp"]
    if len(gone := known[~np.isin(known, stamps[wanted])]):
        catalog.register(connection, "gone", {"stamp": gone})
        connection.execute(f"DELETE FROM {table} WHERE stamp IN (FROM gone)")
    return np.flatnonzero(wanted & ~np.isin(stamps, known))


def mirror_images(connection: Connection, snapshot: Snapshot) -> None:
    items = snapshot.items
    written = items.for_each_row(items.owners["written"])
    written = np.maximum(written, snapshot.table(DETAILS).of_items("written"))
    stamps = items.serials.astype(np.int64) << 32 | written
    new = unmirrored(connection, "image_rows", stamps, snapshot.live)
    for start in range(0, len(new), _AT_ONCE):
        rows = new[start : start + _AT_ONCE]
        entries, paths, facts = snapshot.entries(rows), snapshot.paths(rows), snapshot.facts(rows)
        shown = [encodable(path) for path in paths]
        details = snapshot.take_or(DETAILS, rows, np.array(b"{}", object))
        columns = {
            "stamp": stamps[rows],
            "content_hash": entries["hash"].astype(str).tolist(),
            "content_key": entries["key"],
            "path": shown,
            "path_bytes": [
                None if path == text else os.fsencode(path)
                for path, text in zip(paths, shown, strict=True)
            ],
            "taken_at": facts["taken_at"].astype("M8[us]"),
            "latitude": facts["latitude"],  # DuckDB takes NaN for null.
            "longitude": facts["longitude"],
            "details": [each.decode() for each in details],
        }
        catalog.register(connection, "new", {key: entries[key] for key in _AS_IN_ENTRIES} | columns)
        connection.execute(
            "INSERT INTO image_rows BY NAME SELECT * REPLACE"
            f" (from_json(details, {catalog.quoted(json.dumps(FIELDS))}) AS details) FROM new"
        )
    skipped = [(encodable(path), encodable(each[0])) for path, each in snapshot.skipped().items()]
    catalog.replace_rows(connection, "skipped_files", skipped)


def mirrored_images(connection: Connection) -> tuple[Array, list[str]]:
    """The entries and paths of the files that the catalog holds, for a repair."""
    rows = connection.execute(
        f"SELECT {', '.join(_AS_IN_ENTRIES)}, content_hash, coalesce(path_bytes, encode(path))"
        " FROM image_rows ORDER BY stamp"
    ).fetchall()
    entries = new_entries(len(rows))
    for place, name in enumerate((*_AS_IN_ENTRIES, "hash")):
        entries[name] = [row[place] for row in rows]
    entries["key"] = [content_key(each) for each in entries["hash"]]
    return entries, [os.fsdecode(row[-1]) for row in rows]


def mirror_log(connection: Connection, state: Database, marks_reached: int) -> None:
    # Marks and openings are read first, so that their searches are among those copied.
    marked = state.rows(
        "SELECT search_id FROM searches WHERE marked IS NOT NULL AND marked > ?", [marks_reached]
    )
    ids = np.array(marked, np.int64).ravel()
    marks = state.rows(
        "SELECT search_id, image_id, weight > 0, at, content_hash FROM members"
        " WHERE search_id IN (SELECT value FROM json_each(?)) AND image_id > 0",
        [str(ids.tolist())],
    )
    [(last, opened)] = connection.execute(
        "SELECT coalesce(max(search_id::BIGINT), 0), (SELECT count(*) FROM openings) FROM searches"
    ).fetchall()
    openings = state.rows("SELECT * FROM openings ORDER BY rowid LIMIT -1 OFFSET ?", [opened])
    for batch in Log(state).in_order(last):
        _add_searches(connection, batch)
    catalog.copy_rows(connection, "openings", openings)
    catalog.register(connection, "marked", {"search_id": ids})
    remarked = "search_id::BIGINT IN (FROM marked)"
    # The contents whose counts may have changed: those shown since, and those marked or unmarked.
    connection.execute(f"CREATE TEMP TABLE stale AS FROM judgments WHERE {remarked}")
    connection.execute(f"DELETE FROM judgments WHERE {remarked}")
    catalog.copy_rows(connection, "judgments", marks)
    touched = connection.execute(
        f"""SELECT DISTINCT {_KEY} AS key FROM (
            SELECT content_hash FROM impressions WHERE search_id::BIGINT > {last}
            UNION SELECT content_hash FROM judgments WHERE {remarked}
            UNION SELECT content_hash FROM stale
        ) ORDER BY key"""
    ).fetchnumpy()["key"]
    keys = np.asarray(touched, np.int64)
    selected, retrieved = Feedback(state).counts(keys)
    counts = {"content_key": keys, "selected": selected, "retrieved": retrieved}
    catalog.register(connection, "counts", counts)
    connection.execute(
        "DELETE FROM content_counts WHERE content_key IN (SELECT content_key FROM counts);"
        "INSERT INTO content_counts BY NAME FROM counts"
    )


def _add_searches(connection: Connection, searches: list[LoggedSearch]) -> None:
    rows = [
        (
            *(each.search_id, each.at, each.method, each.query, each.k, each.latency_ms),
            *(each.source, each.query_hash, each.refines, each.text),
            json.dumps(each.filters, ensure_ascii=False).encode(errors="replace").decode(),
            *(each.feedback, each.visit or each.search_id),
        )
        for each in searches
    ]
    catalog.copy_rows(connection, "searches", rows)
    hits, sizes = np.concatenate([each.hits for each in searches]), [len(s.hits) for s in searches]
    kept = hits["image_id"] > 0
    columns = {
        "search_id": np.repeat([each.search_id or 0 for each in searches], sizes)[kept],
        "image_id": hits["image_id"][kept],
        "rank": np.concatenate([np.arange(size) + 1 for size in sizes])[kept],
        "score": hits["score"][kept],
        "content_hash": hits["hash"][kept].astype(str).tolist(),
    }
    catalog.insert(connection, "impressions", columns)
