"""Built graphs on disk, so that only the first use needs the weights and the `onnx` package."""

import contextlib
import fcntl
import os
import zlib
from pathlib import Path

from cbir_index.errors import ModelError
from cbir_index.extractors.models.extra import require
from cbir_index.extractors.models.recipes import Recipe
from cbir_index.extractors.models.weights import read_weights

# A cached file ends in its checksum, written as the model's `doc_string` (protobuf field 6, eight
# bytes). It stays a valid ONNX file, and one rename publishes graph and checksum together.
_SEAL = b"\x32\x08%08x"
_SEAL_BYTES = len(_SEAL % 0)


def graph_path(recipe: Recipe) -> Path:
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    folder = Path(os.environ.get("CBIR_CACHE") or user_cache / "cbir-index")
    return folder.expanduser() / f"{recipe.fingerprint}.onnx"


def cached_graph(recipe: Recipe) -> bytes:
    """The recipe's ONNX graph. One that is missing or damaged is built again."""
    path = graph_path(recipe)
    if graph := _read_intact(path):
        return graph
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            # Another process may have built it while this one waited.
            return _read_intact(path) or _build(recipe, path)
    except OSError as error:
        raise ModelError(
            f"cannot write the model cache {path.parent} ({error.strerror}); "
            "set CBIR_CACHE to a writable folder"
        ) from error


def _read_intact(path: Path) -> bytes | None:
    with contextlib.suppress(OSError):
        sealed = path.read_bytes()
        if sealed.endswith(_SEAL % zlib.crc32(memoryview(sealed)[:-_SEAL_BYTES])):
            return sealed
    return None


def _build(recipe: Recipe, path: Path) -> bytes:
    architecture = require(f"{__package__}.{recipe.architecture}")
    safetensors = require("safetensors.numpy")
    graph = architecture.build(safetensors.load(read_weights(recipe)), recipe.side)
    sealed = graph + _SEAL % zlib.crc32(graph)
    unfinished = path.with_suffix(".part")
    unfinished.write_bytes(sealed)
    unfinished.replace(path)
    return sealed
