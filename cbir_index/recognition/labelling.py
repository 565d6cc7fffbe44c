"""Keeping the findings of indexed images in step with the examples, in resumable batches."""

import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from cbir_index.errors import ImageError
from cbir_index.images.decode import decode_stream
from cbir_index.media.source import hash_stream, open_bytes
from cbir_index.progress import Progress
from cbir_index.recognition import findings
from cbir_index.recognition.findings import Pending
from cbir_index.recognition.recognizer import Recognizer
from cbir_index.recognition.results import Recognition
from cbir_index.recognition.schema import FINDINGS
from cbir_index.recognition.training import Method, train
from cbir_index.store.fits import pack, unpack
from cbir_index.store.store import Store
from cbir_index.workers.pools import local_pool, map_batches

_COMMIT_SECONDS = 2.0
_STEP = "Labelling"


def label_pending(store: Store, progress: Progress) -> list[str]:
    """Label what the current recognizers have not seen, and return any notices."""
    unreadable: set[str] = set()
    while True:  # Another process may teach or index meanwhile.
        snapshot = store.snapshot()
        method = Method(snapshot.manifest.model)
        if not (pending := findings.pending(store, snapshot, method.fingerprints(store))):
            return []
        if readable := [each for each in pending if each.content_hash not in unreadable]:
            unreadable |= _label(store, method, readable, progress)
            continue
        return [
            f"{len(pending)} images keep their old labels, since they have changed or cannot be "
            f"read, such as {pending[0].paths[0]}; run `cbir index` on their folders"
        ]


def _label(store: Store, method: Method, pending: list[Pending], progress: Progress) -> set[str]:
    """Label these, and return the contents that could not be read."""
    fingerprints, states = train(store, method, progress)
    missing = {item.content_hash for item in pending}
    unsaved: list[tuple[Pending, Recognition]] = []
    done, saved_at = 0, time.monotonic()
    progress(_STEP, 0, len(pending))
    # The states are too large to travel with every batch, so each worker reads them once.
    with tempfile.TemporaryDirectory(prefix="cbir-") as folder, local_pool(len(pending)) as pool:
        for kind, state in states.items():
            Path(folder, kind).write_bytes(pack(state))
        work = partial(label_files, method=method, states=folder)
        try:
            # A file that crashes its worker is simply never among the results.
            for batch, results in map_batches(pool, work, pending, crashed=lambda item: None):
                unsaved += results
                missing -= {item.content_hash for item, _ in results}
                progress(_STEP, done := done + len(batch), len(pending))
                if time.monotonic() - saved_at > _COMMIT_SECONDS:
                    ready, unsaved = unsaved, []
                    if not _save(store, method, fingerprints, ready):
                        return set()
                    saved_at = time.monotonic()
        finally:
            if unsaved:
                _save(store, method, fingerprints, unsaved)
    return missing


def _save(
    store: Store,
    method: Method,
    fingerprints: Mapping[str, str],
    results: Sequence[tuple[Pending, Recognition]],
) -> bool:
    """Commit the results, unless the examples have changed since the recognizers were fitted."""
    with store.cache.writing(FINDINGS) as transaction:
        if method.fingerprints(store) != fingerprints:
            return False
        for kind, fingerprint in fingerprints.items():
            wanted = {item.content_hash: result for item, result in results if kind in item.kinds}
            findings.save(transaction, kind, fingerprint, wanted)
    return True


def label_files(
    batch: Sequence[Pending], *, method: Method, states: str
) -> list[tuple[Pending, Recognition]]:
    """The batch function: each content that one of its files still holds, with its findings."""
    recognizer, results = _load_recognizer(method, states), []
    for item in batch:
        for path in item.paths:
            with suppress(ImageError), open_bytes(path) as stream:
                if hash_stream(stream) == item.content_hash:
                    results.append(
                        (item, recognizer.recognize(decode_stream(stream, path), kinds=item.kinds))
                    )
                    break
    return results


@lru_cache(maxsize=1)
def _load_recognizer(method: Method, states: str) -> Recognizer[Any]:
    files = Path(states).iterdir()
    return method.recognizer({file.name: unpack(file.read_bytes()) for file in files})
