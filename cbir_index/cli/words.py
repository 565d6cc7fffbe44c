"""Telling words from file names among the arguments of `cbir search`."""

import os
import re
from collections.abc import Sequence

from cbir_index.cli.output import notify
from cbir_index.media.formats import has_image_suffix

_START_OF_A_PATH = re.compile(r"(~\w*|\.{0,2}|[a-zA-Z]:)[/\\]|\w+://")


def images_and_words(
    arguments: Sequence[str], *, each: bool, by_example: bool = False
) -> tuple[list[str], list[str]]:
    """The file names and the phrases. Single words make one phrase, unless `each` is a query.

    With `by_example`, the options look at no names, so an image's name must be that of a file.
    """
    words = [one for one in arguments if not _names_a_file(one, each, by_example)]
    for name in filter(os.path.isdir, words):
        notify(f'"{name}" is taken as words; to search for the images in that folder, add --each')
    images = [one for one in arguments if one not in words]
    unquoted = words and not each and not any(" " in one for one in words)
    return images, [" ".join(words)] if unquoted else words


def name_notices(phrases: Sequence[str]) -> list[str]:
    """For each image's name that was not taken as a query image."""
    names = (each for each in phrases if has_image_suffix(each) and not os.path.exists(each))
    return [f"there is no file {each} here, so its name was searched for" for each in names]


def _names_a_file(argument: str, folders: bool, by_example: bool) -> bool:
    """Whether it is there, or plainly is a path. "AC/DC" and "12/03/2023" are not."""
    if argument in ("-", os.curdir, os.pardir) or _START_OF_A_PATH.match(argument):
        return True
    if folder := os.path.dirname(argument):
        return os.path.isdir(folder) or has_image_suffix(argument) or not os.path.basename(argument)
    there = os.path.lexists(argument) and (folders or not os.path.isdir(argument))
    return there or (has_image_suffix(argument) and (by_example or "*" in argument))
