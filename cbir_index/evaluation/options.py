"""The keywords of `evaluate`, declared once for the library and the command."""

from typing import TypedDict

from cbir_index.media.source import PathLike


class EvaluationOptions(TypedDict, total=False):
    qrels: PathLike | None  # judgments, in place of folder names
    queries: int | None  # the size of a sample
    per_query: bool
    save_qrels: PathLike | None
    trec: bool
    feedback: bool  # off, unlike in `search`
    shape: str | None
    min_shape: float | None
    exhaustive: bool
