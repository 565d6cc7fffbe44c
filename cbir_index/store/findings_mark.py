"""A note that no image waits to be labelled, which spares `index` from opening the catalog.

Any note but the expected one, or none, only means that the catalog is asked. It is written and
removed under the catalog's lock, so it cannot outlast a change of the examples.
"""

from contextlib import suppress
from pathlib import Path

from cbir_index.store.layout import FINDINGS_MARK
from cbir_index.store.manifest import Manifest

# Raise this whenever a recognizer's answers change: all that was fitted or found is then redone.
RECOGNITION_VERSION = 1

_NOTHING_TAUGHT = b"nothing taught"


def is_current(folder: str, manifest: Manifest) -> bool:
    try:
        return Path(folder, FINDINGS_MARK).read_bytes() in (_NOTHING_TAUGHT, _note(manifest))
    except OSError:
        return False


def set_current(folder: str, manifest: Manifest, *, taught: bool) -> None:
    with suppress(OSError):
        Path(folder, FINDINGS_MARK).write_bytes(_note(manifest) if taught else _NOTHING_TAUGHT)


def clear(folder: str) -> None:
    Path(folder, FINDINGS_MARK).unlink(missing_ok=True)


def _note(manifest: Manifest) -> bytes:
    model = manifest.model.fingerprint if manifest.model else "no model"
    return f"version {RECOGNITION_VERSION}, generation {manifest.generation}, {model}".encode()
