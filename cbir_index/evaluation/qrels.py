"""Relevance judgments from a CSV or Parquet file, or from one in TREC's format."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np

from cbir_index.annotations.cell_types import parse_boolean
from cbir_index.annotations.locator import Locator
from cbir_index.annotations.sheets import is_parquet, read_sheet
from cbir_index.errors import CbirError
from cbir_index.evaluation.topics import Topic, Topics
from cbir_index.evaluation.trec import WORDS_PREFIX, decode_id
from cbir_index.store.catalog.table_files import read_text
from cbir_index.store.index.snapshot import Snapshot

_Asked: TypeAlias = tuple[str | None, str | None]  # an image's absolute path, words, or both
_Grades: TypeAlias = dict[str, float]  # by path

_COLUMNS = ("query", "text", "image", "relevance")
_TREC_LINE = re.compile(r"(\S+)\s+[Qq]?[\d.]+\s+(\S+)\s+(-?[\d.]+)")


class _QrelsRow(NamedTuple):
    line: int
    query: str
    text: str
    image: str
    relevance: str


def topics_from_qrels(snapshot: Snapshot, path: str) -> Topics:
    """A topic for each query to which the file judges an image relevant."""
    locator = Locator.of(snapshot, path)
    is_trec = not is_parquet(path) and _is_trec(read_text(path))

    @cache
    def meant(name: str, *, indexed: bool) -> str:
        """A name's path. A file that is there, but not indexed, is not taken for a namesake."""
        spellings = [decode_id(name), name] if is_trec else [name]
        found = next(filter(None, map(locator.exactly, spellings)), [])
        outside = next(filter(None, map(locator.on_disk, spellings)), None)
        if not found and not outside:
            found = next(filter(None, map(locator.ending_in, spellings)), [])
        if len(found) > 1:
            raise CbirError(f"{name!r} fits {len(found)} images; give more of its path")
        if found or (outside and not indexed):
            return found[0] if found else str(outside)
        if indexed:
            raise CbirError(f"{name!r} is not indexed; index it or correct its path")
        raise CbirError(f"there is no image {name!r}; correct its path")

    judged: dict[_Asked, _Grades] = {}
    relevant: dict[_Asked, _Grades] = {}
    ids = {}
    for line, query, text, image, relevance in _trec_rows(path) if is_trec else _table_rows(path):
        try:
            words = decode_id(text.removeprefix(WORDS_PREFIX)) if is_trec else text
            asked = meant(query, indexed=False) if query else None, words or None
            found, grade = meant(image, indexed=True), _grade(relevance)
            if judged.setdefault(asked, {}).setdefault(found, grade) != grade:
                raise CbirError("an earlier line judges this pair otherwise; keep only one")
        except CbirError as error:
            raise CbirError(f"{path}, line {line}: {error}") from None
        if grade and found != asked[0]:
            relevant.setdefault(asked, {})[found] = grade
        if is_trec:
            ids.update({asked[0] or words: query or text, found: image})
    if not relevant:
        raise CbirError(f"{path} marks no image as relevant; give some a relevance above 0")
    return Topics([_topic(snapshot, *asked, grades) for asked, grades in relevant.items()], ids)


def _topic(snapshot: Snapshot, path: str | None, text: str | None, grades: _Grades) -> Topic:
    row = int(snapshot.rows_of_paths([path])[0]) if path else -1
    rows, values = snapshot.rows_of_paths(list(grades)), np.array(list(grades.values()))
    return Topic(path, text, row if row >= 0 else None, np.sort(rows), values[np.argsort(rows)])


def _grade(text: str) -> float:
    """A relevance as a number. As in trec_eval, a negative one counts as 0."""
    with suppress(ValueError):
        return float(parse_boolean(text))
    with suppress(ValueError):
        if math.isfinite(grade := float(text.replace(",", "."))):
            return max(0.0, grade)
    raise CbirError(f"the relevance {text!r} is not a number; write 1 or 0")


def _is_trec(text: str) -> bool:
    lines = (line.strip() for line in text.split("\n"))
    first = next((line for line in lines if line and not line.startswith("#")), "")
    return bool(_TREC_LINE.fullmatch(first))


def _trec_rows(path: str) -> Iterator[_QrelsRow]:
    for line, text in enumerate(map(str.strip, read_text(path).split("\n")), start=1):
        if match := _TREC_LINE.fullmatch(text):
            query, words = ("", match[1]) if match[1].startswith(WORDS_PREFIX) else (match[1], "")
            yield _QrelsRow(line, query, words, match[2], match[3])
        elif text and not text.startswith("#"):
            raise CbirError(
                f"{path}, line {line}: a TREC judgment is `QUERY 0 IMAGE RELEVANCE`; "
                "write a space in a name as %20"
            )


def _table_rows(path: str) -> Iterator[_QrelsRow]:
    def find_header(rows: Sequence[list[str]]) -> int:
        for place, row in enumerate(rows):
            query, text, image, relevance = map([cell.lower() for cell in row].count, _COLUMNS)
            if max(query, text) == image == relevance == 1:
                return place
        raise CbirError(
            f"{path} has no header that names query (or text), image and relevance once each; "
            "add one"
        )

    sheet = read_sheet(path, find_header)
    find_header([sheet.names])
    places = map(sheet.place_of, _COLUMNS)
    columns = [[""] * len(sheet.lines) if each is None else sheet.texts(each) for each in places]
    for row in map(_QrelsRow, sheet.lines, *columns):
        given = {"query": row.query or row.text, "image": row.image, "relevance": row.relevance}
        if all(given.values()):
            yield row
        elif any(given.values()):
            lacking = next(name for name, value in given.items() if not value)
            raise CbirError(
                f"{path}, line {row.line}: the {lacking} is missing; fill it in or delete the line"
            )
