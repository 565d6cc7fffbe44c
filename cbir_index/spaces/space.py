"""What a space is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from cbir_index.arrays import Array, Floats, unit_length
from cbir_index.errors import UsageError
from cbir_index.extractors.extractor import Columns

Fit: TypeAlias = dict[str, Array]
Metric: TypeAlias = Literal["cosine", "dot", "l2", "l1", "chi2", "hamming"]

# From one vector to many.
_DISTANCES: dict[str, Callable[[Array, Array], Floats]] = {
    "l2": lambda one, many: np.sqrt(np.einsum("ij,ij->i", (gaps := many - one), gaps)),
    "l1": lambda one, many: np.abs(many - one).sum(axis=1),
    "chi2": lambda one, many: ((many - one) ** 2 / (abs(many) + abs(one) + 1e-12)).sum(axis=1),
    "hamming": lambda one, many: np.bitwise_count(many ^ one).sum(axis=1, dtype=np.float32),
}
METRICS = ("cosine", "dot", *_DISTANCES)


class AnnIndex(NamedTuple):
    """How a large segment finds candidates without a full scan."""

    # The share of the rows that a query looks at. Vectors that cluster well need less.
    reach: float = 0.28
    factory: str = "IVF{lists},SQ8"  # for `faiss.index_factory`
    inner_product: bool = False


_USUAL = AnnIndex()


def side_by_side(fit: Fit, columns: Columns) -> Floats:
    return np.concatenate(list(columns.values()), axis=-1)


def projected_column(space: str, sources: tuple[str, ...]) -> str:
    return f"{space}-space" if space in sources else space


@dataclass(frozen=True)
class Space:
    """Vectors that FAISS searches, made from columns of extractors or of earlier spaces.

    `fit` sees a sample of the collection. `project` takes its result and the sources, of many rows
    or of one query. Without `project`, the one source is searched as it is, so for the cosine its
    rows must have length 1. The rows of "hamming" are bits, packed in bytes.
    """

    name: str
    sources: tuple[str, ...]
    project: Callable[[Fit, Columns], Array] | None = side_by_side
    fit: Callable[[Columns], Fit] | None = None
    metric: Metric = "cosine"
    ann: AnnIndex | None = _USUAL
    version: int = 1  # Raise it to have the vectors made again.
    dtype: type[np.floating[Any]] = np.float32  # in which the vectors are stored
    encode_text: Callable[[str], Floats] | None = None  # gives typed words a vector here

    def __post_init__(self) -> None:
        if self.metric not in METRICS:
            raise UsageError(
                f"the space {self.name} has the unknown metric {self.metric!r}; "
                f"choose from {', '.join(METRICS)}"
            )

    @property
    def column(self) -> str:
        """The name of its vectors among the columns."""
        return projected_column(self.name, self.sources) if self.project else self.sources[0]

    def enter(self, fit: Fit, columns: Columns) -> Array:
        """The vectors of these rows of the sources."""
        assert self.project
        vectors: Array = np.asarray(self.project(fit, columns), self._exact_type)
        if self.metric == "hamming":
            return vectors
        vectors = unit_length(vectors) if self.metric == "cosine" else vectors
        return vectors.astype(self.dtype, copy=False)

    def scores(self, queries: Array, vectors: Array) -> Floats:
        """The exact metric, with a row for each vector and a column for each query.

        Higher is better, so a distance is negated.
        """
        queries, vectors = (np.asarray(each, self._exact_type) for each in (queries, vectors))
        if distance := _DISTANCES.get(self.metric):
            return -np.stack([distance(each, vectors) for each in queries], axis=1)
        return vectors @ queries.T

    @property
    def _exact_type(self) -> type:
        return np.uint8 if self.metric == "hamming" else np.float32
