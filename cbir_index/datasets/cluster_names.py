"""Names for clusters: the words of `vocabulary.txt` that fit their images best."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from cbir_index.arrays import Floats, Ints, unit_length
from cbir_index.extractors.models import cache, recipes
from cbir_index.extractors.words import LOGIT_SCALE, text_vectors
from cbir_index.progress import Progress
from cbir_index.spaces.words import WORDS
from cbir_index.store.index.snapshot import Snapshot

_LISTED = (Path(__file__).parent / "vocabulary.txt").read_text(encoding="utf-8")
VOCABULARY = re.split(r", |\n", _LISTED.strip())

_IMAGES_ASKED = 50  # of each cluster
_MOST_WORDS = 3
_LEAST_SHARE = 0.3  # of the best word's votes, for another to be named too
_WORDS_AT_ONCE = 32


def name_clusters(
    snapshot: Snapshot, clusters: Sequence[Ints], progress: Progress
) -> list[str | None]:
    """A name for each cluster, or None. Its images vote, so a mixed one is named for its parts."""
    if WORDS not in snapshot.spaces:
        return [None] * len(clusters)
    column, vectors = snapshot.spaces[WORDS].column, _word_vectors(progress)
    names: list[str | None] = []
    for members in clusters:
        rows = members[snapshot.has(column, members)]
        if not len(rows):
            names.append(None)
            continue
        images = snapshot.take(column, rows[:: 1 + len(rows) // _IMAGES_ASKED])
        logits = LOGIT_SCALE * unit_length(images.astype(np.float32)) @ vectors.T
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        votes = (odds / odds.sum(axis=1, keepdims=True)).sum(axis=0)
        best = np.argsort(-votes)[:_MOST_WORDS]
        names.append(
            ", ".join(VOCABULARY[at] for at in best if votes[at] >= _LEAST_SHARE * votes.max())
        )
    return names


def _word_vectors(progress: Progress) -> Floats:
    words, parts = VOCABULARY, []
    for start in range(0, len(words), _WORDS_AT_ONCE):
        some = words[start : start + _WORDS_AT_ONCE]
        name = recipes.fingerprint("vocabulary", recipes.WORDS_TEXT.fingerprint, *some)
        parts.append(cache.remembered(name, partial(text_vectors, some)).reshape(len(some), -1))
        progress("Reading the names", start + len(some), len(words))
    return np.concatenate(parts)
