"""Running an ONNX graph on images. The published models and a user's own share one convention."""

import functools
import hashlib
import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cbir_index.arrays import Array, Floats, Pixels, unit_length
from cbir_index.errors import ModelError, UsageError
from cbir_index.extractors.models.cache import cached_files
from cbir_index.extractors.models.extra import gist, require
from cbir_index.extractors.models.recipes import MODELS, RECIPES, WORDS_TEXT, fingerprint
from cbir_index.extractors.models.session import start_session
from cbir_index.progress import Progress, no_progress

IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)[:, None, None]
IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)[:, None, None]
_DEFAULT_SIDE = 224  # for a graph that leaves its height or width open
_LOADING = threading.Lock()
_published: dict[str, "Model"] = {}


class Model:
    """A loaded model. Several threads may call it at once, and each uses one core."""

    def __init__(self, name: str, fingerprint: str, graph: bytes | Path) -> None:
        self.name = name
        self.fingerprint = fingerprint
        self._session = self._start(graph)
        self._input, self._size = self._read_input()
        self._outputs = [output.name for output in self._session.get_outputs()]
        self.dimensions = self._read_dimensions()

    def embed(self, images: Sequence[Pixels]) -> Floats:
        """One unit-length float32 row for each RGB image."""
        vectors = np.empty((len(images), self.dimensions), np.float32)
        # One image a run: dynamic quantization takes its range from all that a run holds, and on
        # a CPU larger runs are no faster.
        for row, image in enumerate(images):
            vectors[row] = self._vector(*self._run(image, self._outputs[:1]))
        return vectors

    def features(self, image: Pixels) -> tuple[Floats, Floats | None]:
        """The image's vector, and its rows × columns × depth patch features if there are any."""
        vector, *others = self._run(image, self._outputs[:2])
        if not others or others[0].ndim != 4:
            return self._vector(vector), None
        return self._vector(vector), self._finite(others[0][0].transpose(1, 2, 0))

    def _start(self, graph: bytes | Path) -> Any:
        require("onnxruntime")
        try:
            return start_session(graph)
        except Exception as error:  # ONNX Runtime's errors share no base.
            raise self._error(
                f"cannot be loaded ({gist(error)})", "export it as one self-contained ONNX file"
            ) from error

    def _read_input(self) -> tuple[str, tuple[int, int]]:
        """The input's name, and its width and height."""
        inputs = self._session.get_inputs()
        if len(inputs) == 1 and inputs[0].type == "tensor(float)" and len(inputs[0].shape) == 4:
            batch, channels, height, width = (
                size if isinstance(size, int) and size > 0 else None for size in inputs[0].shape
            )
            if batch in (1, None) and channels in (3, None):
                return inputs[0].name, (width or _DEFAULT_SIDE, height or _DEFAULT_SIDE)
        found = ", ".join(f"{each.type} {each.shape}" for each in inputs) or "no input"
        raise self._error(
            f"takes {found}", "export it with one float32 input of shape 1 × 3 × height × width"
        )

    def _read_dimensions(self) -> int:
        shape = self._session.get_outputs()[0].shape
        if not shape or not all(isinstance(size, int) for size in shape[1:]):
            shape = self._run(np.zeros((1, 1, 3), np.uint8), self._outputs[:1])[0].shape
        if len(shape) < 2 or shape[1] < 2 or any(size != 1 for size in shape[2:]):
            raise self._error(
                f"returns the shape {list(shape)}", "pool its first output to 1 × dimensions"
            )
        return int(shape[1])

    def _run(self, image: Pixels, outputs: list[str]) -> list[Array]:
        feed = {self._input: prepare(image, self._size)}
        try:
            return [np.asarray(output) for output in self._session.run(outputs, feed)]
        except Exception as error:
            width, height = self._size
            raise self._error(
                f"fails on a {width}×{height} image ({gist(error)})",
                "export it with the fixed height and width that it needs",
            ) from error

    def _vector(self, output: Array) -> Floats:
        if output.size != self.dimensions:
            raise self._error(
                f"returns {output.size} values, not {self.dimensions}",
                "give its first output the fixed shape 1 × dimensions",
            )
        # In double precision, since the squares of large finite values overflow.
        return unit_length(self._finite(output).ravel().astype(np.float64)).astype(np.float32)

    def _finite(self, output: Array) -> Floats:
        if output.dtype.kind not in "fiu" or not np.isfinite(output).all():
            raise self._error(
                "returns values that are not finite numbers",
                "check that it expects RGB normalized by the ImageNet mean and deviation",
            )
        return np.ascontiguousarray(output, np.float32)

    def _error(self, problem: str, fix: str) -> ModelError:
        return ModelError(f"the model {self.name} {problem}; {fix}")


def prepare(image: Pixels, size: tuple[int, int]) -> Floats:
    """The whole image, stretched to `size` (width, height), as a normalized 1 × 3 × h × w array."""
    import cv2  # A search by words uses this package, and no image.

    shrinks = size[0] <= image.shape[1] and size[1] <= image.shape[0]
    pixels = cv2.resize(image, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)
    planes = np.array(cv2.split(pixels), np.float32)
    planes -= 255 * IMAGENET_MEAN
    planes *= 1 / (255 * IMAGENET_DEVIATION)
    return planes[None]


def load_model(name: str, progress: Progress = no_progress) -> Model:
    """An image model's name or the path of an ONNX file, loaded once a process."""
    if name not in RECIPES.keys() - {WORDS_TEXT.name} and not name.lower().endswith(".onnx"):
        raise UsageError(f"unknown model {name!r}; choose {', '.join(MODELS)} or a FILE.onnx")
    with _LOADING:
        if name in RECIPES:
            if name not in _published:
                graph = cached_files(RECIPES[name], progress)[0]
                _published[name] = Model(name, RECIPES[name].fingerprint, graph)
            return _published[name]
        path = os.path.abspath(os.path.expanduser(name))
        try:
            status = os.stat(path)
            return _own_model(path, (status.st_size, status.st_mtime_ns))
        except OSError as error:
            raise ModelError(
                f"cannot read the model {path} ({error.strerror}); put it back, or choose another"
            ) from error


@functools.lru_cache(maxsize=4)
def _own_model(path: str, version: tuple[int, int]) -> Model:
    """`version` only keys the cache, so that a file that has changed is loaded again."""
    graph = Path(path).read_bytes()
    return Model(path, fingerprint("onnx", hashlib.sha256(graph).hexdigest()), graph)
