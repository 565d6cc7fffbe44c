"""Pictures of what was recognized: the labelled grid and boxes, and the paper's stages (Fig. 8)."""

import colorsys
import zlib

import cv2
import numpy as np

from cbir_index.arrays import Array, Mask, Pixels
from cbir_index.extractors.region_features.masks import workable
from cbir_index.formulas.concepts import grid_cells
from cbir_index.formulas.objects import normalized_colors
from cbir_index.images.decode import Picture
from cbir_index.recognition.paper.objects import PaperObjects, SearchImage
from cbir_index.recognition.results import FoundObject, Recognition

SIDE = 960

_FONT = cv2.FontFace("sans")
_TEXT_SIZE, _LINE_HEIGHT = 15, 22
_TINT = 0.25
_WHITE, _BLACK, _RED, _YELLOW = (255, 255, 255), (0, 0, 0), (220, 0, 0), (240, 200, 0)


def draw_findings(picture: Picture, result: Recognition) -> Pixels:
    canvas = _enlarged(picture.pixels)
    if result.concepts:
        labels = (label for row in result.grid for label in row)
        for cell, label in zip(grid_cells(canvas.shape, len(result.grid)), labels, strict=True):
            view = canvas[cell]
            if label is not None:
                view[:] = (1 - _TINT) * view + _TINT * np.array(_color(label))
                _write(view, label, _color(label))
            view[:1], view[:, :1] = _WHITE, _WHITE
    for found in reversed(result.objects):
        _draw_box(canvas, found, picture)
    return canvas


def draw_stages(picture: Picture, objects: PaperObjects) -> dict[str, Pixels]:
    """Each stage by name, for the best match. Without a match, only the first two exist."""
    image = SearchImage(workable(picture.pixels), objects.options)
    stages = {
        "stage1-colors": _captioned(normalized_colors(image.pixels), "1: normalized colors"),
        "stage2-edges": _captioned(_ink(image.edges), "2: edges"),
    }
    for match in objects.matches(image)[:1]:
        label, learned = objects.label_of(match), objects.state["frames"][match.example]
        region = np.where(match.region[..., None], image.pixels, np.uint8(255))
        palette = np.array([_WHITE, _YELLOW, _RED, _BLACK], np.uint8)
        stages |= {
            "stage3-synchronized": _captioned(
                _ink(match.synchronized), f"3: in the colors of {label}"
            ),
            "stage4-cleaned": _captioned(_ink(match.cleaned), "4: without small particles"),
            "stage5-region": _captioned(region, f"5: F = {match.dissimilarity:.2f}"),
            "stage6-shapes": _captioned(
                palette[2 * learned + match.frame],
                f"6: CS = {match.similarity:.1f}% (black: both, red: learned, yellow: search)",
            ),
            "stage7-probability": _captioned(
                image.pixels, f"7: {label}, P = {match.probability:.1f}%"
            ),
        }
    return stages


def _draw_box(canvas: Array, found: FoundObject, picture: Picture) -> None:
    x, y, width, height = found.box
    scale = np.array([canvas.shape[1] / picture.width, canvas.shape[0] / picture.height])
    left, top = (scale * (x, y)).astype(int).tolist()
    right, bottom = (scale * (x + width, y + height) - 1).astype(int).tolist()
    cv2.rectangle(canvas, (left, top), (right, bottom), _color(found.label), 3)
    # At the foot of the box, since the cells have their names at the top.
    corner = canvas[max(0, bottom - _LINE_HEIGHT) :, left:]
    _write(corner, f"{found.label} {found.probability:.0f}%", _color(found.label))


def _write(view: Array, text: str, ground: tuple[int, ...]) -> None:
    """A line of text in the top left corner of a view, cut off at its edges."""
    width = cv2.getTextSize((0, 0), text, (0, 0), _FONT, _TEXT_SIZE)[2] + 8
    tag = np.full((_LINE_HEIGHT, width, 3), ground, np.uint8)
    cv2.putText(tag, text, (4, _LINE_HEIGHT - 6), _BLACK, _FONT, _TEXT_SIZE)
    view[:_LINE_HEIGHT, :width] = tag[: view.shape[0], : view.shape[1]]


def _color(label: str) -> tuple[int, ...]:
    hue = zlib.crc32(label.encode()) / 2**32
    return tuple(round(255 * value) for value in colorsys.hsv_to_rgb(hue, 0.6, 1))


def _enlarged(pixels: Pixels, interpolation: int = cv2.INTER_LINEAR) -> Array:
    scale = SIDE / max(pixels.shape[:2])
    size = [max(_LINE_HEIGHT, round(side * scale)) for side in pixels.shape[1::-1]]
    return cv2.resize(pixels, size, interpolation=interpolation)


def _captioned(pixels: Pixels, caption: str) -> Pixels:
    canvas = _enlarged(pixels, cv2.INTER_NEAREST)
    _write(canvas, caption, _WHITE)
    return canvas


def _ink(edges: Mask) -> Pixels:
    return np.array([_WHITE, _BLACK], np.uint8)[edges.astype(int)]
