"""Recognizing images that the user names, and saving pictures of the findings."""

import os
from dataclasses import replace
from itertools import count
from pathlib import Path

from cbir_index.arrays import Pixels
from cbir_index.errors import CbirError
from cbir_index.images.decode import load_picture
from cbir_index.images.encode import encode_png
from cbir_index.media.source import ImageSource, path_of
from cbir_index.recognition import overlay
from cbir_index.recognition.paper.objects import PaperObjects
from cbir_index.recognition.results import Recognition
from cbir_index.recognition.training import Recognizer

_MAX_STEM_BYTES = 200  # leaves room for the suffixes in a file name


def recognize_image(
    image: ImageSource,
    recognizer: Recognizer,
    grid: int,
    min_probability: float,
    overlay_folder: str | None,
) -> Recognition:
    picture, path = load_picture(image), path_of(image)
    result = recognizer.recognize(picture, grid, min_probability)
    if overlay_folder is None:
        return replace(result, path=path)
    shown, drawings = result, {}
    if isinstance(recognizer.objects, PaperObjects):
        # The paper answers with its best object; the others mostly have the same box.
        shown = replace(result, objects=result.objects[:1])
        drawings = overlay.draw_stages(picture, recognizer.objects)
    large = load_picture(image, side=overlay.SIDE)
    drawings = {"overlay": overlay.draw_findings(large, shown), **drawings}
    stem = os.fsencode(Path(path or "image").stem)[:_MAX_STEM_BYTES]
    start = os.path.join(overlay_folder, stem.decode(errors="ignore"))
    saved = [_save(pixels, f"{start}.{name}") for name, pixels in drawings.items()]
    return replace(result, path=path, overlays=saved)


def _save(pixels: Pixels, start: str) -> str:
    """Write a PNG under the first free name, unless one already holds it. Never overwrite."""
    data = encode_png(pixels)
    try:
        os.makedirs(os.path.dirname(start), exist_ok=True)
        for number in count(1):
            path = f"{start}.png" if number == 1 else f"{start}-{number}.png"
            try:
                with open(path, "xb") as file:
                    file.write(data)
                break
            except FileExistsError:
                if os.path.isfile(path) and Path(path).read_bytes() == data:
                    break
        return path
    except OSError as error:
        cause = str(error.strerror).lower()
        raise CbirError(f"cannot write {start}.png: {cause}; name another folder") from error
