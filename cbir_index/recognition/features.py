"""The stored features of indexed images. Each content is read once, in resumable batches."""

import json
import os
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from cbir_index.errors import ImageError
from cbir_index.extractors.region_features.record import RegionFeatures
from cbir_index.media.io_map import io_filter
from cbir_index.media.source import hash_stream, open_bytes
from cbir_index.recognition.method import RecognitionMethod
from cbir_index.recognition.topics import FEATURES, FINDINGS
from cbir_index.store.index.entries import content_key
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.store import Store
from cbir_index.workers.pools import local_pool, map_batches

_COMMIT_SECONDS = 2.0
_STEP = "Labelling"


class Pending(NamedTuple):
    """One content, and the files that held it when they were indexed."""

    content_hash: str
    paths: list[str]


def indexed_contents(snapshot: Snapshot) -> list[str]:
    """In the order of their hashes, so the first ones are a random sample that seldom changes."""
    return np.unique(snapshot.field("hash")[snapshot.live]).astype(str).tolist()


def described(store: Store, method: RecognitionMethod) -> set[str]:
    query = "SELECT content_hash FROM looks WHERE describer = ?"
    return {digest for (digest,) in store.cache.rows(query, [method.describer])}


def load(
    store: Store, method: RecognitionMethod, contents: Sequence[str]
) -> dict[str, RegionFeatures]:
    """The features of those contents that have any, in the order of their hashes."""
    query = """SELECT content_hash, packed FROM looks WHERE describer = ?
        AND content_hash IN (SELECT value FROM json_each(?)) ORDER BY content_hash"""
    rows = store.cache.rows(query, [method.describer, json.dumps(contents)])
    return {digest: RegionFeatures.unpacked(packed) for digest, packed in rows}


def discard(store: Store, method: RecognitionMethod, contents: Collection[str]) -> None:
    with store.cache.writing(FEATURES) as transaction:
        transaction.executemany(
            "DELETE FROM looks WHERE describer = ? AND content_hash = ?",
            [(method.describer, each) for each in contents],
        )


def describe(
    store: Store, snapshot: Snapshot, method: RecognitionMethod, contents: Sequence[str]
) -> list[Pending]:
    """Read and store the features of these contents. Returns those that could not be read."""
    pending = {digest: Pending(digest, []) for digest in contents}
    owners, rows = snapshot.find([content_key(digest) for digest in contents])
    for owner, path in zip(owners.tolist(), snapshot.paths(rows), strict=True):
        pending[contents[owner]].paths.append(path)
    if there := io_filter(lambda each: any(map(os.path.exists, each.paths)), [*pending.values()]):
        _save(store, method, [])  # A collection that cannot be written fails before the work.
        unsaved: list[tuple[str, bytes]] = []
        done, saved_at = 0, time.monotonic()
        store.progress(_STEP, 0, len(there))
        with local_pool(len(there)) as pool:
            work = partial(describe_files, method=method)
            try:
                # A file that crashes its worker is simply never among the results.
                for batch, results in map_batches(pool, work, there, crashed=lambda item: None):
                    unsaved += results
                    for digest, _ in results:
                        del pending[digest]
                    store.progress(_STEP, done := done + len(batch), len(there))
                    if time.monotonic() - saved_at > _COMMIT_SECONDS:
                        ready, unsaved = unsaved, []
                        _save(store, method, ready)
                        saved_at = time.monotonic()
            finally:
                _save(store, method, unsaved)
    return list(pending.values())


def describe_files(
    batch: Sequence[Pending], *, method: RecognitionMethod
) -> list[tuple[str, bytes]]:
    """The batch function: each content that one of its files still holds, with its features."""
    from cbir_index.extractors.region_features.regions import FeatureExtractor
    from cbir_index.images.decode import decode_stream

    results = []
    for digest, paths in batch:
        for path in paths:
            with suppress(ImageError), open_bytes(path) as stream:
                if hash_stream(stream) == digest:
                    picture = decode_stream(stream, path)
                    sight = FeatureExtractor(
                        picture.pixels,
                        method.run_model(picture.pixels),
                        (picture.width, picture.height),
                    )
                    results.append((digest, sight.features.packed()))
                    break
    return results


def _save(store: Store, method: RecognitionMethod, results: Sequence[tuple[str, bytes]]) -> None:
    with store.cache.writing(*([FEATURES, FINDINGS] if results else [])) as transaction:
        rows = [(method.describer, *each) for each in results]
        transaction.executemany("INSERT OR IGNORE INTO looks VALUES (?, ?, ?)", rows)
