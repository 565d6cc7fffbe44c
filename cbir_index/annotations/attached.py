"""Users' own columns, as the state keeps them: by image id, so that they follow a moved file."""

import json
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from cbir_index.annotations.schema import TOPIC, parsed, shown_rows
from cbir_index.arrays import Array
from cbir_index.errors import CbirError, NotFoundError
from cbir_index.export import cell_text
from cbir_index.store.state.database import Transaction
from cbir_index.store.store import Store

if TYPE_CHECKING:
    from cbir_index.store.catalog.table_files import TypedColumn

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
        rows = shown_rows(self._store.state, image_ids)
        return [{name: rows.get(each, {}).get(name) for name in names} for each in image_ids]

    def column(self, name: str) -> dict[int, Any]:
        name, rows = self._existing(name), shown_rows(self._store.state)
        return {image_id: row.get(name) for image_id, row in rows.items()}

    def put(self, entries: Array, columns: Sequence["TypedColumn"]) -> dict[str, str]:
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


def _common_type(earlier: str, column: "TypedColumn") -> str:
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
        "correct its values, rename it, or take the earlier one off with `drop=`"
    )
