"""The full-text index in SQLite: an FTS5 table of lines for each source, and one of its words.

Whole words and phrases are looked up in the lines. Parts of words are looked up in the words, by
trigrams, which is far less to index and to read than the trigrams of every line.
"""

import json
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from cbir_index.arrays import Ints
from cbir_index.search.text.folding import words_of
from cbir_index.search.text.source import Line
from cbir_index.store.state.database import Transaction

LINE_BITS = 16  # A line's key is its item's serial, followed by so many bits for its number.
_SOURCES = "CREATE TABLE IF NOT EXISTS text_sources (name TEXT PRIMARY KEY, version TEXT)"
_TABLES = {
    "stamps": "TABLE {} (stamps)",  # One row, apart from the version, which changes far more often.
    "lines": "VIRTUAL TABLE {} USING fts5(words, place UNINDEXED, tokenize=ascii, columnsize=0)",
    "words": "TABLE {} (word TEXT PRIMARY KEY) WITHOUT ROWID",
    "parts": "VIRTUAL TABLE {} USING fts5(word, tokenize='trigram case_sensitive 1', columnsize=0)",
}


def versions(connection: Transaction) -> dict[str, str]:
    """What each source's tables are up to date with."""
    made = connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'text_sources'").fetchall()
    return dict(connection.execute("SELECT name, version FROM text_sources")) if made else {}


def drop_all(transaction: Transaction) -> None:
    for name in versions(transaction):
        for table in _TABLES:
            transaction.execute(f"DROP TABLE text_{name}_{table}")
    transaction.execute("DROP TABLE IF EXISTS text_sources")


class SourceTables:
    """Reads and writes the tables of one source. All words that it is asked for are folded."""

    def __init__(self, connection: Transaction, name: str) -> None:
        self._connection, self._name = connection, name
        names = (f"text_{name}_{each}" for each in _TABLES)
        self._stamps, self._lines, self._words, self._parts = names

    def create(self) -> None:
        if self._name not in versions(self._connection):
            self._rows(_SOURCES)
            for table, definition in _TABLES.items():
                self._rows("CREATE " + definition.format(f"text_{self._name}_{table}"))
            self._rows(f"INSERT INTO {self._stamps} VALUES (x'')")
            self.set_stamps(np.empty(0, np.int64), "")

    def stamps(self) -> Ints:
        """By serial, the stamp that each item had when its lines were written."""
        [(saved,)] = self._rows(f"SELECT stamps FROM {self._stamps}")
        return np.frombuffer(saved, "<i8")

    def set_stamps(self, stamps: Ints, version: str) -> None:
        saved = np.trim_zeros(stamps, "b").astype("<i8").tobytes() if stamps.any() else b""
        self._rows(f"UPDATE {self._stamps} SET stamps = ? WHERE stamps != ?", saved, saved)
        self._rows("REPLACE INTO text_sources VALUES (?, ?)", self._name, version)

    def delete(self, serials: Ints) -> None:
        self._connection.executemany(
            f"DELETE FROM {self._lines} WHERE rowid >= ? AND rowid < ?",
            ((each << LINE_BITS, each + 1 << LINE_BITS) for each in serials.tolist()),
        )

    def insert(self, lines: Iterable[Line], serials: Ints) -> None:
        """Add lines. `serials` has that of each row of their snapshot."""
        rows: list[tuple[int, str, str | None]] = []
        seen: set[str] = set()
        for row, own in groupby(lines, lambda line: line.row):
            first = int(serials[row]) << LINE_BITS
            for key, line in zip(range(first, first + (1 << LINE_BITS)), own, strict=False):
                if words := words_of(line.text):
                    rows.append((key, " ".join(words), _place(line)))
                    seen.update(words)
        insert = f"INSERT INTO {self._lines} (rowid, words, place) VALUES (?, ?, ?)"
        self._connection.executemany(insert, rows)
        new = f"SELECT value FROM json_each(?) WHERE value NOT IN {self._words}"
        listed = json.dumps(sorted(seen), ensure_ascii=False)
        self._rows(f"INSERT INTO {self._parts} {new}", listed)
        self._rows(f"INSERT INTO {self._words} {new}", listed)

    def lines_with(self, phrases: Sequence[str]) -> Ints:
        """The keys of the lines that hold any of these runs of whole words."""
        [(keys,)] = self._rows(
            f"SELECT group_concat({self._lines}.rowid, ' ') FROM json_each(?)"
            f" CROSS JOIN {self._lines} WHERE {self._lines} MATCH value",
            json.dumps([*map(_quoted, phrases)], ensure_ascii=False),
        )
        return np.fromstring(keys or "", np.int64, sep=" ")

    def words_holding(self, part: str) -> list[str]:
        """The words with this part of three letters or more. Some may be in no line any more."""
        rows = self._rows(f"SELECT word FROM {self._parts}(?)", _quoted(part))
        return [word for (word,) in rows]

    def place(self, key: int) -> tuple[list[float] | None, float | None]:
        """A line's box and time."""
        rows = self._rows(f"SELECT place FROM {self._lines} WHERE rowid = ?", key)
        box, at = json.loads(rows[0][0]) if rows and rows[0][0] else (None, None)
        return box, at

    def _rows(self, query: str, *parameters: object) -> list[Any]:
        return self._connection.execute(query, parameters).fetchall()


def _place(line: Line) -> str | None:
    if line.box is None and line.at is None:
        return None
    box = None if line.box is None else [round(float(each), 5) for each in line.box]
    return json.dumps([box, None if line.at is None else float(line.at)])


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
