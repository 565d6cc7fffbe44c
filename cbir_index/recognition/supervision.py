"""What users have taught, with the marks on hits of `--has`. Those are read from the log."""

import json
from contextlib import suppress
from typing import NamedTuple

from cbir_index.errors import CbirError
from cbir_index.recognition.options import parse_wanted
from cbir_index.recognition.topics import EXAMPLES
from cbir_index.search.stages.listing import MEANING
from cbir_index.store.store import Store

# With a query image, a mark says that the hit is like the query or not, and nothing of a label.
_ON_LABELS = f"""
SELECT content_hash, weight > 0, json_extract(filters, '$.has')
FROM searches JOIN members USING (search_id)
WHERE judged AND method = '{MEANING}' AND image_id > 0 ORDER BY members.at, search_id
"""


class LabelMark(NamedTuple):
    """A content has a label, at `least` percent or more, or lacks at least one of some labels."""

    content_hash: str
    labels: tuple[str, ...]
    present: bool
    least: float = 0.0


class Supervision(NamedTuple):
    """All that users have taught: the revision of the examples, and the marks that stand."""

    revision: int | None
    marks: list[LabelMark]


class OutdatedError(Exception):
    """The examples or the marks have changed while a recognizer was being fitted or used."""


def known_labels(store: Store) -> set[str]:
    return {label for (label,) in store.state.rows("SELECT DISTINCT label FROM example_rows")}


def supervision(store: Store) -> Supervision:
    """What is taught now. The latest mark on a content and a label overrules the others."""
    revision, known = store.state.revisions().get(EXAMPLES), known_labels(store)
    standing: dict[str, dict[tuple[str, ...], LabelMark]] = {}
    for digest, present, wanted in store.state.rows(_ON_LABELS):
        with suppress(CbirError):  # The label has lost its last example.
            asked = dict(parse_wanted(each, known) for each in json.loads(wanted or "[]"))
            marks = standing.setdefault(digest, {})
            if not present:
                labels = tuple(sorted(asked))
                marks[labels] = LabelMark(digest, labels, False)
                continue
            for labels in [each for each in marks if asked.keys() >= set(each)]:
                del marks[labels]
            marks |= {(each,): LabelMark(digest, (each,), True, asked[each]) for each in asked}
    every = (mark for marks in standing.values() for mark in marks.values())
    return Supervision(revision, sorted(each for each in every if each.labels))
