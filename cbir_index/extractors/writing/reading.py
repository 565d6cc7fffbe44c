"""From a picture to its lines of text: a cheap first look, and a close one where that pays."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from cbir_index.arrays import Floats, Pixels
from cbir_index.extractors.writing.networks import LINE_HEIGHT, Networks, resized
from cbir_index.extractors.writing.scales import look_scales

_SAMPLED_LINES = 8  # that a first look reads, and that tell which way is up

_LEAST_CONFIDENCE = 0.5  # RapidOCR's default
_SURE = 0.9
_TALL = 1.5  # height over width, from which a line runs down the picture; RapidOCR's too
# Reading takes about 0.1 ms for each pixel of a line's length, and a letter is about 20 long.
_LONGEST_LINE, _LENGTH_PER_SQUARE, _MOST_LENGTH = 9600, 160_000, 800_000
_MOST_MISSES = 40  # lines in a row that hold no word: the rest is a texture


class RecognizedLine(NamedTuple):
    text: str
    confidence: float
    box: tuple[float, float, float, float]  # x, y, width and height, as fractions of the picture


def read_picture(networks: Networks, pixels: Pixels) -> list[RecognizedLine]:
    """The lines of a picture in reading order, whichever way up it lies."""
    first, close = look_scales(pixels)
    if first and not _shows_words(networks, pixels, first):
        return []
    corners, _ = networks.detect(pixels, close)
    turns = _quarter_turns(networks, pixels, corners)
    found = [*_read_lines(networks, pixels, np.roll(corners, -turns, axis=1))]
    if not any(_is_word(text, confidence) for text, confidence, _ in found):
        return []  # Leaves and bricks give stray letters.
    order = _reading_order(np.array([each for *_, each in found]), turns)
    return [RecognizedLine(*found[n][:2], _upright_box(found[n][2], pixels)) for n in order]


def _shows_words(networks: Networks, pixels: Pixels, scale: float) -> bool:
    """The first look. The detector alone fires on most photos, so its best lines are read too."""
    corners, scores = networks.detect(pixels, scale)
    best = corners[np.argsort(-scores)[:_SAMPLED_LINES]]
    lines = (_straightened(pixels, each)[:, : 8 * LINE_HEIGHT] for each in best)
    return any(_is_word(*_read_either_way(networks, each)) for each in lines)


def _is_word(text: str, confidence: float) -> bool:
    letters = sum(map(str.isalnum, text))
    return (letters >= 2 and confidence >= _SURE) or (letters >= 4 and confidence >= 0.7)


def _quarter_turns(networks: Networks, pixels: Pixels, corners: Floats) -> int:
    """How often the picture was turned clockwise, by the vote of its longest lines."""
    widths, heights = _sizes(corners)
    lengths = np.maximum(widths / heights, heights / widths)
    votes = np.zeros(4)
    for n in np.argsort(-lengths)[: 2 * _SAMPLED_LINES]:
        flipped = networks.upside_down(_straightened(pixels, corners[n]))
        sideways = int(heights[n] >= _TALL * widths[n])
        votes[[sideways, sideways + 2]] += lengths[n] * np.array([1 - flipped, flipped])
    return int(votes.argmax())


def _read_lines(
    networks: Networks, pixels: Pixels, corners: Floats
) -> Iterator[tuple[str, float, Floats]]:
    """Read the largest writing first, until the picture has had its share of time."""
    squares = max(pixels.shape[:2]) / min(pixels.shape[:2])
    allowed, misses = min(_LENGTH_PER_SQUARE * squares, _MOST_LENGTH), 0
    widths, heights = _sizes(corners)
    for each in corners[np.argsort(-widths * heights, kind="stable")]:
        line = _straightened(pixels, each)
        text, confidence = _read_either_way(networks, line)
        if text and confidence >= (_LEAST_CONFIDENCE if len(text) > 1 else _SURE):
            yield text, confidence, each
        allowed -= (line.shape[1] + LINE_HEIGHT) * (1 if confidence >= _SURE else 2)
        misses = 0 if _is_word(text, confidence) else misses + 1
        if allowed < 0 or misses >= _MOST_MISSES:
            return


def _read_either_way(networks: Networks, line: Pixels) -> tuple[str, float]:
    """The classifier errs on one line in ten, so it only says when to try the other way too."""
    read = networks.recognize(line)
    if read[1] < _SURE and networks.upside_down(line) > 0.5:
        return max(read, networks.recognize(line[::-1, ::-1]), key=lambda each: each[1])
    return read


def _sizes(corners: Floats) -> tuple[Floats, Floats]:
    across, down = (corners[..., n, :] - corners[..., 0, :] for n in (1, 3))
    return np.linalg.norm(across, axis=-1).clip(1), np.linalg.norm(down, axis=-1).clip(1)


def _straightened(pixels: Pixels, corners: Floats) -> Pixels:
    """A line as the networks take it. One that runs downward is laid on its side."""
    width, height = map(round, map(float, _sizes(corners)))
    if height >= _TALL * width:
        corners, width, height = np.roll(corners, -1, axis=0), height, width
    frame = np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float32)
    (left, top), (right, bottom) = corners.min(axis=0).astype(int), corners.max(axis=0).astype(int)
    line = cv2.warpPerspective(
        pixels[top : bottom + 1, left : right + 1],
        cv2.getPerspectiveTransform(corners - np.array([left, top], np.float32), frame),
        (width, height),
        flags=cv2.INTER_CUBIC,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return resized(line, min(round(width * LINE_HEIGHT / height), _LONGEST_LINE), LINE_HEIGHT)


def _reading_order(corners: Floats, turns: int) -> list[int]:
    """Rows from the top, and each from the left, as if the picture were upright."""
    centres = corners.mean(axis=1) @ [1, 1j] * (-1j) ** turns
    downward = np.argsort(centres.imag, kind="stable")
    heights = np.minimum(*_sizes(corners))[downward]
    rows = np.cumsum(np.diff(centres.imag[downward], prepend=-np.inf) > heights / 3)
    return downward[np.lexsort((centres.real[downward], rows))].tolist()


def _upright_box(corners: Floats, pixels: Pixels) -> tuple[float, float, float, float]:
    shares = corners / pixels.shape[1::-1]
    (x, y), (width, height) = shares.min(axis=0), np.ptp(shares, axis=0)
    return x, y, width, height
