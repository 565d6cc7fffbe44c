"""The log of searches, and of what was marked and opened in them."""

import json
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from cbir_index.arrays import Array
from cbir_index.errors import DamageError, NotFoundError
from cbir_index.store.index.entries import content_key
from cbir_index.store.state.database import Database, Transaction

SEARCHES, MARKS, OPENINGS = "searches", "marks", "openings"  # topics
COMMAND_LINE = "cli"

# A hit that has been purged keeps its rank, with an `image_id` of 0.
HIT = np.dtype([("image_id", "<i8"), ("hash", "S32"), ("score", "<f8"), ("at", "<f4")])

SCHEMA = f"""
-- A visit is a search and all its refinements. `marked` is the revision of the last change of its
-- marks, and `judged` says whether any stands.
CREATE TABLE IF NOT EXISTS searches (
    search_id INTEGER PRIMARY KEY AUTOINCREMENT, visit INTEGER, refines INTEGER, at REAL NOT NULL,
    source TEXT NOT NULL, method TEXT NOT NULL, query TEXT NOT NULL, query_hash TEXT NOT NULL,
    text TEXT, k INTEGER NOT NULL, latency_ms REAL NOT NULL, feedback INTEGER,
    marked INTEGER, judged INTEGER, filters TEXT NOT NULL, hits BLOB NOT NULL, details TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS from_shell ON searches (search_id) WHERE source = '{COMMAND_LINE}';
CREATE INDEX IF NOT EXISTS by_marking ON searches (marked) WHERE marked IS NOT NULL;
CREATE INDEX IF NOT EXISTS with_marks ON searches (search_id, judged) WHERE judged;
-- No id looks like a rank: `cbir select 2 5` must fail, and not mark search 2.
INSERT INTO sqlite_sequence SELECT 'searches', 999
WHERE NOT EXISTS (SELECT * FROM sqlite_sequence WHERE name = 'searches');

-- A member of a judged search is a marked hit, whose weight is 1 or -1, or else part of its query's
-- profile, whose `image_id` is 0. Feedback follows content, so `key` is a content's.
CREATE TABLE IF NOT EXISTS members (
    search_id INTEGER, image_id INTEGER, key INTEGER, weight REAL NOT NULL, at REAL NOT NULL,
    visit INTEGER NOT NULL, content_hash TEXT, PRIMARY KEY (search_id, image_id, key)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_content ON members (key, search_id, weight, at, visit);

CREATE TABLE IF NOT EXISTS retrievals (
    key INTEGER, visit INTEGER, PRIMARY KEY (key, visit)
) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS openings (
    search_id INTEGER NOT NULL, image_id INTEGER NOT NULL, at REAL NOT NULL
);
"""


class LoggedSearch(NamedTuple):
    """`details` has the query's `profile`, and whatever else it takes to run the search again."""

    search_id: int | None  # None until it is recorded
    visit: int | None
    refines: int | None
    at: float
    source: str
    method: str
    query: str
    query_hash: str
    text: str | None
    k: int
    latency_ms: float
    feedback: bool | None
    filters: dict[str, Any]
    hits: Array
    details: dict[str, Any]


_COLUMNS = ", ".join(LoggedSearch._fields)


class Log:
    def __init__(self, state: Database) -> None:
        self._state = state

    def record(self, search: LoggedSearch) -> int:
        return self.record_all([search])[0]

    def record_all(self, searches: Sequence[LoggedSearch]) -> list[int]:
        with self._state.writing(SEARCHES, durable=False) as transaction:
            return [insert_search(transaction, each) for each in searches]

    def where(self, condition: str, *parameters: Any) -> list[LoggedSearch]:
        rows = self._state.rows(f"SELECT {_COLUMNS} FROM searches WHERE {condition}", parameters)
        try:
            return [
                LoggedSearch._make(
                    (*plain, json.loads(filters), np.frombuffer(hits, HIT), json.loads(details))
                )
                for *plain, filters, hits, details in rows
            ]
        except (ValueError, TypeError):
            raise DamageError(f"a search in {self._state.path} has been altered") from None

    def search(self, search_id: str | int) -> LoggedSearch:
        """`last` is the latest search from the command line."""
        if search_id == "last":
            found = self.where(f"source = '{COMMAND_LINE}' ORDER BY search_id DESC LIMIT 1")
            absent = "no command-line search has been recorded; run `cbir search` first"
        else:
            text = str(search_id)
            sound = text.isascii() and text.isdigit() and len(text) < 19
            found = self.where("search_id = ?", int(text)) if sound else []
            absent = (
                f'no recorded search has the id {text!r}; list them with `cbir sql "from searches"`'
            )
        if not found:
            raise NotFoundError(absent)
        return found[0]

    def lineage(self, search_id: str | int) -> Iterator[LoggedSearch]:
        """A search, then the one that it refines, and so on."""
        found = [self.search(search_id)]
        while found:
            yield found[0]
            found = self.where("search_id = ?", found[0].refines)

    def marks(self, search_id: int | None) -> dict[int, bool]:
        """Whether each marked hit of a search is relevant, by image id."""
        query = "SELECT image_id, weight FROM members WHERE search_id = ? AND image_id > 0"
        return {image: weight > 0 for image, weight in self._state.rows(query, [search_id])}

    def mark(
        self, search: LoggedSearch, places: Sequence[int], *, relevant: bool, undo: bool
    ) -> dict[int, bool]:
        """Give hits a mark, or take that mark back, and return all of the search's."""
        with self._state.writing(MARKS) as transaction:
            marks, ids = self.marks(search.search_id), search.hits["image_id"].tolist()
            changed = [each for each in places if (marks.get(ids[each]) == relevant) == undo]
            set_marks(transaction, search, changed, None if undo else relevant, time.time())
            return self.marks(search.search_id)

    def open(self, search: LoggedSearch, place: int) -> None:
        row = search.search_id, int(search.hits["image_id"][place]), time.time()
        with self._state.writing(OPENINGS, durable=False) as transaction:
            transaction.execute("INSERT INTO openings VALUES (?, ?, ?)", row)

    def in_order(self, after: int = 0) -> Iterator[list[LoggedSearch]]:
        """The later searches, some thousands at a time."""
        while batch := self.where("search_id > ? ORDER BY search_id LIMIT 5000", after):
            yield batch
            after = batch[-1].search_id or 0


def insert_search(transaction: Transaction, search: LoggedSearch) -> int:
    *plain, filters, hits, details = search
    row = (*plain, json.dumps(filters), hits.tobytes(), json.dumps(details, separators=(",", ":")))
    slots = ", ".join("?" * len(row))
    added = transaction.execute(f"INSERT INTO searches ({_COLUMNS}) VALUES ({slots})", row)
    search_id = added.lastrowid or 0
    keys = [content_key(each) for each in hits["hash"].tolist() if each]
    transaction.execute(
        "INSERT OR IGNORE INTO retrievals SELECT value, ? FROM json_each(?)",
        [search.visit or search_id, str(keys)],
    )
    return search_id


def set_marks(
    transaction: Transaction,
    search: LoggedSearch,
    places: Sequence[int],
    relevant: bool | None,
    at: float,
) -> None:
    """A search's profile is among the members for as long as any of its marks stands."""
    search_id, visit = search.search_id, search.visit or search.search_id
    hits = search.hits[["image_id", "hash"]][list(places)].tolist()
    transaction.executemany(
        "DELETE FROM members WHERE search_id = ? AND image_id IN (0, ?)",
        [(search_id, image_id) for image_id, _ in hits],
    )
    add = "INSERT OR IGNORE INTO members VALUES (?, ?, ?, ?, ?, ?, ?)"
    for image_id, digest in hits if relevant is not None else ():
        mark = image_id, content_key(digest), 1 if relevant else -1, at
        transaction.execute(add, (search_id, *mark, visit, digest.decode()))
    standing = transaction.execute("SELECT 1 FROM members WHERE search_id = ?", [search_id])
    judged = bool(standing.fetchall())
    for key, weight in search.details["profile"] if judged else ():
        transaction.execute(add, (search_id, 0, key, weight, search.at, visit, None))
    transaction.execute(
        f"UPDATE searches SET judged = ?, marked = (SELECT revision FROM revisions"
        f" WHERE topic = '{MARKS}') WHERE search_id = ?",
        [judged, search_id],
    )
