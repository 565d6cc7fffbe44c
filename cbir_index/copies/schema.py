"""The tables about copies."""

from typing import TYPE_CHECKING

from cbir_index.store.store import Purged, Tables

if TYPE_CHECKING:
    from cbir_index.store.catalog.connection import Connection
    from cbir_index.store.store import Store

COPIES = "copies"  # the topic
# Raise it whenever a pair could get another finding: those of other versions are then redone.
RULE_VERSION = 2
DISMISSALS = (
    "SELECT first_hash, second_hash, first_id, second_id FROM dismissed_pairs ORDER BY rowid"
)
VERDICTS = "SELECT first_hash, second_hash, verdict, original FROM copy_verdicts WHERE rule = ?"


def _mirror(store: "Store", connection: "Connection") -> None:
    from cbir_index.store.catalog.connection import replace_rows

    replace_rows(connection, "dismissed_pairs", store.state.rows(DISMISSALS))
    replace_rows(connection, "copy_verdicts", store.cache.rows(VERDICTS, [RULE_VERSION]))


def _purge(store: "Store", purged: Purged) -> None:
    import json

    hashes, gone = [json.dumps(purged.hashes)], "IN (SELECT value FROM json_each(?1))"
    either = f"first_hash {gone} OR second_hash {gone}"
    with store.state.writing(COPIES) as state:
        state.execute(f"DELETE FROM dismissed_pairs WHERE {either}", hashes)
    with store.cache.writing(COPIES) as cache:
        cache.execute(f"DELETE FROM copy_verdicts WHERE {either}", hashes)
        cache.execute(
            f"DELETE FROM copy_objections WHERE copy_hash {gone} OR kept_hash {gone}", hashes
        )
        cache.execute(f"DELETE FROM copy_checks WHERE content_hash {gone}", hashes)


TABLES = Tables(
    COPIES,
    state="""
    -- The ids count only where the hashes are equal: then nothing else tells the files apart.
    CREATE TABLE IF NOT EXISTS dismissed_pairs (
        first_hash TEXT NOT NULL, second_hash TEXT NOT NULL,
        first_id INTEGER NOT NULL, second_id INTEGER NOT NULL
    );
    """,
    cache="""
    -- Contents whose likely copies have been verified, so that `duplicates` can pass over them.
    CREATE TABLE IF NOT EXISTS copy_checks (
        content_hash TEXT PRIMARY KEY, rule INTEGER NOT NULL
    ) WITHOUT ROWID;
    -- Pairs whose pixels were compared. `original` is the hash of the unedited one, if known.
    CREATE TABLE IF NOT EXISTS copy_verdicts (
        first_hash TEXT, second_hash TEXT, rule INTEGER NOT NULL,
        verdict TEXT NOT NULL, original TEXT,
        PRIMARY KEY (first_hash, second_hash)
    ) WITHOUT ROWID;
    -- Why the pixels of one content are no lesser copy of another's; empty where they are one.
    CREATE TABLE IF NOT EXISTS copy_objections (
        copy_hash TEXT, kept_hash TEXT, rule INTEGER NOT NULL, objection TEXT NOT NULL,
        PRIMARY KEY (copy_hash, kept_hash)
    ) WITHOUT ROWID;
    DROP TABLE IF EXISTS copy_sketches;
    """,
    catalog="""
    CREATE TABLE dismissed_pairs (
        first_hash VARCHAR, second_hash VARCHAR, first_id BIGINT, second_id BIGINT
    );
    CREATE TABLE copy_verdicts (
        first_hash VARCHAR, second_hash VARCHAR, verdict VARCHAR, original VARCHAR
    );
    """,
    mirror=_mirror,
    purge=_purge,
)
