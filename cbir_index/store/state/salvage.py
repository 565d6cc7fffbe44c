"""Finding damage in a SQLite file, and keeping all of it that still reads."""

import os
import shutil
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from typing import Any, TypeAlias

from cbir_index.errors import BusyError, DamageError, StorageError
from cbir_index.store.files import remove, set_aside
from cbir_index.store.state.database import COMPANIONS, Database, Transaction, connect, translated
from cbir_index.store.state.log import HIT
from cbir_index.system import sync_folder

# Each finds what SQLite cannot: the rowids of altered rows, by table.
Finders: TypeAlias = Sequence[Callable[[Database], dict[str, list[int]]]]

_FIXED_HEADER = 18  # bytes: the signature and the page size, the same in all our files


def examine(database: Database, finders: Finders | None = None) -> None:
    """Raise `DamageError` for damage. `finders` are given for the state."""
    database.close()
    if finders is not None and os.path.exists(database.path) and not os.path.getsize(database.path):
        raise DamageError(f"{database.path} is empty")
    try:
        [(verdict,)] = database.rows("PRAGMA integrity_check(1)")
        _examine_full_text(database)
        if finders is not None and any(_altered(database, finders).values()):
            verdict = "some rows are altered"
    except (sqlite3.Error, UnicodeError) as error:  # Its own tables are no longer as they were.
        verdict = str(error)
    if verdict != "ok":
        raise DamageError(f"{database.path} is damaged ({' '.join(verdict.split())})")


def _examine_full_text(database: Database) -> None:
    """Before 3.44, SQLite checks FTS5 only by a command that needs the right to write."""
    for (table,) in database.rows("SELECT name FROM sqlite_master WHERE sql LIKE '%USING fts5%'"):
        with suppress(BusyError, StorageError):
            database.rows(f"INSERT INTO {table} ({table}) VALUES ('integrity-check')")


def salvage(state: Database, finders: Finders) -> str:
    """Replace the file by one with its readable rows, and say what became of the old one."""
    folder, name = os.path.split(state.path)
    state.close()
    new, working = (Database(f"{state.path}.{each}", state.scripts) for each in ("new", "old"))
    for leftover in (new, working):
        leftover.delete()
    new.create()
    outcome = "started an empty state, since it was missing"
    if os.path.exists(state.path):
        kept = set_aside(folder, name, *COMPANIONS)
        new.close()
        _open_up(kept, working.path, new.path)
        with closing(connect(working.path, "mode=rw")) as source:
            copied = _copy_readable(source, new)
        with new.writing() as transaction:
            for table, rows in _altered(new, finders).items():
                transaction.executemany(f"DELETE FROM {table} WHERE rowid = ?", zip(rows))
                copied -= len(rows)
        outcome = f"salvaged {copied} rows of marks, examples and the like; the old file is {kept}"
    working.delete()
    new.close()
    remove(*(state.path + ending for ending in COMPANIONS))
    os.replace(new.path, state.path)
    sync_folder(folder)
    return outcome


def _altered(state: Database, finders: Finders) -> Mapping[str, list[int]]:
    sound = (
        f"typeof(hits) = 'blob' AND length(hits) % {HIT.itemsize} = 0"
        " AND json_valid(filters) AND json_valid(details)"
    )
    found = {
        "searches": [
            row for (row,) in state.rows(f"SELECT rowid FROM searches WHERE NOT ({sound})")
        ]
    }
    for find in finders:
        found |= find(state)
    return found


def _open_up(damaged: str, copy: str, sound: str) -> None:
    """Copy a file with the header of a sound one, without which SQLite would read none of it."""
    for ending in ("", *COMPANIONS):
        with suppress(FileNotFoundError):
            shutil.copyfile(damaged + ending, copy + ending)
    with open(sound, "rb") as model, open(copy, "r+b") as file:
        file.write(model.read(_FIXED_HEADER + 6))


def _copy_readable(source: Transaction, target: Database) -> int:
    source.text_factory = lambda data: data.decode(errors="replace")
    with suppress(sqlite3.DatabaseError):
        source.execute("PRAGMA writable_schema = ON")  # It then passes over a damaged definition.
    names = target.rows("SELECT name FROM sqlite_master WHERE type = 'table'")
    copied = 0
    with target.writing() as transaction:
        for table in {name for (name,) in names} - {"drives", "sqlite_sequence"}:
            columns = transaction.execute(f"PRAGMA table_info({table})").fetchall()
            keys = [each[1] for each in sorted(columns, key=lambda each: each[5]) if each[5]]
            listed = ", ".join([*([] if keys else ["rowid"]), *(f'"{c[1]}"' for c in columns)])
            slots = ", ".join("?" * (len(columns) + (not keys)))
            for row in _from_both_ends(source, f"SELECT {listed} FROM {table}", keys or ["rowid"]):
                with suppress(sqlite3.IntegrityError):
                    insert = f"INSERT OR IGNORE INTO {table} ({listed}) VALUES ({slots})"
                    copied += transaction.execute(insert, row).rowcount
    return copied


def _from_both_ends(source: Transaction, select: str, keys: list[str]) -> Iterator[Any]:
    """A scan stops at a damaged page, and one from the other end reaches the rows past it."""
    for direction in ("ASC", "DESC"):
        order = ", ".join(f"{key} {direction}" for key in keys)
        try:
            yield from source.execute(f"{select} ORDER BY {order}")
            return
        except (sqlite3.DatabaseError, UnicodeError) as error:
            ours = translated(error, "the state") if isinstance(error, sqlite3.Error) else None
            if ours and not isinstance(ours, DamageError):
                raise ours from None
