"""Users' own columns, as the state keeps them: by image id, so that they follow a moved file."""

import json
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from cbir_index.annotations.schema import TOPIC, parsed
from cbir_index.arrays import Array
from cbir_index.errors import CbirError, NotFoundError
from cbir_index.export import cell_text
from cbir_index.store.database import Transaction
from cbir_index.store.entries import content_key
from cbir_index.store.store import Store

if TYPE_CHECKING:
    from cbir_index.store.table_files import Column

_TYPES = "SELECT name, type FROM attached_columns ORDER BY rowid"
_CELLS = "SELECT image_id, cells FROM attached_rows"
_NUMBER = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\)")


class Attached:
    def __init__(self, store: Store) -> None:
        self._store = store

    def types(self) -> dict[str, str]:
        return dict(self._store.state.rows(_TYPES))

    def of_images(self, image_ids: Sequence[int]) -> list[dict[str, Any]]:
        """Every column for each image, with None where it has no value."""
        if not (names := self.types()):
            return [{} for _ in image_ids]
        query = f"{_CELLS} WHERE image_id IN (SELECT value FROM json_each(?))"
        found = dict(self._store.state.rows(query, [json.dumps(image_ids)]))
        rows = (parsed(found.get(each, "{}")) for each in image_ids)
        return [{name: row.get(name) for name in names} for row in rows]

    def column(self, name: str) -> dict[int, Any]:
        name, rows = self._existing(name), self._store.state.rows(_CELLS)
        return {image_id: parsed(cells).get(name) for image_id, cells in rows}

    def put(self, entries: Array, columns: Sequence["Column"]) -> dict[str, str]:
        """Set these columns for these images, and return their types. All else stays."""
        with self._store.state.writing(TOPIC) as transaction:
            types = dict(transaction.execute(_TYPES).fetchall())
            rows = _all_rows(transaction)
            spelled = {name.lower(): name for name in types}
            names = [spelled.get(each.name.lower(), each.name) for each in columns]
            ids = entries["image_id"].tolist()
            others = [rows[each] for each in rows.keys() - set(ids)]
            for name, column in zip(names, columns, strict=True):
                is_kept = any(row.get(name) is not None for row in others)
                types[name] = _common_type(types[name], column) if is_kept else column.type
                as_text = types[name] == "VARCHAR"
                for image_id, value in zip(ids, column.values, strict=True):
                    cell = cell_text(value) if as_text and value is not None else value
                    rows.setdefault(image_id, {})[name] = cell
            transaction.executemany(
                "INSERT INTO attached_columns VALUES (?, ?)"
                " ON CONFLICT (name) DO UPDATE SET type = excluded.type",
                types.items(),
            )
            transaction.executemany(
                "REPLACE INTO attached_rows VALUES (?, ?, ?)",
                (
                    (image_id, digest.decode(), json.dumps(rows[image_id]))
                    for image_id, digest in zip(ids, entries["hash"], strict=True)
                ),
            )
        return {name: types[name] for name in names}

    def drop(self, names: Sequence[str]) -> None:
        dropped = {self._existing(name) for name in names}
        with self._store.state.writing(TOPIC) as transaction:
            transaction.executemany("DELETE FROM attached_columns WHERE name = ?", zip(dropped))
            transaction.executemany(
                "UPDATE attached_rows SET cells = ? WHERE image_id = ?",
                (
                    (json.dumps({name: row[name] for name in row.keys() - dropped}), image_id)
                    for image_id, row in _all_rows(transaction).items()
                ),
            )
            transaction.execute("DELETE FROM attached_rows WHERE cells = '{}'")
        self._store.scrub()

    def follow_files(self) -> None:
        """Note edited files, and give a removed image's row to a new one with its content."""
        hashes = dict(self._store.state.rows("SELECT image_id, content_hash FROM attached_rows"))
        if not hashes:
            return
        snapshot = self._store.snapshot()
        entries = snapshot.entries(np.flatnonzero(snapshot.live))
        now = dict(
            zip(entries["image_id"].tolist(), entries["hash"].astype(str).tolist(), strict=True)
        )
        changes = [
            (image_id, now[image_id], image_id)
            for image_id, digest in hashes.items()
            if now.get(image_id, digest) != digest
        ]
        # Only an image that is newer than the row's own can be that one come back.
        gone, taken = sorted(hashes.keys() - now.keys()), set(hashes)
        owners, rows = snapshot.find([content_key(hashes[each]) for each in gone])
        for owner, heir in zip(owners, snapshot.entries(rows)["image_id"].tolist(), strict=True):
            if heir not in taken and gone[owner] in taken and heir > gone[owner]:
                taken ^= {heir, gone[owner]}
                changes.append((heir, now[heir], gone[owner]))
        if changes:
            with self._store.state.writing(TOPIC) as transaction:
                transaction.executemany(
                    "UPDATE OR IGNORE attached_rows SET image_id = ?, content_hash = ?"
                    " WHERE image_id = ?",
                    changes,
                )

    def _existing(self, name: str) -> str:
        spelled = {each.lower(): each for each in self.types()}
        if name.lower() not in spelled:
            known = (
                f"one of {', '.join(spelled.values())}"
                if spelled
                else "one that `cbir attach` added"
            )
            raise NotFoundError(f"no column {name!r} is attached; name {known}")
        return spelled[name.lower()]


def _all_rows(transaction: Transaction) -> dict[int, dict[str, Any]]:
    return {image_id: parsed(cells) for image_id, cells in transaction.execute(_CELLS)}


def _common_type(earlier: str, column: "Column") -> str:
    """A type for a column whose earlier values stay for other images."""
    both = {earlier, column.type}
    if len(both) == 1 or earlier == "VARCHAR" or all(each is None for each in column.values):
        return earlier
    if all(map(_NUMBER.fullmatch, both)):
        return "BIGINT" if all("INT" in kind for kind in both) else "DOUBLE"
    if both == {"DATE", "TIMESTAMP"}:
        return "TIMESTAMP"
    raise CbirError(
        f"the column {column.name!r} is {column.type} here, but other images have it as {earlier}; "
        "correct its values, rename it, or take the earlier one off with --drop"
    )
