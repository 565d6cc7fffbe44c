"""What a space is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from cbir_index.arrays import Array, Floats, unit_length
from cbir_index.extractors.extractor import Columns

Fit: TypeAlias = dict[str, Array]


class Shortlisting(NamedTuple):
    """How a large segment finds candidates without a full scan."""

    # The share of the rows that a query looks at. Vectors that cluster well need less.
    reach: float = 0.28
    factory: str = "IVF{lists},SQ8"  # for `faiss.index_factory`
    inner_product: bool = False


_USUAL = Shortlisting()


def side_by_side(fit: Fit, columns: Columns) -> Floats:
    return np.concatenate(list(columns.values()), axis=-1)


@dataclass(frozen=True)
class Space:
    """Vectors that FAISS searches, made from columns of extractors or of earlier spaces.

    `fit` sees a sample of the collection. `project` takes its result and the sources, of many items
    or of one query. Without `project`, the one source is searched as it is.
    """

    name: str
    sources: tuple[str, ...]
    project: Callable[[Fit, Columns], Floats] | None = side_by_side
    fit: Callable[[Columns], Fit] | None = None
    metric: Literal["cosine", "l2", "hamming"] = "cosine"
    shortlisting: Shortlisting | None = _USUAL
    version: int = 1  # Raise it to have the vectors made again.

    @property
    def column(self) -> str:
        return self.name if self.project else self.sources[0]

    def enter(self, fit: Fit, columns: Columns) -> Floats:
        assert self.project
        vectors = np.asarray(self.project(fit, columns), np.float32)
        return unit_length(vectors) if self.metric == "cosine" else vectors
