"""Settings in the state, as JSON."""

import json
from typing import Any

from cbir_index.store.state.database import Database

SCHEMA = "CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);"
CHOICES = "choices"  # the manifest's folders and models, from which an index is made again


def setting(state: Database, name: str, default: Any = None) -> Any:
    rows = state.rows("SELECT value FROM settings WHERE name = ?", [name])
    return json.loads(rows[0][0]) if rows else default


def set_setting(state: Database, name: str, value: Any) -> None:
    if (text := json.dumps(value)) != json.dumps(setting(state, name)):
        with state.writing("settings") as transaction:
            transaction.execute("REPLACE INTO settings VALUES (?, ?)", [name, text])
