"""Findings from stored features: a fit and one quick pass, without any file being read."""

from collections.abc import Callable, Sequence
from functools import partial
from math import ceil

import numpy as np

from cbir_index.errors import BusyError, StorageError
from cbir_index.extractors.region_features.record import GRID, RegionFeatures
from cbir_index.recognition import features, findings
from cbir_index.recognition.classifiers.box_regression import around
from cbir_index.recognition.classifiers.concepts import ConceptClassifier
from cbir_index.recognition.classifiers.objects import ObjectClassifier
from cbir_index.recognition.findings import Found, Row
from cbir_index.recognition.marks import LabelMark
from cbir_index.recognition.method import RecognitionMethod
from cbir_index.recognition.options import CONCEPT, PRESENT
from cbir_index.recognition.topics import FINDINGS
from cbir_index.recognition.training import OutdatedError, Trainer, trainers
from cbir_index.search.one_core import one_core
from cbir_index.store.store import Store
from cbir_index.workers.pools import thread_map

_LOADED_AT_ONCE = 4096  # pictures, or about 40 MB
_SCORED_AT_ONCE = 32  # keeps the kernel's values in a core's own cache
_CELLS = GRID**2


def relabel(
    store: Store,
    method: RecognitionMethod,
    marks: Sequence[LabelMark],
    is_current: Callable[[], bool],
) -> dict[str, Found]:
    """Label what the recognizers have not seen. Returns, by kind, what could not be saved."""
    described = features.described(store, method)
    contents = [each for each in features.indexed_contents(store.snapshot()) if each in described]
    unsaved: dict[str, Found] = {}
    for trainer in trainers(store, method, contents, marks):
        kind, fingerprint = trainer.kind, trainer.fingerprint
        done = findings.labelled(store, kind, fingerprint)
        if not (pending := [each for each in contents if each not in done]):
            continue
        label = _labeller(trainer)
        for start in range(0, len(pending), _LOADED_AT_ONCE):
            store.progress(f"Finding {kind}s", start, len(pending))
            loaded = features.load(store, method, pending[start : start + _LOADED_AT_ONCE])
            found = _found(label, loaded)
            for mark in (each for each in trainer.marks if each.content_hash in found):
                digest = mark.content_hash
                found[digest] = _as_marked(kind, found[digest], loaded[digest], mark)
            try:
                with store.cache.writing(FINDINGS) as transaction:
                    if not is_current():
                        raise OutdatedError
                    findings.save(transaction, kind, fingerprint, found)
            except (BusyError, StorageError):
                unsaved.setdefault(kind, {}).update(found)
        store.progress(f"Finding {kind}s", len(pending), len(pending))
    return unsaved


def _labeller(trainer: Trainer) -> Callable[[Sequence[RegionFeatures]], list[list[Row]]]:
    if trainer.kind == CONCEPT:
        return partial(_concept_rows, ConceptClassifier(trainer.state()))
    return partial(_object_rows, ObjectClassifier(trainer.state()))


def _found(
    label: Callable[[Sequence[RegionFeatures]], list[list[Row]]], loaded: dict[str, RegionFeatures]
) -> Found:
    pictures = list(loaded.values())
    parts = [pictures[at : at + _SCORED_AT_ONCE] for at in range(0, len(pictures), _SCORED_AT_ONCE)]
    with one_core():
        rows = [each for part in thread_map(label, parts) for each in part]
    return dict(zip(loaded, rows, strict=True))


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
