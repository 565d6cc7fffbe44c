"""What was recognized in the indexed images."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from cbir_index.arrays import Floats
from cbir_index.recognition.options import CONCEPT, OBJECT
from cbir_index.recognition.topics import FINDINGS
from cbir_index.store.index.entries import content_key
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.state.database import Transaction
from cbir_index.store.store import Store

Row: TypeAlias = tuple[Any, ...]  # a label, its percentage, and its number of cells or its box
Found: TypeAlias = dict[str, list[Row]]  # by content

TABLES = {CONCEPT: "concept_rows", OBJECT: "object_rows"}
_SLOTS = {CONCEPT: "?, ?, ?, ?", OBJECT: "?, ?, ?, ?, ?, ?, ?"}


def labelled(store: Store, kind: str, fingerprint: str) -> set[str]:
    """The contents whose findings come from this recognizer."""
    query = "SELECT content_hash FROM labelled WHERE kind = ? AND fingerprint = ?"
    return {digest for (digest,) in store.cache.rows(query, [kind, fingerprint])}


def save(transaction: Transaction, kind: str, fingerprint: str, found: Found) -> None:
    """Replace the findings of one kind for these contents."""
    transaction.executemany(f"DELETE FROM {TABLES[kind]} WHERE content_hash = ?", zip(found))
    done = [(digest, kind, fingerprint) for digest in found]
    transaction.executemany("REPLACE INTO labelled VALUES (?, ?, ?)", done)
    transaction.executemany(f"INSERT INTO {TABLES[kind]} VALUES ({_SLOTS[kind]})", _flat(found))


def remove(store: Store, kind: str, label: str) -> None:
    """Drop a label's findings at once. The kind's others stay until they are replaced."""
    with store.cache.writing(FINDINGS) as transaction:
        transaction.execute(f"DELETE FROM {TABLES[kind]} WHERE label = ?", [label])
        # Teaching the label again would bring back the old fingerprint, but not those rows.
        transaction.execute("DELETE FROM labelled WHERE kind = ?", [kind])


def rows(
    store: Store, kind: str, unsaved: Mapping[str, Found], label: str | None = None
) -> list[tuple[Any, ...]]:
    """A kind's table, or one label's part of it, with newer findings in place of the saved ones."""
    newer = unsaved.get(kind, {})
    query = f"SELECT * FROM {TABLES[kind]} WHERE label = coalesce(?, label)"
    kept = [row for row in store.cache.rows(query, [label]) if row[0] not in newer]
    return kept + [row for row in _flat(newer) if label in (None, row[1])]


def showing(
    store: Store, snapshot: Snapshot, unsaved: Mapping[str, Found], label: str, least: float
) -> Floats:
    """Each row's share or probability of a label, in percent; NaN where it is below `least`."""
    found = [row for kind in TABLES for row in rows(store, kind, unsaved, label) if row[2] >= least]
    owners, places = snapshot.find([content_key(row[0]) for row in found])
    scores = np.full(snapshot.rows, np.nan)
    np.fmax.at(scores, places, np.array([row[2] for row in found])[owners])
    return scores


def _flat(found: Found) -> list[tuple[Any, ...]]:
    return [(digest, *row) for digest, own in found.items() for row in own]
