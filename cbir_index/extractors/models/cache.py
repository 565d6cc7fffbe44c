"""Built graphs on disk, so that only the first use needs the weights and the `onnx` package."""

import contextlib
import os
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np

from cbir_index.arrays import Array
from cbir_index.errors import ModelError
from cbir_index.extractors.models.extra import require
from cbir_index.extractors.models.recipes import RECIPES, Recipe
from cbir_index.extractors.user_cache import cache_folder
from cbir_index.progress import Progress, no_progress

# A cached file ends in its checksum, written as an ONNX model's `doc_string` (protobuf field 6,
# eight bytes). It stays a valid file, and one rename publishes content and checksum together.
_SEAL = b"\x32\x08%08x"
_SEAL_BYTES = len(_SEAL % 0)
_BYTES_AT_ONCE = 1 << 20


def cached_paths(recipe: Recipe) -> list[Path]:
    return [cache_folder() / f"{recipe.fingerprint}{suffix}" for suffix in recipe.suffixes]


def cached_files(recipe: Recipe, progress: Progress = no_progress) -> list[Path]:
    """The recipe's files, its graph first. If any is missing or damaged, they are built again."""
    if not is_built(recipe):
        folder = cache_folder()
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with require("filelock").FileLock(folder / f"{recipe.downloads[0].sha256[:12]}.lock"):
                if not is_built(recipe):  # Another process may have built it while this waited.
                    _build(_unbuilt_kin(recipe), progress)
        except OSError as error:
            raise ModelError(
                f"cannot write the model cache {folder} ({error.strerror}); "
                "set CBIR_CACHE to a writable folder with enough space"
            ) from error
    return cached_paths(recipe)


def remembered(name: str, compute: Callable[[], Array]) -> Array:
    """A vector that takes a model some seconds to compute."""
    path = cache_folder() / f"{name}.vector"
    if _is_intact(path):
        return np.frombuffer(path.read_bytes()[:-_SEAL_BYTES], "<f4")
    vector = compute().astype("<f4")
    with contextlib.suppress(OSError):  # The cache may be read-only.
        _write(path, vector.tobytes())
    return vector


def bytes_to_download(recipe: Recipe) -> int:
    from cbir_index.extractors.models.download import bytes_left

    return bytes_left(recipe.downloads, cache_folder()) if _unbuilt_kin(recipe) else 0


def _unbuilt_kin(recipe: Recipe) -> list[Recipe]:
    """All that one download serves is built together, so that the download need not be kept."""
    kin = (each for each in RECIPES.values() if each.downloads == recipe.downloads)
    return [each for each in kin if not is_built(each)]


def _build(recipes: list[Recipe], progress: Progress) -> None:
    from cbir_index.extractors.models.download import fetched

    # A missing package should show before a download, not after.
    require("onnxruntime")
    open_weights = require(f"{__package__}.weights").Weights
    architectures = [require(f"{__package__}.{each.architecture}") for each in recipes]
    with (
        fetched(recipes[0].downloads, cache_folder(), progress) as paths,
        contextlib.closing(open_weights(*paths)) as weights,
    ):
        for done, (recipe, architecture) in enumerate(zip(recipes, architectures, strict=True)):
            progress("Preparing the model", done, len(recipes))
            built = architecture.build(weights, recipe)
            for path, content in zip(cached_paths(recipe), built, strict=True):
                _write(path, content)
        progress("Preparing the model", len(recipes), len(recipes))


def _write(path: Path, content: bytes | bytearray) -> None:
    unfinished = path.with_name(f"{path.name}.part")
    with unfinished.open("wb") as file:
        file.write(content)
        file.write(_SEAL % zlib.crc32(content))
        file.flush()
        os.fsync(file.fileno())  # The download is about to go.
    unfinished.replace(path)


def is_built(recipe: Recipe) -> bool:
    return all(map(_is_intact, cached_paths(recipe)))


def _is_intact(path: Path) -> bool:
    """The checksum is read again only if the file has changed since it was last found right."""
    note = path.with_name(f"{path.name}.checked")
    try:
        status = path.stat()
        version = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}".encode()
        with contextlib.suppress(OSError):
            if note.read_bytes() == version:
                return True
        if not _is_sealed(path, status.st_size - _SEAL_BYTES):
            return False
    except OSError:
        return False
    with contextlib.suppress(OSError):  # The cache may be read-only.
        note.write_bytes(version)
    return True


def _is_sealed(path: Path, length: int) -> bool:
    checksum = 0
    with path.open("rb") as file:
        for start in range(0, length, _BYTES_AT_ONCE):
            checksum = zlib.crc32(file.read(min(_BYTES_AT_ONCE, length - start)), checksum)
        return file.read() == _SEAL % checksum
