"""The tables of attached columns."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from cbir_index.errors import DamageError
from cbir_index.store.identities import HEIRS
from cbir_index.store.state.database import Database
from cbir_index.store.store import Purged, Store, Tables

if TYPE_CHECKING:
    from cbir_index.store.catalog.connection import Connection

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


def shown_rows(
    state: Database, image_ids: Sequence[int] | None = None
) -> dict[int, dict[str, Any]]:
    """Each image's values: its own, over those of the absent images whose heir it is."""
    query = "SELECT coalesce(heir, image_id), cells"
    query += " FROM attached_rows LEFT JOIN image_ids USING (image_id)"
    wanted = "IN (SELECT value FROM json_each(?1))"
    inherited = f"IN (SELECT image_id FROM image_ids WHERE heir {wanted})"
    among = f"WHERE image_id {wanted} OR image_id {inherited}"
    narrowed = ("", []) if image_ids is None else (among, [json.dumps(image_ids)])
    rows: dict[int, dict[str, Any]] = {}
    for image_id, cells in state.rows(f"{query} {narrowed[0]} ORDER BY status DESC", narrowed[1]):
        rows[image_id] = rows.get(image_id, {}) | parsed(cells)
    return rows


def _altered(state: Database) -> dict[str, list[int]]:
    rows = state.rows("SELECT image_id FROM attached_rows WHERE NOT json_valid(cells)")
    return {"attached_rows": [image_id for (image_id,) in rows]} if rows else {}


def _mirror(store: Store, connection: "Connection") -> None:
    from cbir_index.store.catalog.connection import insert, quoted

    types = dict(store.state.rows("SELECT name, type FROM attached_columns ORDER BY rowid"))
    rows = shown_rows(store.state)
    connection.execute("CREATE OR REPLACE TEMPORARY TABLE cells (image_id BIGINT, cells VARCHAR)")
    cells = [json.dumps(each) for each in rows.values()]
    insert(connection, "cells", {"image_id": np.array([*rows], np.int64), "cells": cells})
    columns = f", unnest(from_json(cells, {quoted(json.dumps(types))}))" if types else ""
    connection.execute(
        f"CREATE OR REPLACE TABLE attached_rows AS SELECT image_id{columns} FROM cells; {_VIEW}"
    )


def _purge(store: Store, purged: Purged) -> None:
    with store.state.writing(TOPIC) as transaction:
        transaction.execute(
            "DELETE FROM attached_rows WHERE image_id IN (SELECT value FROM json_each(?))",
            [json.dumps(purged.image_ids)],
        )


_ATTACHED = Tables(
    TOPIC,
    state="""
    CREATE TABLE IF NOT EXISTS attached_columns (name TEXT PRIMARY KEY, type TEXT NOT NULL);
    -- `cells` is a JSON object. The hash is of the content that it was given for.
    CREATE TABLE IF NOT EXISTS attached_rows (
        image_id INTEGER PRIMARY KEY, content_hash TEXT NOT NULL, cells TEXT NOT NULL
    );
    """,
    cache="DROP TABLE IF EXISTS qualities;",  # Format 2 had it, and no purge would reach it now.
    catalog="CREATE TABLE attached_rows (image_id BIGINT);" + _VIEW,
    mirror=_mirror,
    purge=_purge,
    altered=_altered,
)
TABLES = (_ATTACHED, Tables(HEIRS, mirror=_mirror))
