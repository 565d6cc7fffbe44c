"""The writing in pictures as an extractor: a row for each line. It loads models where it runs."""

import threading
import zlib
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from cbir_index.errors import ModelError, UsageError
from cbir_index.extractors.extractor import BOX, ITEM, Columns, Extractor, Item
from cbir_index.extractors.learned import ModelChoice
from cbir_index.extractors.writing.model_files import DEFAULT, model_files
from cbir_index.media.source import PathLike, absolute

if TYPE_CHECKING:
    from cbir_index.extractors.writing.networks import Networks

OCR = "ocr"  # its entry among a collection's models
WRITING = "writing"
LINE_TEXT, LINE_CONFIDENCE = "writing-text", "writing-confidence"  # The text is UTF-8.

_VERSION = 1
_FRAMES = 4  # of a video
_LEAST_SHORT_SIDE = (
    1440  # pixels that lines are cut from. JPEGs decode quickly to a whole fraction.
)
_MOST_PIXELS = 40_000_000
_LOADING = threading.Lock()


def choose_ocr(
    wanted: bool | None = True, folder: PathLike | None = None, chosen: ModelChoice | None = None
) -> ModelChoice | None:
    """The models that `ocr=` and `ocr_models=` ask for, where those `chosen` before stay.

    They are loaded now, so that a failure comes before any work.
    """
    if not isinstance(wanted, bool | None):
        raise UsageError("`ocr=` is True or False; a folder of models goes to `ocr_models=`")
    if wanted is False:
        if folder is not None:
            raise UsageError("`ocr_models=` contradicts `ocr=False`")
        return None
    choice = ModelChoice(DEFAULT, DEFAULT)  # What they read stays good when RapidOCR is upgraded.
    if (folder := folder or (chosen or choice).name) != DEFAULT:
        choice = ModelChoice(absolute(folder), model_files(absolute(folder)).fingerprint())
    load_reader(choice)
    return choice


def load_reader(choice: ModelChoice) -> "Networks":
    """The collection's models, which must still be those that it chose."""
    with _LOADING:
        return _networks(choice)


@cache
def _networks(choice: ModelChoice) -> "Networks":
    from cbir_index.extractors.writing.networks import Networks

    files = model_files(choice.name)
    if choice.name != DEFAULT and files.fingerprint() != choice.fingerprint:
        raise ModelError(
            f"the models in {choice.name} have changed; name it again with `ocr_models=`, "
            "and all pictures are read anew"
        )
    return Networks(files)


def writing_extractor(choice: ModelChoice) -> Extractor:
    """Other models make another version, so that old lines serve until they are read again."""
    version = zlib.crc32(f"{_VERSION} {choice.fingerprint}".encode()) >> 1
    return Extractor(WRITING, version, (LINE_TEXT, LINE_CONFIDENCE), partial(_describe, choice))


def _describe(choice: ModelChoice, items: Sequence[Item]) -> Columns:
    from cbir_index.extractors.writing.reading import read_picture

    networks, owners, lines = load_reader(choice), [], []
    for frames in _frames_to_read(items):
        earlier: set[str] = set()
        for place in frames:
            read = read_picture(networks, items[place].enlarged(_side(items[place])))
            new = [each for each in read if each.text not in earlier]
            earlier.update(each.text for each in new)
            owners += [place] * len(new)
            lines += new
    return {
        ITEM: np.array(owners, np.int64),
        LINE_TEXT: np.array([each.text.encode() for each in lines], object),
        LINE_CONFIDENCE: np.array([each.confidence for each in lines], np.float32),
        BOX: np.array([each.box for each in lines], np.float32).reshape(-1, 4),
    }


def _frames_to_read(items: Sequence[Item]) -> Iterator[list[int]]:
    """For each file, the places of a few of its items, evenly spread from the first to the last."""
    for _, group in groupby(range(len(items)), lambda place: items[place].path or place):
        places = [*group]
        yield np.unique(np.linspace(places[0], places[-1], _FRAMES).round().astype(int)).tolist()


def _side(item: Item) -> int:
    short, long = sorted((item.picture.width, item.picture.height))
    divisor = max(1, short // _LEAST_SHORT_SIDE, (short * long / _MOST_PIXELS) ** 0.5)
    return int(long / divisor)
