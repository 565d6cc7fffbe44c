"""The parts of a query that are not photos: phrases to find or to avoid, and a sketch."""

import base64
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from cbir_index.advice import shell_line
from cbir_index.arguments import as_list
from cbir_index.arrays import Floats
from cbir_index.errors import CbirError, UsageError
from cbir_index.extractors.words import plain_phrase, sketch_vector, text_vectors
from cbir_index.media.source import content_hash, path_of
from cbir_index.search.request import Request, Texts
from cbir_index.spaces.words import WORDS
from cbir_index.store.index.snapshot import Snapshot

Kind = Literal["text", "not", "sketch"]


class Term(NamedTuple):
    kind: Kind
    given: str  # the phrase as it was typed, or the sketch's path
    identity: str  # equal for equal terms
    vector: Floats = np.empty(0, np.float32)  # in the space `words`, once that is searched

    @property
    def name(self) -> str:
        return self.given if self.kind == "text" else f"{self.kind}:{self.given}"


def no_words(*folders: str) -> CbirError:
    command = shell_line("cbir", "index", *folders, "--words", "fast")
    return CbirError(f"this collection cannot be searched by words yet; run `{command}`")


def phrases(text: Texts, not_text: Texts = None) -> list[Term]:
    """The distinct phrases to find and to avoid."""
    kinds: dict[Kind, Texts] = {"text": text, "not": not_text}
    given = [(kind, each) for kind, texts in kinds.items() for each in as_list(texts)]
    terms = {f"{kind}:{plain_phrase(each)}": (kind, " ".join(each.split())) for kind, each in given}
    return [Term(*term, identity) for identity, term in terms.items()]


def describe_terms(snapshot: Snapshot, request: Request) -> list[Term]:
    """A request's phrases, and its sketch."""
    terms = phrases(request["text"], request["not_text"])
    if (source := request["sketch"]) is None:
        return terms
    if WORDS not in snapshot.spaces:
        raise no_words()
    from cbir_index.extractors.drawing import READING_SIDE
    from cbir_index.images.decode import load_picture

    identity = f"sketch:{content_hash(source)}"
    vector = sketch_vector(load_picture(source, side=READING_SIDE).pixels)
    return [*terms, Term("sketch", path_of(source) or "<image>", identity, _as_logged(vector))]


def encoded(
    snapshot: Snapshot, terms: Sequence[Term], method: str, spaces: list[str]
) -> list[Term]:
    """The terms, ready for a method that ranks in these spaces."""
    if terms and not any(snapshot.spaces[each].encode_text for each in spaces):
        raise UsageError(f"`{method}` takes no words or sketch; leave out `method=`")
    return [
        each._replace(vector=_as_logged(*text_vectors([each.given])))
        if WORDS in spaces and not each.vector.size
        else each
        for each in terms
    ]


def vectors_of(terms: Sequence[Term], *kinds: Kind) -> list[Floats]:
    return [term.vector for term in terms if term.kind in kinds]


def save_terms(terms: Sequence[Term]) -> list[dict[str, str]]:
    """With their vectors, so that refining and the replay need no model."""
    return [
        term._asdict() | {"vector": base64.b64encode(term.vector.astype("<f2").tobytes()).decode()}
        for term in terms
    ]


def load_terms(saved: Sequence[dict[str, Any]]) -> list[Term]:
    vectors = (np.frombuffer(base64.b64decode(each["vector"]), "<f2") for each in saved)
    return [
        Term(**each)._replace(vector=vector.astype(np.float32))
        for each, vector in zip(saved, vectors, strict=True)
    ]


def _as_logged(vector: Floats) -> Floats:
    return vector.astype(np.float16).astype(np.float32)
