"""Relevance judgments from a CSV file with the columns `query`, `image` and `relevance`."""

import csv
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from cbir_index.errors import CbirError
from cbir_index.media.source import absolute

_COLUMNS = ("query", "image", "relevance")
_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


def read_qrels(path: str, indexed: Callable[[str], str | None]) -> dict[str, set[str]]:
    """The relevant images of each query, as absolute paths.

    `indexed` gives the collection's spelling of a path, or None if it does not hold it.
    """
    judged: dict[tuple[str, str], bool] = {}
    for line, (query_name, image_name, relevance) in _rows(path):
        where = f"{path}, line {line}"
        queries, images = (_meanings(path, name) for name in (query_name, image_name))
        query = next(filter(None, [*map(indexed, queries), *filter(os.path.isfile, queries)]), None)
        image = next(filter(None, map(indexed, images)), None)
        if query is None:
            raise CbirError(f"{where}: there is no image {query_name!r}; correct its path")
        if image is None:
            raise CbirError(f"{where}: {image_name!r} is not indexed; index it or correct its path")
        relevant = _grade(relevance, where) > 0
        if judged.setdefault((query, image), relevant) != relevant:
            raise CbirError(f"{where}: an earlier line judges this pair otherwise; keep only one")
    qrels: dict[str, set[str]] = {}
    for (query, image), relevant in judged.items():
        if relevant and image != query:
            qrels.setdefault(query, set()).add(image)
    return qrels


def _meanings(qrels_path: str, name: str) -> list[str]:
    """A relative path starts at the file's folder, or else at the current one."""
    spellings = dict.fromkeys([os.path.expanduser(name), name.replace("\\", "/")])
    starts = os.path.dirname(qrels_path), ""
    return [absolute(os.path.join(start, each)) for start in starts for each in spellings]


def _grade(text: str, where: str) -> float:
    try:
        grade = _WORDS[text.lower()] if text.lower() in _WORDS else float(text.replace(",", "."))
    except ValueError:
        grade = float("nan")
    if grade != grade:
        raise CbirError(f"{where}: the relevance {text!r} is not a number; write 1 or 0")
    return grade


def _rows(path: str) -> Iterator[tuple[int, list[str]]]:
    """The three cells of each row below the header, whose own line tells the separator."""
    try:
        lines = Path(path).read_text(encoding="utf-8-sig").splitlines(keepends=True)
    except OSError as error:
        raise CbirError(f"cannot read {path}: {str(error.strerror).lower()}") from error
    except UnicodeDecodeError as error:
        raise CbirError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from error
    try:
        start, separator, header = _find_header(path, lines)
        reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
        for row in reader:
            cells = dict(zip(header, (cell.strip() for cell in row), strict=False))
            values = [cells.get(name, "") for name in _COLUMNS]
            if not any(values) or tuple(value.lower() for value in values) == _COLUMNS:
                continue
            if not all(values):
                raise CbirError(
                    f"{path}, line {start + reader.line_num}: the {_COLUMNS[values.index('')]} "
                    "is missing; fill it in or delete the line"
                )
            yield start + reader.line_num, values
    except csv.Error as error:
        raise CbirError(f"{path} is not valid CSV ({error}); check its quotes") from error


def _find_header(path: str, lines: list[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines, start=1):
        for separator in ",;\t|":
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            header = [cell.strip().lower() for cell in cells]
            if all(header.count(name) == 1 for name in _COLUMNS):
                return number, separator, header
    raise CbirError(
        f"{path} has no header that names query, image and relevance once each; add one"
    )
