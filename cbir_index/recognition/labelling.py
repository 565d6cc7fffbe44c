"""Findings from stored features: a fit and one quick pass, without any file being read."""

from collections.abc import Callable, Sequence
from itertools import chain
from math import ceil

import numpy as np

from cbir_index.errors import BusyError, StorageError
from cbir_index.extractors.region_features.record import GRID, RegionFeatures
from cbir_index.recognition import findings
from cbir_index.recognition.classifiers.box_regression import around
from cbir_index.recognition.classifiers.concepts import ConceptClassifier
from cbir_index.recognition.classifiers.objects import ObjectClassifier
from cbir_index.recognition.features import IndexedFeatures
from cbir_index.recognition.findings import Found, Row
from cbir_index.recognition.method import RecognitionMethod
from cbir_index.recognition.options import CONCEPT, PRESENT
from cbir_index.recognition.supervision import LabelMark, OutdatedError, Supervision, supervision
from cbir_index.recognition.topics import FINDINGS
from cbir_index.recognition.training import Trainer, trainers
from cbir_index.search.one_core import one_core
from cbir_index.store.store import Store
from cbir_index.workers.pools import thread_map

_SAVED_AT_ONCE = 4096  # pictures, which keeps a transaction brief
_SCORED_AT_ONCE = 32  # keeps the kernel's values in a core's own cache
_CELLS = GRID**2


def relabel(
    store: Store, method: RecognitionMethod, features: IndexedFeatures, taught: Supervision
) -> dict[str, Found]:
    """Label what the recognizers have not seen. Returns, by kind, what could not be saved."""
    unsaved: dict[str, Found] = {}
    for trainer in trainers(store, method, features, taught.marks):
        kind, fingerprint = trainer.kind, trainer.fingerprint
        done = findings.labelled(store, kind, fingerprint)
        if not (pending := [each for each in features.items if each not in done]):
            continue
        label, step = _labeller(trainer, features), f"Finding {kind}s"
        for start in range(0, len(pending), _SAVED_AT_ONCE):
            store.progress(step, start, len(pending))
            contents = pending[start : start + _SAVED_AT_ONCE]
            parts = [
                contents[at : at + _SCORED_AT_ONCE]
                for at in range(0, len(contents), _SCORED_AT_ONCE)
            ]
            with one_core():
                found = dict(zip(contents, chain(*thread_map(label, parts)), strict=True))
            for mark in (each for each in trainer.marks if each.content_hash in found):
                digest = mark.content_hash
                found[digest] = _as_marked(kind, found[digest], features.load([digest])[0], mark)
            try:
                with store.cache.writing(FINDINGS) as transaction:
                    if supervision(store) != taught:
                        raise OutdatedError
                    findings.save(transaction, kind, fingerprint, found)
            except (BusyError, StorageError):
                unsaved.setdefault(kind, {}).update(found)
        store.progress(step, len(pending), len(pending))
    return unsaved


def _labeller(
    trainer: Trainer, features: IndexedFeatures
) -> Callable[[list[str]], list[list[Row]]]:
    """A function that gives the findings of each of some contents."""
    if trainer.kind == CONCEPT:
        concepts = ConceptClassifier(trainer.state())
        return lambda contents: _concept_rows(concepts, features.load(contents))
    objects = ObjectClassifier(trainer.state())
    return lambda contents: _object_rows(objects, features.load(contents))


def _concept_rows(
    concepts: ConceptClassifier, pictures: Sequence[RegionFeatures]
) -> list[list[Row]]:
    counts = concepts.counts(concepts.label_cells(np.stack([each.cells for each in pictures])))
    return [[(label, 100 * cells / _CELLS, cells) for label, cells in each] for each in counts]


def _object_rows(objects: ObjectClassifier, pictures: Sequence[RegionFeatures]) -> list[list[Row]]:
    found = objects.find(pictures, PRESENT)
    return [[(each.label, each.probability, *each.box) for each in own] for own in found]


def _as_marked(kind: str, rows: list[Row], picture: RegionFeatures, mark: LabelMark) -> list[Row]:
    """The user has the last word: a selected hit stays one, and a rejected one has no share."""
    [label] = mark.labels
    others = [row for row in rows if row[0] != label]
    if not mark.present:
        return others
    cells = max(ceil(mark.least * _CELLS / 100), 1)
    least: Row = (
        (label, 100 * cells / _CELLS, cells)
        if kind == CONCEPT
        else (label, max(mark.least, PRESENT), *around(picture.boxes[:1]))
    )
    return [*others, max([*(row for row in rows if row[0] == label), least], key=lambda r: r[1])]
