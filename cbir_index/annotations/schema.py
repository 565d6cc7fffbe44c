"""The tables of attached columns, and of what `audit` has measured."""

import json
from typing import TYPE_CHECKING, Any

import numpy as np

from cbir_index.errors import DamageError
from cbir_index.store.database import Database
from cbir_index.store.entries import content_key
from cbir_index.store.store import Store
from cbir_index.store.tables import Purged, Tables

if TYPE_CHECKING:
    from cbir_index.store.catalog import Connection

TOPIC = "attached"
# The rows of removed images wait for their return, out of sight.
_VIEW = """
CREATE OR REPLACE VIEW attached AS
FROM attached_rows WHERE image_id IN (SELECT image_id FROM image_rows);
"""


def parsed(cells: str) -> dict[str, Any]:
    try:
        return dict(json.loads(cells))
    except (ValueError, TypeError):
        raise DamageError("an attached row has been altered") from None


def _altered(state: Database) -> dict[str, list[int]]:
    rows = state.rows("SELECT image_id FROM attached_rows WHERE NOT json_valid(cells)")
    return {"attached_rows": [image_id for (image_id,) in rows]} if rows else {}


def _mirror(store: Store, connection: "Connection") -> None:
    from cbir_index.store.catalog import insert, quoted

    types = dict(store.state.rows("SELECT name, type FROM attached_columns ORDER BY rowid"))
    rows = store.state.rows("SELECT image_id, cells FROM attached_rows")
    for _, cells in rows:
        parsed(cells)
    connection.execute("CREATE TEMPORARY TABLE cells (image_id BIGINT, cells VARCHAR)")
    ids = np.array([image_id for image_id, _ in rows], np.int64)
    insert(connection, "cells", {"image_id": ids, "cells": [cells for _, cells in rows]})
    columns = f", unnest(from_json(cells, {quoted(json.dumps(types))}))" if types else ""
    connection.execute(
        f"CREATE OR REPLACE TABLE attached_rows AS SELECT image_id{columns} FROM cells; {_VIEW}"
    )


def _purge(store: Store, purged: Purged) -> None:
    with store.state.writing(TOPIC) as transaction:
        transaction.execute(
            "DELETE FROM attached_rows WHERE image_id IN (SELECT value FROM json_each(?))"
            " OR content_hash IN (SELECT value FROM json_each(?))",
            [json.dumps([int(each) for each in purged.image_ids]), json.dumps(purged.hashes)],
        )
    with store.cache.writing() as transaction:
        keys = [(content_key(each),) for each in purged.hashes]
        transaction.executemany("DELETE FROM qualities WHERE content_key = ?", keys)


TABLES = Tables(
    TOPIC,
    state="""
    CREATE TABLE IF NOT EXISTS attached_columns (name TEXT PRIMARY KEY, type TEXT NOT NULL);
    -- `cells` is a JSON object. The hash finds an image that comes back under a new id.
    CREATE TABLE IF NOT EXISTS attached_rows (
        image_id INTEGER PRIMARY KEY, content_hash TEXT NOT NULL, cells TEXT NOT NULL
    );
    """,
    cache="""
    CREATE TABLE IF NOT EXISTS qualities (
        content_key INTEGER PRIMARY KEY, version INTEGER NOT NULL,
        softness REAL NOT NULL, contrast REAL NOT NULL
    );
    """,
    catalog="CREATE TABLE attached_rows (image_id BIGINT);" + _VIEW,
    mirror=_mirror,
    purge=_purge,
    altered=_altered,
)
