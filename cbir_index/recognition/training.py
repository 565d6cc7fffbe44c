"""Recognizers for a collection's examples: fitted when first needed, then kept in the cache."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby, islice
from operator import attrgetter
from zipfile import BadZipFile

import numpy as np

from cbir_index.errors import BusyError, StorageError
from cbir_index.extractors.region_features.regions import FeatureExtractor
from cbir_index.progress import reporting
from cbir_index.recognition.classifiers.concepts import describe_concept, fit_concepts
from cbir_index.recognition.classifiers.kernel import State
from cbir_index.recognition.classifiers.objects import describe_object, fit_objects
from cbir_index.recognition.classifiers.recognizer import FittedRecognizer
from cbir_index.recognition.classifiers.training_set import (
    BACKGROUND_PICTURES,
    ExampleFeatures,
    TrainingSet,
)
from cbir_index.recognition.examples import storage
from cbir_index.recognition.examples.storage import ExampleKey, StoredExample
from cbir_index.recognition.features import IndexedFeatures
from cbir_index.recognition.method import RecognitionMethod
from cbir_index.recognition.options import CONCEPT
from cbir_index.recognition.paper.concepts import fit_paper_concepts
from cbir_index.recognition.paper.objects import fit_paper_objects
from cbir_index.recognition.paper.recognizer import PaperRecognizer
from cbir_index.recognition.supervision import LabelMark, OutdatedError
from cbir_index.recognition.topics import RECOGNITION_VERSION
from cbir_index.search.one_core import one_core
from cbir_index.store.index.fits import pack, unpack
from cbir_index.store.store import Store
from cbir_index.workers.pools import thread_map

Recognizer = FittedRecognizer | PaperRecognizer

_MOST_MARKS = 400  # that a fit learns from; the others only decide their own picture


class Trainer:
    """Fits the recognizer of one kind. Equal fingerprints give equal recognizers."""

    def __init__(
        self,
        store: Store,
        method: RecognitionMethod,
        taught: Sequence[ExampleKey],
        features: IndexedFeatures | None,
        marks: Sequence[LabelMark],
    ) -> None:
        self._store, self._method, self._taught, self._features = store, method, taught, features
        self.kind, self.marks = taught[0].kind, marks
        # The first hashes are a random sample, which seldom changes.
        self._background = [*islice(features.items, BACKGROUND_PICTURES)] if features else []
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
            if storage.all_exist(self._store, self._taught):  # Else `forget` has erased them.
                row = self.kind, method.name, self.fingerprint, pack(state)
                transaction.execute("REPLACE INTO recognizers VALUES (?, ?, ?, ?)", row)
        return state

    def _fit(self) -> State:
        if paper := self._method.paper:
            fit = fit_paper_concepts if self.kind == CONCEPT else fit_paper_objects
            return fit([*thread_map(StoredExample.decoded, self._stored(self._taught))], paper)
        assert self._features
        load, marks = self._features.load, self.marks[:_MOST_MARKS]
        names, labels = np.unique([each.label for each in self._taught], return_inverse=True)
        pictures = np.unique([each.picture_hash for each in self._taught], return_inverse=True)[1]
        marked = [
            (picture, names.tolist().index(mark.labels[0]), mark.present)
            for mark, picture in zip(marks, load([e.content_hash for e in marks]), strict=True)
        ]
        examples, background = self._example_features(), load(self._background)
        training = TrainingSet(examples, names, labels, pictures, background, marked)
        return (fit_concepts if self.kind == CONCEPT else fit_objects)(training)

    def _stored(self, wanted: Sequence[ExampleKey]) -> list[StoredExample]:
        if len(stored := storage.stored(self._store, wanted)) < len(wanted):
            raise OutdatedError
        return stored

    def _example_features(self) -> list[ExampleFeatures]:
        """The examples' features. Each is described once, however often its kind is fitted."""
        store, method = self._store, self._method
        query = """SELECT example_hash, rows, count, places, picture, alone, outlined
            FROM lessons WHERE describer = ?"""
        rows = store.cache.rows(query, [method.describer])
        known = {digest: ExampleFeatures.unpacked(*packed) for digest, *packed in rows}
        missing = self._stored([e for e in self._taught if e.example_hash not in known])
        by_picture = attrgetter("picture_hash")
        pictures = [[*group] for _, group in groupby(sorted(missing, key=by_picture), by_picture)]
        describe_kind = describe_concept if self.kind == CONCEPT else describe_object

        def describe(group: list[StoredExample]) -> dict[str, ExampleFeatures]:
            decoded = {each.example_hash: each.decoded() for each in group}
            pixels = decoded[group[0].example_hash].pixels
            size = pixels.shape[1], pixels.shape[0]
            extractor = FeatureExtractor(pixels, method.run_model(pixels), size)
            return {digest: describe_kind(extractor, each) for digest, each in decoded.items()}

        step = f"Learning {self.kind}s"
        described = reporting(thread_map(describe, pictures), step, len(pictures), store.progress)
        new = {digest: own for each in described for digest, own in each.items()}
        with suppress(BusyError, StorageError), store.cache.writing() as transaction:
            if storage.all_exist(store, self._taught):
                transaction.executemany(
                    "REPLACE INTO lessons VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                    [(method.describer, digest, *each.packed()) for digest, each in new.items()],
                )
        known |= new
        return [known[each.example_hash] for each in self._taught]


def trainers(
    store: Store,
    method: RecognitionMethod,
    features: IndexedFeatures | None,
    marks: Sequence[LabelMark],
) -> list[Trainer]:
    """A trainer for each kind that has examples. `paper` needs no features."""
    found, earlier = [], set[str]()
    marks = [each for each in marks if features and each.content_hash in features.items]
    for _, group in groupby(storage.listed(store), attrgetter("kind")):
        taught = list(group)
        labels = {each.label for each in taught}
        # A hit that was rejected for several labels at once does not say which one it lacks. One
        # that was selected for a label of both kinds counts for the concept.
        own = [
            each
            for each in marks
            if len(each.labels) == 1
            and each.labels[0] in (labels - earlier if each.present else labels)
        ]
        found.append(Trainer(store, method, taught, features, own))
        earlier |= labels
    return found


def train(store: Store, method: RecognitionMethod, marks: Sequence[LabelMark]) -> Recognizer:
    """The recognizer for the examples as they are now. It reads the background if need be."""
    if method.paper:
        states = {each.kind: each.state() for each in trainers(store, method, None, [])}
        return PaperRecognizer(states, method.paper)
    snapshot = store.snapshot()
    hashes = snapshot.field("hash")
    background = np.unique(hashes[snapshot.live])[:BACKGROUND_PICTURES].tolist()
    wanted = np.isin(hashes, [*background, *(each.content_hash.encode() for each in marks)])
    features = IndexedFeatures(store, snapshot, method, wanted)
    states = {each.kind: each.state() for each in trainers(store, method, features, marks)}
    return FittedRecognizer(states, method.run_model)
