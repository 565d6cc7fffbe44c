"""Keeping findings current, and knowing at a glance when they are.

Features follow the index once a label exists. Findings follow the examples and the marks, and are
made again from those features only when something asks for them.
"""

import hashlib
from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from cbir_index.arrays import Floats
from cbir_index.errors import BusyError, StorageError
from cbir_index.extractors.learned import ModelChoice
from cbir_index.extractors.region_features.extractor import NAME, region_extractor
from cbir_index.ingest.on_demand import drop_tables
from cbir_index.recognition import findings
from cbir_index.recognition.features import IndexedFeatures
from cbir_index.recognition.method import default_method
from cbir_index.recognition.options import parse_wanted
from cbir_index.recognition.results import Label
from cbir_index.recognition.supervision import OutdatedError, known_labels, supervision
from cbir_index.recognition.topics import RECOGNITION_VERSION
from cbir_index.store.index.entries import content_key
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.store import Store

# What the table `settled` remembers: the extractor in use, and what the findings were made from.
_EXTRACTOR, _FOUND = "extractor", "found"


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
    asked = {label for label, _ in conditions}
    marks = [each for each in supervision(store).marks if asked.issuperset(each.labels)]
    rejected = [content_key(each.content_hash) for each in marks if not each.present]
    scores[snapshot.find(rejected)[1]] = np.nan
    return scores


def due_extractors(store: Store, models: Mapping[str, ModelChoice]) -> list[str]:
    """The on-demand extractor that an index run includes while any label is taught."""
    return [region_extractor(default_method(models).model).name] if known_labels(store) else []


def update_features(store: Store) -> list[str]:
    """Read the images that have no features, and return any notices."""
    if not known_labels(store):
        return []
    drop_former_features(store)
    snapshot = store.snapshot()
    method = default_method(snapshot.manifest.models)
    if not len(unread := IndexedFeatures(store, snapshot, method, True).unread):
        return []
    return [
        f"{len(unread)} images keep their old labels, since they have changed or cannot be read, "
        f"such as {snapshot.paths(unread[:1])[0]}; run `cbir index` on their folders"
    ]


def drop_former_features(store: Store) -> None:
    """Once another model labels the images, drop the features of the others."""
    for name in due_extractors(store, store.manifest().models):
        if _settled(store, _EXTRACTOR) != name and drop_features(store, keep=name):
            _settle(store, _EXTRACTOR, name)


def drop_features(store: Store, keep: str | None = None) -> bool:
    """Drop the tables of region features. Returns False if the index was busy or read-only."""
    names = {name for name in store.manifest().tables if name.startswith(NAME) and name != keep}
    drop_tables(store, *names)
    return names.isdisjoint(store.manifest().tables)


def update_findings(store: Store) -> dict[str, findings.Found]:
    """Label from the stored features. Returns, by kind, the findings that could not be saved."""
    while known_labels(store):  # Another process may teach or mark meanwhile.
        taught, snapshot = supervision(store), store.snapshot()
        method = default_method(snapshot.manifest.models)
        features = IndexedFeatures(store, snapshot, method, False)
        facts = RECOGNITION_VERSION, taught, snapshot.manifest.generation, len(features.files)
        state = hashlib.sha256(repr(facts).encode()).hexdigest()
        if not len(features.files) or _settled(store, _FOUND) == state:
            break
        from cbir_index.recognition.labelling import relabel

        with suppress(OutdatedError):
            if not (unsaved := relabel(store, method, features, taught)):
                _settle(store, _FOUND, state)
            return unsaved
    return {}


def _settled(store: Store, step: str) -> str | None:
    rows = store.cache.rows("SELECT state FROM settled WHERE step = ?", [step])
    return rows[0][0] if rows else None


def _settle(store: Store, step: str, state: str) -> None:
    with suppress(BusyError, StorageError), store.cache.writing() as transaction:
        transaction.execute("REPLACE INTO settled VALUES (?, ?)", [step, state])
