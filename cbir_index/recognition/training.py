"""Recognizers for a collection's examples: fitted when first needed, then kept in the cache."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from cbir_index.arrays import Pixels
from cbir_index.errors import BusyError, StorageError, UsageError
from cbir_index.extractors.learned import ModelChoice, choose_model, load_chosen
from cbir_index.media.source import PathLike
from cbir_index.progress import Progress
from cbir_index.recognition import examples
from cbir_index.recognition.appearance import NO_MODEL, Embedding
from cbir_index.recognition.kernel import State
from cbir_index.recognition.options import METHODS, PaperOptions, check_choice
from cbir_index.recognition.recognizer import Recognizer, fit, fitted_recognizer, paper_recognizer
from cbir_index.recognition.schema import RECOGNITION_VERSION
from cbir_index.store.manifest import Manifest
from cbir_index.store.shortlist_memory import HistogramShortlist
from cbir_index.store.store import Store
from cbir_index.workers.pools import core_count

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Method:
    """`paper` with its options, `learned` with its model, or `classic` with neither."""

    model: ModelChoice | None = None
    paper: PaperOptions | None = None

    @property
    def name(self) -> str:
        return "paper" if self.paper else "learned" if self.model else "classic"

    def fingerprints(self, store: Store) -> dict[str, str]:
        """For each kind that has examples, a hash of all that its recognizer depends on."""
        settings = RECOGNITION_VERSION, self.model and self.model.fingerprint, self.paper
        return {
            kind: hashlib.sha256(repr((digest, settings)).encode()).hexdigest()[:16]
            for kind, digest in examples.digests(store).items()
        }

    def embed(self, pixels: Pixels) -> Embedding:
        if not self.model:
            return NO_MODEL
        return Embedding.of(*load_chosen(self.model).features(pixels))

    def recognizer(self, states: Mapping[str, State]) -> Recognizer[Any]:
        if self.paper:
            return paper_recognizer(states, self.paper, HistogramShortlist)
        return fitted_recognizer(states, self.embed)


def choose_method(
    manifest: Manifest, name: str | None, model: PathLike | None, paper: PaperOptions | None
) -> Method:
    name = name or ("paper" if paper else "learned" if model or manifest.model else "classic")
    check_choice("method", name, METHODS)
    if (paper and name != "paper") or (model and name != "learned"):
        raise UsageError(
            f"these options are for another method than {name}; see `cbir recognize -h`"
        )
    if name != "learned":
        return Method(paper=paper or PaperOptions()) if name == "paper" else Method()
    if model:
        return Method(choose_model(model))
    if not manifest.model:
        raise UsageError("`learned` needs a model; add --model fast or --model best")
    return Method(manifest.model)


def train(
    store: Store, method: Method, progress: Progress
) -> tuple[dict[str, str], dict[str, State]]:
    """Each kind's fingerprint and fitted state, for the examples as they are now."""
    fingerprints = method.fingerprints(store)
    saved = {kind: examples.fitted(store, each) for kind, each in fingerprints.items()}
    unfitted = {kind: examples.of_kind(store, kind) for kind in saved if not saved[kind]}
    states = {kind: state for kind, state in saved.items() if state}
    for kind, stored in unfitted.items():
        step = f"Learning {kind}s"
        taught = list(in_parallel(examples.StoredExample.decoded, stored, step, progress))
        pictures = {row.picture_hash: each.pixels for row, each in zip(stored, taught, strict=True)}
        embeddings = _embeddings(store, method, pictures, progress)
        states[kind] = fit(
            kind, taught, [embeddings[row.picture_hash] for row in stored], method.paper
        )
        # Saving only saves time, so a cache that cannot be written is no reason to fail.
        with suppress(BusyError, StorageError):
            examples.save_fitted(store, kind, method.name, fingerprints[kind], states[kind])
    return fingerprints, states


def in_parallel(
    function: Callable[[Item], Result], items: Sequence[Item], step: str, progress: Progress
) -> Iterator[Result]:
    """The results in order, from a thread on each core."""
    threads = ThreadPoolExecutor(core_count())
    try:
        for done, result in enumerate(threads.map(function, items), start=1):
            progress(step, done, len(items))
            yield result
    finally:
        threads.shutdown(cancel_futures=True)


def _embeddings(
    store: Store, method: Method, pictures: Mapping[str, Pixels], progress: Progress
) -> dict[str, Embedding]:
    """The model runs once on a picture, however often its kind is fitted."""
    if not method.model:
        return dict.fromkeys(pictures, NO_MODEL)
    known = examples.features(store, method.model.fingerprint, [*pictures])

    def halved(digest: str) -> State:
        embedding = method.embed(pictures[digest])
        return {name: array.astype(np.float16) for name, array in vars(embedding).items()}

    missing = [digest for digest in pictures if digest not in known]
    new = dict(
        zip(missing, in_parallel(halved, missing, "Describing examples", progress), strict=True)
    )
    if new:
        with suppress(BusyError, StorageError):
            examples.save_features(store, method.model.fingerprint, new)
    return {
        digest: Embedding(**{name: array.astype(np.float32) for name, array in arrays.items()})
        for digest, arrays in (known | new).items()
    }
