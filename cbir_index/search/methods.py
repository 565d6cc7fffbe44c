"""The ranking methods by name."""

from collections.abc import Sequence

from cbir_index.errors import CbirError, UsageError
from cbir_index.extractors.paper import COLOR
from cbir_index.formulas.retrieval import RESULTS_PER_SEARCH
from cbir_index.search.similarity import best_with_copies, nearest, same_bytes_first, through_graph
from cbir_index.search.stage import Method
from cbir_index.search.stages import paper
from cbir_index.search.stages.marks import recall_marks, weigh_marks
from cbir_index.search.stages.regions import best_frames, by_regions, more_by_regions
from cbir_index.search.stages.words import beyond_the_sketch, likely_first, near_words, with_marks
from cbir_index.search.terms import no_words
from cbir_index.spaces.classic import CLASSIC
from cbir_index.spaces.learned import LEARNED
from cbir_index.spaces.words import WORDS
from cbir_index.store.index.snapshot import Snapshot

HYBRID = "hybrid"
# Its stages depend on what the words mean, so `SearchBox` makes them for each search.
BY_TYPED_WORDS = Method(HYBRID, CLASSIC, [])
_BY_NEARNESS = [
    nearest,
    recall_marks,
    through_graph,
    weigh_marks,
    same_bytes_first,
    best_with_copies,
]
_BY_WORDS = [
    near_words,
    more_by_regions,
    with_marks,
    best_frames,
    by_regions,
    beyond_the_sketch,
    likely_first,
    best_with_copies,
]
_BUILT_IN = [
    Method(
        "paper",
        COLOR,
        [
            paper.color_candidates(paper.shape_gate, paper.color_sort, at_least=RESULTS_PER_SEARCH),
            paper.selection_sort,
        ],
    ),
    Method("color", COLOR, [paper.color_candidates(paper.color_sort)]),
    Method("shape", COLOR, [paper.shape_candidates(paper.shape_sort)]),
    Method(CLASSIC, CLASSIC, _BY_NEARNESS),
    Method(LEARNED, LEARNED, _BY_NEARNESS),
    Method(WORDS, WORDS, _BY_WORDS),
]


class Methods:
    """The built-in ones, and those that a program has added."""

    def __init__(self, added: Sequence[Method] = ()) -> None:
        self.by_name = {each.name: each for each in (*_BUILT_IN, BY_TYPED_WORDS, *added)}

    def check(self, name: str) -> None:
        if name not in self.by_name:
            raise UsageError(f"unknown method {name!r}; choose from {', '.join(self.by_name)}")

    def available(self, snapshot: Snapshot) -> list[str]:
        return [each.name for each in self.by_name.values() if _can_rank(snapshot, *each.spaces)]

    def by_example(self, snapshot: Snapshot) -> list[str]:
        """Those available that rank by what pictures show, and so can be evaluated."""
        return [x for x in self.available(snapshot) if self.by_name[x] is not BY_TYPED_WORDS]

    def choose(self, snapshot: Snapshot, name: str | None) -> Method:
        """Check a method, or pick the best."""
        name = name or (LEARNED if _can_rank(snapshot, LEARNED) else CLASSIC)
        self.check(name)
        if name == LEARNED and not snapshot.spaces[LEARNED].sources:
            raise CbirError(
                "the method `learned` needs a model; run `cbir index FOLDER --model fast`"
            )
        if name == WORDS and WORDS not in snapshot.spaces:
            raise no_words()
        return self.by_name[name]

    def ready(self, snapshot: Snapshot, name: str | None) -> Method:
        """As `choose`, for a method that is to rank now by what pictures show."""
        if self.by_name.get(name or "") is BY_TYPED_WORDS:
            raise UsageError(
                f"`{HYBRID}` also reads names, which may give the answers away; use `{WORDS}`"
            )
        require_described(snapshot, method := self.choose(snapshot, name))
        return method


def require_described(snapshot: Snapshot, method: Method) -> None:
    if method is not BY_TYPED_WORDS and not _can_rank(snapshot, *method.spaces):
        raise CbirError(
            f"no image is described for the method `{method.name}` yet; run `cbir index` "
            "once their files can be read"
        )


def _can_rank(snapshot: Snapshot, *names: str) -> bool:
    def has_rows(column: str) -> bool:
        return (
            column in snapshot.table(column).columns and snapshot.lacking(column) < snapshot.count
        )

    spaces = map(snapshot.spaces.get, names)
    return all(
        each and each.sources and (has_rows(each.column) or not snapshot.count) for each in spaces
    )
