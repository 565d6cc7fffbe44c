"""Telling words from file names among the arguments of `cbir search`."""

import os
from collections.abc import Sequence

from cbir_index.cli.output import notify
from cbir_index.media.formats import has_image_suffix


def images_and_words(arguments: Sequence[str], *, each: bool) -> tuple[list[str], list[str]]:
    """The file names and the phrases. Single words make one phrase, unless `each` is a query."""
    words = [one for one in arguments if not _names_a_file(one, folders=each)]
    for name in filter(os.path.isdir, words):
        notify(f'"{name}" is taken as words; to search for the images in that folder, add --each')
    images = [one for one in arguments if one not in words]
    unquoted = words and not each and not any(" " in one for one in words)
    return images, [" ".join(words)] if unquoted else words


def _names_a_file(argument: str, folders: bool) -> bool:
    if argument in ("-", os.curdir, os.pardir) or "/" in argument or os.sep in argument:
        return True
    there = os.path.lexists(argument) and (folders or not os.path.isdir(argument))
    return there or has_image_suffix(argument)
