"""From format 1: what users made, which lay in the journal and the catalog."""

import json
import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import duckdb
import numpy as np

from cbir_index.errors import DamageError
from cbir_index.store.catalog import connection as catalog
from cbir_index.store.files import set_aside
from cbir_index.store.folder import CollectionFolder
from cbir_index.store.layout import CATALOG
from cbir_index.store.state.database import Transaction
from cbir_index.store.state.log import (
    HIT,
    MARKS,
    SEARCHES,
    Log,
    LoggedSearch,
    insert_search,
    set_marks,
)
from cbir_index.text import encodable

_JOURNAL = "journal.log"
_TOPICS = (SEARCHES, "examples", "findings", "copies")  # of the tables below
# The columns to copy, by their table in both formats. Verdicts on copies followed an older rule.
_STATE = {
    "example_pictures": "picture_hash, png",
    "example_rows": "example_hash, kind, label, picture_hash, mask, cut_out, source, taught_at",
    "dismissed_pairs": "first_hash, second_hash, first_id, second_id",
}
_CACHE = {
    "labelled": "content_hash, kind, fingerprint",
    "concept_rows": "content_hash, label, percent, cells",
    "object_rows": "content_hash, label, probability, x, y, w, h",
}
# A concept's share was of the known cells, and is now of all 36.
_CONVERTED = {"taught_at": "epoch(taught_at)", "percent": "cells * 100 / 36"}
# Searches as the journal has them, for those of which a repair left only the catalog's rows.
_FOLDED = """
SELECT search_id::BIGINT, epoch(searched_at) AS "at", method, query, k, latency_ms, source,
    query_hash, refines, coalesce(ids, []) AS ids, coalesce(hashes, []) AS hashes,
    coalesce(scores, []) AS scores, coalesce(profile, []) AS profile
FROM searches
LEFT JOIN (
    SELECT search_id, list(image_id ORDER BY rank) AS ids, list(score ORDER BY rank) AS scores,
        list(content_hash ORDER BY rank) AS hashes
    FROM impressions WHERE search_id::BIGINT IN (SELECT unnest($1)) GROUP BY ALL
) USING (search_id)
LEFT JOIN (
    SELECT search_id, list((content_key, weight)) AS profile FROM query_profiles GROUP BY ALL
) USING (search_id)
WHERE search_id::BIGINT IN (SELECT unnest($1)) ORDER BY 1"""
_FOLDED_KEYS = "at method query k latency_ms source query_hash refines ids hashes scores profile"


def migrate_state(folder: str, store: CollectionFolder, notes: list[str] | None) -> None:
    old, (state, cache) = _Old(folder, notes), store.databases
    for leftover in (state, cache):
        leftover.delete()
    state.create()
    for database, tables in (state, _STATE), (cache, _CACHE):
        with database.writing(*_TOPICS) as transaction:
            for table, columns in tables.items():
                read = ", ".join(_CONVERTED.get(name, name) for name in columns.split(", "))
                slots = ", ".join("?" for _ in columns.split())
                rows = old.rows(f"SELECT {read} FROM {table}") or []
                transaction.executemany(
                    f"INSERT OR IGNORE INTO {table} ({columns}) VALUES ({slots})", rows
                )
    with state.writing(MARKS) as transaction:
        _copy_log(old, transaction, Log(state))


def _copy_log(old: "_Old", transaction: Transaction, log: Log) -> None:
    # The catalog has the marks up to an offset of the journal, and the journal has the rest.
    folded = old.rows("SELECT journal_offset FROM folded")
    marks = old.rows("SELECT search_id, [image_id], relevant, epoch(judged_at) FROM judgments")
    offset, marks = (folded[0][0], marks) if folded and marks is not None else (0, [])
    visits: dict[int, int] = {}
    for start, event in old.events():
        if event["type"] == "search":
            insert_search(transaction, _search(start, event, visits))
        elif start >= offset:
            marks.append((event["search_id"], event["ids"], event["relevant"], event["at"]))
    known = old.rows("SELECT search_id::BIGINT FROM searches") or []
    if lost := [search_id for (search_id,) in known if search_id not in visits]:
        for search_id, *values in old.rows(_FOLDED, [lost]) or []:
            event = dict(zip(_FOLDED_KEYS.split(), values, strict=True))
            insert_search(transaction, _search(search_id, event, visits))
    for search_id, ids, relevant, at in marks:
        for search in log.where("search_id = ?", int(search_id)):
            places = [at for at, each in enumerate(search.hits["image_id"].tolist()) if each in ids]
            set_marks(transaction, search, places, relevant, at)


def _search(search_id: int, event: dict[str, Any], visits: dict[int, int]) -> LoggedSearch:
    refines = event["refines"] and int(event["refines"])
    visits[search_id] = visits.get(refines, search_id)
    hits = np.zeros(len(event["ids"]), HIT)
    hits["image_id"], hits["hash"], hits["score"] = event["ids"], event["hashes"], event["scores"]
    hits["at"] = np.nan
    filters = zip(("under", "where", "has"), event.get("filters", ()), strict=False)
    return LoggedSearch(
        search_id=search_id,
        visit=visits[search_id],
        refines=refines,
        query=encodable(event["query"]),
        text=None,
        feedback=None,  # It was not logged.
        filters={name: value for name, value in filters if value},
        hits=hits,
        details={name: event[name] for name in ("rule", "images", "profile") if name in event},
        **{key: event[key] for key in ("at", "source", "method", "query_hash", "k", "latency_ms")},
    )


class _Old:
    """Reads the two files. Damage is an error, unless there are `notes` to record it in."""

    def __init__(self, folder: str, notes: list[str] | None) -> None:
        self._folder, self._notes = folder, notes
        self._set_aside: set[str] = set()

    def rows(self, query: str, parameters: list[Any] | None = None) -> list[Any] | None:
        with suppress(DamageError):  # One failed read is not yet damage.
            return self._read(query, parameters)
        try:
            return self._read(query, parameters)
        except DamageError as error:
            self._damaged(CATALOG, error)
        return None

    def events(self) -> Iterator[tuple[int, dict[str, Any]]]:
        """A line is a CRC-32, a space and an object. A search's id is the offset of its line."""
        path, start = os.path.join(self._folder, _JOURNAL), 0
        with suppress(FileNotFoundError), open(path, "rb") as file:
            for line in file:
                if line[:9] == b"%08x " % zlib.crc32(line[9:-1]) and line[9:-1]:
                    yield start, json.loads(line[9:-1])
                elif line.endswith(b"\n") and not line.endswith(b"~\n"):
                    self._damaged(_JOURNAL, DamageError(f"{path} has been altered at byte {start}"))
                start += len(line)

    def _read(self, query: str, parameters: list[Any] | None) -> list[Any]:
        try:
            with catalog.attached(self._folder, read_only=True) as connection:
                return connection.execute(query, parameters).fetchall()
        except duckdb.Error as error:
            raise DamageError(
                f"{self._folder}/{CATALOG} is damaged ({catalog.gist(error)})"
            ) from None

    def _damaged(self, name: str, error: DamageError) -> None:
        if self._notes is None:
            raise error
        if name not in self._set_aside:
            self._set_aside.add(name)
            kept = set_aside(self._folder, name, ".wal")
            self._notes.append(f"upgraded with all that still reads of {name}, which is now {kept}")
