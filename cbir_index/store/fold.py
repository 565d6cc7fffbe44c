"""Bringing the catalog up to date with the manifest and the journal. Doing it twice is harmless."""

import itertools
import os
from collections.abc import Sequence

import numpy as np

from cbir_index.arrays import Array
from cbir_index.errors import DamageError
from cbir_index.store import catalog
from cbir_index.store.catalog import Connection
from cbir_index.store.journal import MARKS, SEARCH, Event, Journal
from cbir_index.store.lookup import Lookup
from cbir_index.store.members import from_columns
from cbir_index.store.snapshot import Snapshot
from cbir_index.text import encodable

_AT_ONCE = 10_000
KEY_SQL = "('0x' || left(content_hash, 15))::BIGINT"


def position(connection: Connection) -> tuple[int, int]:
    """The manifest's generation and the journal's offset that the catalog has reached."""
    return connection.execute("SELECT generation, journal_offset FROM folded").fetchall()[0]


def folded_images(connection: Connection) -> list[tuple[int, int, str]]:
    """The serial, id and exact path of each image that the catalog holds."""
    rows = connection.execute(
        "SELECT serial, image_id, coalesce(path_bytes, encode(path)) FROM image_rows"
    ).fetchall()
    return [(serial, image_id, os.fsdecode(path)) for serial, image_id, path in rows]


def fold_images(connection: Connection, snapshot: Snapshot) -> None:
    serials = snapshot.field("serial")
    known = connection.execute("SELECT serial FROM image_rows").fetchnumpy()["serial"]
    if len(gone := known[~np.isin(known, serials[snapshot.live])]):
        catalog.register(connection, "gone", {"serial": gone})
        connection.execute("DELETE FROM image_rows WHERE serial IN (FROM gone)")
    new = np.flatnonzero(snapshot.live & ~np.isin(serials, known))
    for start in range(0, len(new), _AT_ONCE):
        rows = new[start : start + _AT_ONCE]
        entries, paths = snapshot.entries(rows), snapshot.paths(rows)
        shown = [encodable(path) for path in paths]
        catalog.insert(
            connection,
            "image_rows",
            {name: entries[name] for name in ("serial", "image_id", "width", "height", "bytes")}
            | {
                "content_hash": entries["hash"].astype(str).tolist(),
                "path": shown,
                "path_bytes": [
                    None if path == text else os.fsencode(path)
                    for path, text in zip(paths, shown, strict=True)
                ],
                "taken_at": entries["taken_at"].astype("M8[us]"),
                "modified_at": (entries["modified_ns"] // 1000).astype("M8[us]"),
            },
        )
    skipped = snapshot.skipped()
    connection.execute("DELETE FROM skipped_files")
    reasons = [encodable(each.reason) for each in skipped.values()]
    catalog.insert(
        connection, "skipped_files", {"path": [*map(encodable, skipped)], "reason": reasons}
    )
    connection.execute("UPDATE folded SET generation = ?", [snapshot.manifest.generation])


def fold_journal(connection: Connection, journal: Journal) -> None:
    offset = position(connection)[1]
    if journal.size() < offset:
        raise DamageError(f"{journal.path} is missing or cut short")
    lines = journal.read(offset, sync=True)
    while batch := list(itertools.islice(lines, _AT_ONCE)):
        events = [(start, event) for start, _, event in batch if event]
        searches = {str(start): event for start, event in events if event["type"] == SEARCH}
        if searches:
            _insert_searches(connection, searches)
        if marks := [event for _, event in events if event["type"] == MARKS]:
            _apply_marks(connection, marks)
        connection.execute("UPDATE folded SET journal_offset = ?", [batch[-1][1]])


def derive_lookup(connection: Connection) -> Lookup:
    keys, counts = (
        connection.execute(f"SELECT {KEY_SQL} AS key, retrieved FROM retrievals ORDER BY key")
        .fetchnumpy()
        .values()
    )
    columns = connection.execute(
        f"""
        SELECT search_id::BIGINT AS search, {KEY_SQL} AS key, image_id,
            if(relevant, 1, -1) AS weight
        FROM judgments
        UNION ALL
        SELECT search_id::BIGINT, content_key, 0, weight FROM query_profiles
        ORDER BY search
        """
    ).fetchnumpy()
    return Lookup(
        position(connection)[1], np.asarray(keys), np.asarray(counts), from_columns(columns)
    )


def _times(seconds: Sequence[float]) -> Array:
    return (np.array(seconds) * 1e6).astype("M8[us]")


def _insert_searches(connection: Connection, searches: dict[str, Event]) -> None:
    events = searches.values()
    catalog.insert(
        connection,
        "searches",
        {
            name: [each[name] for each in events]
            for name in ("method", "source", "query_hash", "refines")
        }
        | {name: np.array([each[name] for each in events]) for name in ("k", "latency_ms")}
        | {
            "search_id": list(searches),
            "searched_at": _times([each["at"] for each in events]),
            "query": [encodable(each["query"]) for each in events],
        },
    )

    def joined(name: str) -> list[object]:
        return [value for each in events for value in each[name]]

    if not (hashes := joined("hashes")):
        return
    catalog.register(
        connection,
        "shown",
        {
            "search_id": [key for key, each in searches.items() for _ in each["ids"]],
            "image_id": np.array(joined("ids")),
            "rank": np.concatenate([np.arange(len(each["ids"])) + 1 for each in events]),
            "score": np.array(joined("scores"), float),
            "content_hash": hashes,
        },
    )
    connection.execute(
        """
        INSERT INTO impressions BY NAME FROM shown;
        MERGE INTO retrievals
        USING (SELECT content_hash, count(DISTINCT search_id) AS more FROM shown GROUP BY ALL)
        USING (content_hash)
        WHEN MATCHED THEN UPDATE SET retrieved = retrieved + more
        WHEN NOT MATCHED THEN INSERT VALUES (content_hash, more)
        """
    )


def _apply_marks(connection: Connection, events: list[Event]) -> None:
    latest = {
        (event["search_id"], image_id): (content_hash, event)
        for event in events
        for image_id, content_hash in zip(event["ids"], event["hashes"], strict=True)
    }
    profiles = {event["search_id"]: event["profile"] for event in events}
    states = [event["relevant"] for _, event in latest.values()]
    catalog.register(
        connection,
        "marks",
        {
            "search_id": [search_id for search_id, _ in latest],
            "image_id": np.array([image_id for _, image_id in latest]),
            "relevant": np.array(states, bool),
            "judged_at": _times([event["at"] for _, event in latest.values()]),
            "content_hash": [content_hash for content_hash, _ in latest.values()],
            "undone": np.array([state is None for state in states]),
        },
    )
    catalog.register(
        connection,
        "profiles",
        {
            "search_id": [search_id for search_id, pairs in profiles.items() for _ in pairs],
            "content_key": np.array([key for pairs in profiles.values() for key, _ in pairs]),
            "weight": np.array([weight for pairs in profiles.values() for _, weight in pairs]),
        },
    )
    connection.execute(
        """
        DELETE FROM judgments USING marks
        WHERE judgments.search_id = marks.search_id AND judgments.image_id = marks.image_id;
        INSERT INTO judgments BY NAME SELECT * EXCLUDE (undone) FROM marks WHERE NOT undone;
        DELETE FROM query_profiles WHERE search_id IN (SELECT search_id FROM marks);
        INSERT INTO query_profiles
        FROM profiles WHERE search_id IN (SELECT search_id FROM judgments)
        """
    )
