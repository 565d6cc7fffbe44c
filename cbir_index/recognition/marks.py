"""What marks on the hits of `--has` searches teach. It is read from the log, so undo just works."""

import json
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from cbir_index.errors import CbirError
from cbir_index.recognition.options import parse_wanted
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


def label_marks(store: Store, known: Collection[str]) -> list[LabelMark]:
    """The marks that stand. The latest on a content and a label overrules the others."""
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
    return sorted(mark for marks in standing.values() for mark in marks.values() if mark.labels)
