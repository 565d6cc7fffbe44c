"""The formats of trec_eval. Its fields end at a space, so ids are percent-encoded."""

import os
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote, unquote

import numpy as np

WORDS_PREFIX = "text:"  # of the id of a query by words


def encode_id(name: str) -> str:
    """A name as an id.

    >>> encode_id("/café/50% off.jpg")
    '/café/50%25%20off.jpg'
    """
    return re.sub(r"[\s%\udc80-\udcff]", lambda x: quote(x[0], errors="surrogateescape"), name)


def query_id(name: str) -> str:
    """The id of a query, whose `name` is an image's absolute path, or else what was typed."""
    return ("" if os.path.isabs(name) else WORDS_PREFIX) + encode_id(name)


def decode_id(identifier: str) -> str:
    return unquote(identifier, errors="surrogateescape")


def run_lines(query: str, hits: Iterable[tuple[str, float]], tag: str) -> Iterator[str]:
    """A query's lines of a run, from the id and score of each hit.

    Readers sort by score, in single precision, so a tie is lowered just enough to keep its place.
    """
    ceiling = np.float32(np.inf)
    for rank, (image_id, score) in enumerate(hits, start=1):
        ceiling = min(np.float32(score), np.nextafter(ceiling, np.float32(-np.inf)))
        yield f"{query} Q0 {image_id} {rank} {ceiling:.9g} {tag}"


def qrels_line(query: str, image_id: str, grade: float) -> str:
    return f"{query} 0 {image_id} {grade:g}"
