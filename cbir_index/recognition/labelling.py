"""Findings from stored features: a fit and one quick pass, without any file being read."""

from collections.abc import Callable, Sequence
from functools import partial
from math import ceil

from cbir_index.errors import BusyError, StorageError
from cbir_index.progress import no_progress
from cbir_index.recognition import features, findings
from cbir_index.recognition.boxes import around
from cbir_index.recognition.concepts import FittedConcepts
from cbir_index.recognition.findings import Found, Row
from cbir_index.recognition.looks import Looks
from cbir_index.recognition.marks import LabelMark
from cbir_index.recognition.method import Method
from cbir_index.recognition.objects import FittedObjects
from cbir_index.recognition.options import CONCEPT, GRID, PRESENT
from cbir_index.recognition.schema import FINDINGS
from cbir_index.recognition.threads import in_parallel
from cbir_index.recognition.training import OutdatedError, Syllabus, syllabuses
from cbir_index.search.one_core import one_core
from cbir_index.store.store import Store

_LOADED_AT_ONCE = 4096  # pictures, or about 40 MB
_SCORED_AT_ONCE = 32  # keeps the kernel's values in a core's own cache
_CELLS = GRID**2


def relabel(
    store: Store, method: Method, marks: Sequence[LabelMark], is_current: Callable[[], bool]
) -> dict[str, Found]:
    """Label what the recognizers have not seen. Returns, by kind, what could not be saved."""
    described = features.described(store, method)
    contents = [each for each in features.indexed_contents(store.snapshot()) if each in described]
    unsaved: dict[str, Found] = {}
    for syllabus in syllabuses(store, method, contents, marks):
        kind, fingerprint = syllabus.kind, syllabus.fingerprint
        done = findings.labelled(store, kind, fingerprint)
        if not (pending := [each for each in contents if each not in done]):
            continue
        label = _labeller(syllabus)
        for start in range(0, len(pending), _LOADED_AT_ONCE):
            store.progress(f"Finding {kind}s", start, len(pending))
            looks = features.load(store, method, pending[start : start + _LOADED_AT_ONCE])
            found = _found(label, looks)
            for mark in (each for each in syllabus.marks if each.content_hash in found):
                digest = mark.content_hash
                found[digest] = _as_marked(kind, found[digest], looks[digest], mark)
            try:
                with store.cache.writing(FINDINGS) as transaction:
                    if not is_current():
                        raise OutdatedError
                    findings.save(transaction, kind, fingerprint, found)
            except (BusyError, StorageError):
                unsaved.setdefault(kind, {}).update(found)
        store.progress(f"Finding {kind}s", len(pending), len(pending))
    return unsaved


def _labeller(syllabus: Syllabus) -> Callable[[Sequence[Looks]], list[list[Row]]]:
    if syllabus.kind == CONCEPT:
        return partial(_concept_rows, FittedConcepts(syllabus.state()))
    return partial(_object_rows, FittedObjects(syllabus.state()))


def _found(label: Callable[[Sequence[Looks]], list[list[Row]]], looks: dict[str, Looks]) -> Found:
    pictures = list(looks.values())
    parts = [pictures[at : at + _SCORED_AT_ONCE] for at in range(0, len(pictures), _SCORED_AT_ONCE)]
    with one_core():
        rows = [each for part in in_parallel(label, parts, "", no_progress) for each in part]
    return dict(zip(looks, rows, strict=True))


def _concept_rows(concepts: FittedConcepts, pictures: Sequence[Looks]) -> list[list[Row]]:
    counts = concepts.counts(concepts.label_cells(pictures))
    return [[(label, 100 * cells / _CELLS, cells) for label, cells in each] for each in counts]


def _object_rows(objects: FittedObjects, pictures: Sequence[Looks]) -> list[list[Row]]:
    found = objects.find(pictures, PRESENT)
    return [[(each.label, each.probability, *each.box) for each in own] for own in found]


def _as_marked(kind: str, rows: list[Row], looks: Looks, mark: LabelMark) -> list[Row]:
    """The user has the last word: a selected hit stays one, and a rejected one has no share."""
    [label] = mark.labels
    others = [row for row in rows if row[0] != label]
    if not mark.present:
        return others
    cells = max(ceil(mark.least * _CELLS / 100), 1)
    least: Row = (
        (label, 100 * cells / _CELLS, cells)
        if kind == CONCEPT
        else (label, max(mark.least, PRESENT), *around(looks.boxes[:1]))
    )
    return [*others, max([*(row for row in rows if row[0] == label), least], key=lambda r: r[1])]
