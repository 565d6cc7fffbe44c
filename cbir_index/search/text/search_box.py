"""From typed words to the method that ranks for them, and to what users are told."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from cbir_index.advice import shell_line
from cbir_index.extractors.writing.extractor import OCR, WRITING
from cbir_index.media.formats import has_image_suffix, is_raw, is_video
from cbir_index.search.methods import HYBRID, Methods
from cbir_index.search.places import places_notice
from cbir_index.search.scope import Ranking
from cbir_index.search.stage import Method, Search
from cbir_index.search.terms import Term
from cbir_index.search.text.hybrid import Hybrid, HybridWithPicture
from cbir_index.search.text.index import TextIndex
from cbir_index.search.text.matching import Matcher
from cbir_index.search.text.rankings import among
from cbir_index.search.text.reading import Interpretation, Interpreter
from cbir_index.search.text.reading_search import PICTURE
from cbir_index.spaces.words import WORDS
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.store import Store


@dataclass(frozen=True)
class SearchBox:
    store: Store
    methods: Methods
    texts: TextIndex

    def read(
        self,
        snapshot: Snapshot,
        terms: Sequence[Term],
        literal: Sequence[str],
        today: date,
        *,
        has_images: bool,
        has_sketch: bool,
    ) -> tuple[Method, Interpretation]:
        """What the terms mean in this collection, and a method that ranks for that."""
        has_picture = has_images or has_sketch
        with self.texts.reading() as sources:
            interpreter = Interpreter(self.store, snapshot, Matcher(snapshot, sources), today)
            meaning = interpreter.interpret(terms, literal, one_way=has_picture)
        readings, words = meaning.readings, None
        has_words = any(
            each.avoided or not all(map(has_image_suffix, each.phrases)) for each in readings
        )
        if has_sketch or (has_words and WORDS in self.methods.available(snapshot)):
            words = self.methods.choose(snapshot, WORDS)
        if has_picture:
            method = words or self.methods.choose(snapshot, None)
            stage = HybridWithPicture(self.texts, readings[0], method, words is not None)
            return Method(HYBRID, method.space, [stage]), meaning
        return Method(
            HYBRID, WORDS if words else "", [Hybrid(self.texts, readings, words)]
        ), meaning


def narrowed_by(meaning: Interpretation, search: Search) -> Search:
    """The search among the files that some reading allows. A RAW or a clip may be named."""
    masks = [each.allowed for each in meaning.readings if each.allowed is not None]
    if masks and len(masks) == len(meaning.readings):
        search = among(search, np.logical_or.reduce(masks))
    typed = search.query.text or ""
    if is_raw(typed) or is_video(typed):
        search = replace(search, request=search.request | {"companions": True})
    return search


def notices_on(meaning: Interpretation, search: Search, ranking: Ranking) -> list[str]:
    """Why there may be fewer hits than the user expects."""
    notices = list(meaning.notices)
    if not meaning.readings or (search.allowed is not None and not search.allowed.any()):
        return notices
    typed = " ".join(meaning.readings[-1].phrases)
    has_likely = np.any(ranking.fields.get("likely"))
    if WORDS not in search.snapshot.spaces and (
        meaning.readings[-1].avoided or (typed and not has_likely)
    ):
        command = shell_line("cbir", "index", "--words", "fast")
        notices.append(
            "only names, keywords and other text were searched; "
            f"to search what pictures show too, run `{command}`"
        )
    if OCR in search.snapshot.manifest.models and (unread := search.snapshot.lacking(WRITING)):
        notices.append(f"the writing in {unread:,} images is not read yet; `cbir index` goes on")
    by_text = any(set(each) - {PICTURE} for each in ranking.fields.get("matched", ()))
    if typed and not by_text and (not has_likely or not typed.islower()):
        notices += places_notice(search.snapshot)
    return notices
