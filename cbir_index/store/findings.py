"""What was recognized in the indexed images, and which of them still wait for a recognizer."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Floats, Ints
from cbir_index.recognition.results import Recognition
from cbir_index.store.catalog import Connection, insert, register

_TABLES = {"concept": "concept_rows", "object": "object_rows"}


class Pending(NamedTuple):
    """One content, the files that held it when they were indexed, and the kinds that it lacks."""

    content_hash: str
    paths: list[str]
    kinds: list[str]


def pending(connection: Connection, fingerprints: Mapping[str, str]) -> list[Pending]:
    if not fingerprints:
        return []
    register(
        connection, "wanted", {"kind": [*fingerprints], "fingerprint": [*fingerprints.values()]}
    )
    rows = connection.execute(
        """SELECT
            content_hash, list(DISTINCT coalesce(path_bytes, encode(path))), list(DISTINCT kind)
        FROM (FROM image_rows CROSS JOIN wanted)
        ANTI JOIN labelled USING (content_hash, kind, fingerprint)
        GROUP BY content_hash ORDER BY min(serial)"""
    ).fetchall()
    return [Pending(digest, [*map(os.fsdecode, paths)], kinds) for digest, paths, kinds in rows]


def save(
    connection: Connection, kind: str, fingerprint: str, results: Mapping[str, Recognition]
) -> None:
    """Replace the findings of one kind for these contents."""
    if not results:
        return
    register(connection, "done", {"content_hash": [*results]})
    among = "content_hash IN (FROM done)"
    connection.execute(f"DELETE FROM {_TABLES[kind]} WHERE {among}")
    connection.execute(f"DELETE FROM labelled WHERE kind = ? AND {among}", [kind])
    connection.execute("INSERT INTO labelled SELECT *, ?, ? FROM done", [kind, fingerprint])
    if kind == "concept":
        names: Sequence[str] = "percent", "cells"
        rows: list[tuple[str, str, Sequence[float]]] = [
            (digest, label, (percent, sum(row.count(label) for row in result.grid)))
            for digest, result in results.items()
            for label, percent in result.concepts.items()
        ]
    else:
        names = "probability", "x", "y", "w", "h"
        rows = [
            (digest, found.label, (found.probability, *found.box))
            for digest, result in results.items()
            for found in result.objects
        ]
    if rows:
        digests, labels, numbers = zip(*rows, strict=True)
        values = dict(zip(names, np.array(numbers, float).T, strict=True))
        insert(connection, _TABLES[kind], {"content_hash": digests, "label": labels, **values})


def remove(connection: Connection, kind: str, label: str) -> None:
    """Drop a label's findings at once. The kind's others stay until they are replaced."""
    connection.execute(f"DELETE FROM {_TABLES[kind]} WHERE label = ?", [label])
    # Teaching the label again would bring back the old fingerprint, but not those rows.
    connection.execute("DELETE FROM labelled WHERE kind = ?", [kind])


def showing(connection: Connection, label: str, least: float) -> tuple[Ints, Floats]:
    """The images with at least this share or probability of a label, and that percentage.

    Shares are of the known cells and often tie, so the number of cells adds a trace.
    """
    found = connection.execute(
        """SELECT image_id, max(percent + cells * 1e-9) AS score
        FROM (
            SELECT image_id, label, percent, cells FROM concepts
            UNION ALL SELECT image_id, label, probability, 0 FROM objects
        )
        WHERE label = ? AND percent >= ? GROUP BY image_id ORDER BY image_id""",
        [label, least],
    ).fetchnumpy()
    return np.asarray(found["image_id"]), np.asarray(found["score"])
