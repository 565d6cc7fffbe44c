"""The three networks of PP-OCR, between RapidOCR's decoders.

RapidOCR's own pipeline is not used: it downloads what it misses, logs to the terminal, pads each
short word to a long line, and gives the detector a whole picture of any size at once.
"""

import re
import unicodedata
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from cbir_index.arrays import Array, Floats, Pixels
from cbir_index.errors import ModelError
from cbir_index.extractors.models.extra import gist
from cbir_index.extractors.models.session import start_session
from cbir_index.extractors.writing.model_files import ModelFiles

LINE_HEIGHT = 48  # pixels, as the recognizer and the classifier take a line
_CLASSIFIED_WIDTH = 192
_END_MARGIN = 8  # after a line's last letter
_STRIDE = 32  # The detector takes multiples of it.
_TILE_PIXELS = 1_000_000  # The detector needs about 200 bytes for each.
_MOST_CONTOURS = 5000
# RapidOCR's defaults.
_POSTPROCESSING: dict[str, Any] = {"box_thresh": 0.5, "unclip_ratio": 1.6, "use_dilation": True}
_LEFT_TO_RIGHT_RUN = re.compile(r"[A-Za-z\d](?:[A-Za-z\d :*./%+-]*[A-Za-z\d])?|.")


class Networks:
    """Finds lines, tells their direction, and reads them. Threads may share one."""

    def __init__(self, files: ModelFiles) -> None:
        self._detector, self._classifier, self._recognizer = map(_session, files[:3])
        from rapidocr.ch_ppocr_det.utils import DBPostProcess
        from rapidocr.ch_ppocr_rec.utils import CTCLabelDecode

        self._boxes = DBPostProcess(max_candidates=_MOST_CONTOURS, **_POSTPROCESSING)
        self._letters = CTCLabelDecode(self._characters(files))

    def detect(self, pixels: Pixels, scale: float) -> tuple[Floats, Floats]:
        """The corners of each line, clockwise from the top left, and their scores.

        The picture is seen at `scale`, a tile at a time. The tiles' maps are joined before lines
        are traced, so that none is cut.
        """
        height, width = (max(1, round(x * scale / _STRIDE)) * _STRIDE for x in pixels.shape[:2])
        seen = resized(pixels, width, height)
        heat = np.empty((height, width), np.float32)
        for tile, inner in _tiles(height, width):
            heat[tile][inner] = self._heat(seen[tile])[inner]
        corners, scores = self._boxes(heat[None, None], pixels.shape[:2])
        return np.reshape(corners, (-1, 4, 2)).astype(np.float32), np.array(scores)

    def upside_down(self, line: Pixels) -> float:
        """The probability that a line is, judged by its middle."""
        spare = line.shape[1] - _CLASSIFIED_WIDTH
        middle = line[:, max(0, spare // 2) :][:, :_CLASSIFIED_WIDTH]
        padded = np.pad(middle, ((0, 0), (0, max(0, -spare)), (0, 0)), constant_values=128)
        return float(_run(self._classifier, padded)[0, 1])

    def recognize(self, line: Pixels) -> tuple[str, float]:
        """A line's text, and the mean probability of its letters."""
        padded = np.pad(line, ((0, 0), (0, _END_MARGIN), (0, 0)), constant_values=128)
        [(text, confidence)], _ = self._letters(_run(self._recognizer, padded))
        return in_logical_order(text.strip()), confidence

    def _heat(self, tile: Pixels) -> Floats:
        """For each pixel, the probability that it lies in a line."""
        if (tile != tile[0, 0]).any():
            heat = _run(self._detector, tile)[0, 0]
            # An empty ground gives thousands of faint specks, which would crowd out the lines.
            if heat.max() >= self._boxes.box_thresh:
                return heat
        return np.zeros(tile.shape[:2], np.float32)

    def _characters(self, files: ModelFiles) -> list[str]:
        """The recognizer's letters. A trial of both models refuses any of another kind."""
        listed = self._recognizer.get_modelmeta().custom_metadata_map.get("character", "")
        blank = np.zeros((LINE_HEIGHT, 2 * _STRIDE, 3), np.uint8)
        try:
            if not listed and files.characters:
                listed = files.characters.read_text(encoding="utf-8-sig")
            _, _, classes = _run(self._recognizer, blank).shape
            _run(self._detector, blank[:_STRIDE]).reshape(_STRIDE, 2 * _STRIDE)
        except Exception as error:  # ONNX Runtime's errors have no common base.
            raise ModelError(
                f"the models in {files.recognizer.parent} are not those of PP-OCR, version 3 or "
                f"later ({gist(error)})"
            ) from error
        if len(letters := listed.splitlines()) != classes - 2:  # without the blank and the space
            raise ModelError(
                f"{files.recognizer} needs its {classes - 2} characters in a *dict*.txt beside it, "
                f"one a line; {len(letters)} were found"
            )
        return letters


def resized(pixels: Array, width: int, height: int) -> Array:
    halved = 2 * width <= pixels.shape[1]  # Interpolation would skip pixels.
    method = cv2.INTER_AREA if halved else cv2.INTER_LINEAR
    return cv2.resize(pixels, (width, height), interpolation=method)


def in_logical_order(text: str) -> str:
    """A line that was read from left to right, in the order in which it is typed.

    >>> in_logical_order("RE16 םולש") == "שלום RE16"
    True
    """
    if not any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in text):
        return text
    return "".join(reversed(_LEFT_TO_RIGHT_RUN.findall(text)))


def _tiles(height: int, width: int) -> list[tuple[Any, Any]]:
    """Overlapping strips across the longer side, each with the part of it that counts."""
    length, count = max(height, width), -(-height * width // _TILE_PIXELS)
    step = -(-length // count // _STRIDE) * _STRIDE
    strips = [
        (slice(max(0, start - _STRIDE), start + step + _STRIDE), slice(min(start, _STRIDE), None))
        for start in range(0, length, step)
    ]
    return (
        strips if height >= width else [(np.s_[:, tile], np.s_[:, part]) for tile, part in strips]
    )


def _session(path: Path) -> Any:
    try:
        return start_session(path.read_bytes(), any_shape=True)
    except Exception as error:
        raise ModelError(f"cannot load {path} ({gist(error)})") from error


def _run(session: Any, pixels: Pixels) -> Floats:
    """The networks take planes of blue, green and red, from -1 to 1."""
    planes = np.ascontiguousarray(pixels.transpose(2, 0, 1)[None, ::-1], np.float32)
    return session.run(None, {session.get_inputs()[0].name: planes / 127.5 - 1})[0]
