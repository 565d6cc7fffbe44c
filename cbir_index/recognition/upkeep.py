"""Keeping features and findings current, and knowing at a glance when they are.

Features follow the index: they are read once a label exists. Findings follow the examples and the
marks, and are made again from those features only when something asks for them.
"""

import hashlib
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from cbir_index.arrays import Floats
from cbir_index.errors import BusyError, StorageError
from cbir_index.recognition import findings
from cbir_index.recognition.findings import Found
from cbir_index.recognition.marks import LabelMark, label_marks
from cbir_index.recognition.method import RecognitionMethod, default_method
from cbir_index.recognition.options import parse_wanted
from cbir_index.recognition.results import Label
from cbir_index.recognition.topics import EXAMPLES, FEATURES, FINDINGS, RECOGNITION_VERSION
from cbir_index.store.index.entries import content_key
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.store import Store

if TYPE_CHECKING:
    from cbir_index.recognition.features import Pending

# What the table `settled` remembers: the index at the last reading, and at the last one that missed
# no file; the describer of the stored features; and what the findings were last made from.
_TRIED, _COMPLETE, _DESCRIBER, _FOUND = "tried", "complete", "describer", "found"


def known_labels(store: Store) -> set[str]:
    return {label for (label,) in store.state.rows("SELECT DISTINCT label FROM example_rows")}


def labels(store: Store) -> list[Label]:
    query = "SELECT kind, label, count(*) FROM example_rows GROUP BY 1, 2 ORDER BY 1, 2"
    return [Label(*row) for row in store.state.rows(query)]


def label_scores(store: Store, snapshot: Snapshot, wanted: list[str]) -> Floats:
    """Each row's lowest percentage among these `LABEL[:PERCENT]`; NaN if it lacks one."""
    conditions = [parse_wanted(each, known_labels(store)) for each in wanted]
    update_features(store)
    unsaved = update_findings(store)
    scores = np.min([findings.showing(store, snapshot, unsaved, *e) for e in conditions], 0)
    # Those that were rejected for several labels at once still have each of them.
    labels = {label for label, _ in conditions}
    marks = [each for each in lessons_now(store)[1] if labels.issuperset(each.labels)]
    rejected = [content_key(each.content_hash) for each in marks if not each.present]
    scores[snapshot.find(rejected)[1]] = np.nan
    return scores


def catch_up(store: Store, *, retry: bool = True) -> list[str]:
    """Label the images that have never been read for it, and return any notices."""
    if EXAMPLES not in store.state.revisions():
        return []
    before = findings_revision(store)
    notices = update_features(store, retry=retry)
    if findings_revision(store) != before:
        update_findings(store)
        store.flush()
    return notices


def update_features(store: Store, *, retry: bool = True) -> list[str]:
    """Read the images that have no features, and return any notices. Without `retry`, those that
    could not be read are left alone until the index changes.
    """
    manifest = store.manifest()
    method = default_method(manifest)
    state = f"{method.describer} {manifest.generation}"
    if _settled(store, _COMPLETE if retry else _TRIED) == state:
        return []
    if not (manifest.tables and known_labels(store)):
        return []
    try:
        unread = _describe_all(store, method)
    except (BusyError, StorageError) as error:
        return [f"labels will catch up later, since {error}"]
    _settle(store, {_TRIED: state} | ({} if unread else {_COMPLETE: state}))
    if not unread:
        return []
    return [
        f"{len(unread)} images keep their old labels, since they have changed or cannot be read, "
        f"such as {unread[0].paths[0]}; run `cbir index` on their folders"
    ]


def update_findings(store: Store) -> dict[str, Found]:
    """Label from the stored features. Returns, by kind, the findings that could not be saved."""
    while True:  # Another process may teach or mark meanwhile.
        taught, marks = lessons_now(store)
        state = findings_state(store, taught)
        if _settled(store, _FOUND) == state or not store.cache.rows("SELECT 1 FROM looks LIMIT 1"):
            return {}
        from cbir_index.recognition.labelling import relabel
        from cbir_index.recognition.training import OutdatedError

        with suppress(OutdatedError):
            method = default_method(store.manifest())
            unsaved = relabel(store, method, marks, lambda: lessons_now(store)[0] == taught)  # noqa: B023
            if not unsaved:
                _settle(store, {_FOUND: state})
            return unsaved


def lessons_now(store: Store) -> tuple[str, list[LabelMark]]:
    """A name for the examples and marks as they are now, and those marks."""
    revision = store.state.revisions().get(EXAMPLES)
    marks = label_marks(store, known_labels(store))
    return f"{revision} {hashlib.sha256(repr(marks).encode()).hexdigest()[:16]}", marks


def findings_state(store: Store, taught: str) -> str:
    """It changes whenever a recognizer or a finding may have."""
    features, manifest = store.cache.revisions().get(FEATURES), store.manifest()
    return f"{RECOGNITION_VERSION} {taught} {features} {manifest.generation}"


def findings_revision(store: Store) -> int:
    return store.cache.revisions().get(FINDINGS, 0)


def _describe_all(store: Store, method: RecognitionMethod) -> "list[Pending]":
    from cbir_index.recognition import features

    if (earlier := _settled(store, _DESCRIBER)) != method.describer:
        with store.cache.writing(FEATURES) as transaction:
            for table in ("looks", "lessons"):
                transaction.execute(f"DELETE FROM {table} WHERE describer = ?", [earlier])
        _settle(store, {_DESCRIBER: method.describer})
    described, snapshot = features.described(store, method), store.snapshot()
    indexed = features.indexed_contents(snapshot)
    if removed := described.difference(indexed):
        features.discard(store, method, removed)
    return features.describe(store, snapshot, method, [x for x in indexed if x not in described])


def _settled(store: Store, step: str) -> str | None:
    rows = store.cache.rows("SELECT state FROM settled WHERE step = ?", [step])
    return rows[0][0] if rows else None


def _settle(store: Store, states: dict[str, str]) -> None:
    with suppress(BusyError, StorageError), store.cache.writing() as transaction:
        transaction.executemany("REPLACE INTO settled VALUES (?, ?)", states.items())
