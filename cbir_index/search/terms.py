"""The parts of a query that are not photos: phrases to find or to avoid, and a sketch."""

import base64
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from cbir_index.advice import shell_line
from cbir_index.arrays import Floats
from cbir_index.errors import CbirError
from cbir_index.extractors.words import plain_phrase, sketch_vector, text_vectors
from cbir_index.media.source import ImageSource, content_hash, path_of
from cbir_index.store.snapshot import Snapshot

Kind = Literal["text", "not", "sketch"]


class Wording(NamedTuple):
    """As the user gave them."""

    texts: Sequence[str] = ()
    not_texts: Sequence[str] = ()
    sketch: ImageSource | None = None

    def __bool__(self) -> bool:
        return bool(self.texts or self.not_texts) or self.sketch is not None

    def check(self) -> None:
        for text in (*self.texts, *self.not_texts):
            plain_phrase(text)


class Term(NamedTuple):
    kind: Kind
    given: str  # the phrase as it was typed, or the sketch's path
    identity: str  # equal for equal terms
    vector: Floats

    @property
    def name(self) -> str:
        return self.given if self.kind == "text" else f"{self.kind}:{self.given}"


def no_words(*folders: str) -> CbirError:
    command = shell_line("cbir", "index", *folders, "--words", "fast")
    return CbirError(f"this collection cannot be searched by words yet; run `{command}`")


def describe_terms(snapshot: Snapshot, wording: Wording) -> list[Term]:
    if not wording:
        return []
    if not snapshot.manifest.words:
        raise no_words()
    terms = [_phrase("text", each) for each in wording.texts]
    terms += [_phrase("not", each) for each in wording.not_texts]
    if (source := wording.sketch) is not None:
        from cbir_index.extractors.drawing import READING_SIDE
        from cbir_index.images.decode import load_picture

        identity = f"sketch:{content_hash(source)}"
        vector = sketch_vector(load_picture(source, side=READING_SIDE).pixels)
        terms.append(Term("sketch", path_of(source) or "<image>", identity, _as_logged(vector)))
    return list({term.identity: term for term in terms}.values())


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


def _phrase(kind: Kind, text: str) -> Term:
    identity = f"{kind}:{plain_phrase(text)}"
    return Term(kind, " ".join(text.split()), identity, _as_logged(text_vectors([text])[0]))


def _as_logged(vector: Floats) -> Floats:
    return vector.astype(np.float16).astype(np.float32)
