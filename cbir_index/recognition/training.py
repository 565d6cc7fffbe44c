"""Recognizers for a collection's examples: fitted when first needed, then kept in the cache."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby
from operator import attrgetter
from zipfile import BadZipFile

from cbir_index.errors import BusyError, StorageError
from cbir_index.recognition import examples, features
from cbir_index.recognition.concepts import fit_concepts
from cbir_index.recognition.examples import Listed, StoredExample
from cbir_index.recognition.kernel import State
from cbir_index.recognition.looks import BACKGROUND_PICTURES, Course, Lesson
from cbir_index.recognition.marks import LabelMark
from cbir_index.recognition.method import Method
from cbir_index.recognition.objects import fit_objects
from cbir_index.recognition.options import CONCEPT
from cbir_index.recognition.paper_concepts import fit_paper_concepts
from cbir_index.recognition.paper_objects import fit_paper_objects
from cbir_index.recognition.recognizer import FittedRecognizer, PaperRecognizer, Recognizer, Sight
from cbir_index.recognition.schema import RECOGNITION_VERSION
from cbir_index.recognition.threads import in_parallel
from cbir_index.search.one_core import one_core
from cbir_index.store.index.fits import pack, unpack
from cbir_index.store.store import Store

_MOST_MARKS = 400  # that a fit learns from; the others only decide their own picture


class OutdatedError(Exception):
    """The examples or the marks have changed while a recognizer was being fitted or used."""


class Syllabus:
    """What the recognizer of one kind has to learn. Equal fingerprints give equal recognizers."""

    def __init__(
        self,
        store: Store,
        method: Method,
        taught: Sequence[Listed],
        contents: Sequence[str],
        marks: Sequence[LabelMark],
    ) -> None:
        self._store, self._method, self._taught = store, method, taught
        self.kind, self.marks = taught[0].kind, marks
        self._background = contents[:BACKGROUND_PICTURES]
        settings = RECOGNITION_VERSION, method.describer, method.paper
        facts = settings, [each.example_hash for each in taught], self._background, marks
        self.fingerprint = hashlib.sha256(repr(facts).encode()).hexdigest()[:16]

    def state(self) -> State:
        cache, method = self._store.cache, self._method
        query = "SELECT arrays FROM recognizers WHERE fingerprint = ?"
        if saved := cache.rows(query, [self.fingerprint]):
            with suppress(BadZipFile):  # A damaged one is fitted again.
                return unpack(saved[0][0])
        with one_core():
            state = self._fit()
        # Saving only saves time, so a cache that cannot be written is no reason to fail.
        with suppress(BusyError, StorageError), cache.writing() as transaction:
            if examples.all_exist(self._store, self._taught):  # Else `forget` has erased them.
                row = self.kind, method.name, self.fingerprint, pack(state)
                transaction.execute("REPLACE INTO recognizers VALUES (?, ?, ?, ?)", row)
        return state

    def _fit(self) -> State:
        store, method, step = self._store, self._method, f"Learning {self.kind}s"
        if method.paper:
            stored = self._stored(self._taught)
            decoded = list(in_parallel(StoredExample.decoded, stored, step, store.progress))
            fit = fit_paper_concepts if self.kind == CONCEPT else fit_paper_objects
            return fit(decoded, method.paper)
        marks = self.marks[:_MOST_MARKS]
        marked = features.load(store, method, [each.content_hash for each in marks])
        lessons = self._lessons(step)
        course = Course(
            [each.label for each in self._taught],
            [lessons[each.example_hash] for each in self._taught],
            [each.picture_hash for each in self._taught],
            list(features.load(store, method, self._background).values()),
            [(marked[digest], label, has) for digest, [label], has, _ in marks if digest in marked],
        )
        return (fit_concepts if self.kind == CONCEPT else fit_objects)(course)

    def _stored(self, wanted: Sequence[Listed]) -> list[StoredExample]:
        if len(stored := examples.stored(self._store, wanted)) < len(wanted):
            raise OutdatedError
        return stored

    def _lessons(self, step: str) -> dict[str, Lesson]:
        """An example is described once, however often its kind is fitted."""
        store, method = self._store, self._method
        query = """SELECT example_hash, rows, count, places, picture, alone, outlined
            FROM lessons WHERE describer = ?"""
        rows = store.cache.rows(query, [method.describer])
        known = {digest: Lesson.unpacked(*packed) for digest, *packed in rows}
        missing = self._stored([e for e in self._taught if e.example_hash not in known])
        by_picture = attrgetter("picture_hash")
        pictures = [[*group] for _, group in groupby(sorted(missing, key=by_picture), by_picture)]

        def describe(group: list[StoredExample]) -> dict[str, Lesson]:
            decoded = {each.example_hash: each.decoded() for each in group}
            pixels = decoded[group[0].example_hash].pixels
            sight = Sight(pixels, method.embed, (pixels.shape[1], pixels.shape[0]))
            return {digest: sight.lesson(self.kind, each) for digest, each in decoded.items()}

        described = in_parallel(describe, pictures, step, store.progress)
        new = {digest: lesson for each in described for digest, lesson in each.items()}
        with suppress(BusyError, StorageError), store.cache.writing() as transaction:
            if examples.all_exist(store, self._taught):
                transaction.executemany(
                    "REPLACE INTO lessons VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                    [(method.describer, digest, *each.packed()) for digest, each in new.items()],
                )
        return known | new


def syllabuses(
    store: Store, method: Method, contents: Sequence[str], marks: Sequence[LabelMark]
) -> list[Syllabus]:
    """One for each kind that has examples. `contents` are the indexed ones that have features."""
    found, earlier = [], set[str]()
    held = {each.content_hash for each in marks}.intersection(contents)
    for _, group in groupby(examples.listed(store), attrgetter("kind")):
        taught = list(group)
        labels = {each.label for each in taught}
        # A hit that was rejected for several labels at once does not say which one it lacks. One
        # that was selected for a label of both kinds counts for the concept.
        own = [
            each
            for each in marks
            if each.content_hash in held
            and len(each.labels) == 1
            and each.labels[0] in (labels - earlier if each.present else labels)
        ]
        found.append(Syllabus(store, method, taught, contents, own))
        earlier |= labels
    return found


def train(store: Store, method: Method, marks: Sequence[LabelMark]) -> Recognizer:
    """The recognizer for the examples as they are now. It reads the background if need be."""
    if method.paper:
        states = {each.kind: each.state() for each in syllabuses(store, method, [], [])}
        return PaperRecognizer(states, method.paper)
    snapshot = store.snapshot()
    indexed, described = features.indexed_contents(snapshot), features.described(store, method)
    marked = {each.content_hash for each in marks}.intersection(indexed)
    if needed := sorted({*indexed[:BACKGROUND_PICTURES], *marked} - described):
        with suppress(BusyError, StorageError):
            features.describe(store, snapshot, method, needed)
        described = features.described(store, method)
    contents = [each for each in indexed if each in described]
    states = {each.kind: each.state() for each in syllabuses(store, method, contents, marks)}
    return FittedRecognizer(states, method.embed)
