"""What was recognized in the indexed images, and which of them still wait for a recognizer."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Floats, Ints
from cbir_index.recognition.results import Recognition
from cbir_index.recognition.schema import FINDINGS
from cbir_index.store.database import Transaction
from cbir_index.store.entries import content_key
from cbir_index.store.snapshot import Snapshot
from cbir_index.store.store import Store

_TABLES = {"concept": "concept_rows", "object": "object_rows"}


class Pending(NamedTuple):
    """One content, the files that held it when they were indexed, and the kinds that it lacks."""

    content_hash: str
    paths: list[str]
    kinds: list[str]


def pending(store: Store, snapshot: Snapshot, fingerprints: Mapping[str, str]) -> list[Pending]:
    query = "SELECT content_hash FROM labelled WHERE kind = ? AND fingerprint = ?"
    done = {
        each[0]: {it for (it,) in store.cache.rows(query, each)} for each in fingerprints.items()
    }
    rows = np.flatnonzero(snapshot.live)
    found: dict[str, Pending] = {}
    for digest, path in zip(_hashes(snapshot, rows), snapshot.paths(rows), strict=True):
        if kinds := [kind for kind in done if digest not in done[kind]]:
            found.setdefault(digest, Pending(digest, [], kinds)).paths.append(path)
    return list(found.values())


def save(
    transaction: Transaction, kind: str, fingerprint: str, results: Mapping[str, Recognition]
) -> None:
    """Replace the findings of one kind for these contents."""
    transaction.executemany(f"DELETE FROM {_TABLES[kind]} WHERE content_hash = ?", zip(results))
    done = [(digest, kind, fingerprint) for digest in results]
    transaction.executemany("REPLACE INTO labelled VALUES (?, ?, ?)", done)
    if kind == "concept":
        shares = [
            (digest, label, float(percent), sum(row.count(label) for row in result.grid))
            for digest, result in results.items()
            for label, percent in result.concepts.items()
        ]
        transaction.executemany("INSERT INTO concept_rows VALUES (?, ?, ?, ?)", shares)
    else:
        objects = [
            (digest, found.label, float(found.probability), *map(int, found.box))
            for digest, result in results.items()
            for found in result.objects
        ]
        transaction.executemany("INSERT INTO object_rows VALUES (?, ?, ?, ?, ?, ?, ?)", objects)


def remove(store: Store, kind: str, label: str) -> None:
    """Drop a label's findings at once. The kind's others stay until they are replaced."""
    with store.cache.writing(FINDINGS) as transaction:
        transaction.execute(f"DELETE FROM {_TABLES[kind]} WHERE label = ?", [label])
        # Teaching the label again would bring back the old fingerprint, but not those rows.
        transaction.execute("DELETE FROM labelled WHERE kind = ?", [kind])


def showing(store: Store, snapshot: Snapshot, label: str, least: float) -> Floats:
    """Each row's share or probability of a label, in percent; NaN where it is below `least`.

    Shares are of the known cells and often tie, so the number of cells adds a trace.
    """
    found = store.cache.rows(
        """SELECT content_hash, max(percent + cells * 1e-9)
        FROM (
            SELECT content_hash, label, percent, cells FROM concept_rows
            UNION ALL SELECT content_hash, label, probability, 0 FROM object_rows
        )
        WHERE label = ? AND percent >= ? GROUP BY content_hash""",
        [label, least],
    )
    owners, rows = snapshot.find([content_key(digest) for digest, _ in found])
    scores = np.full(snapshot.rows, np.nan)
    scores[rows] = np.array([percent for _, percent in found])[owners]
    return scores


def _hashes(snapshot: Snapshot, rows: Ints) -> list[str]:
    return snapshot.entries(rows)["hash"].astype(str).tolist()
