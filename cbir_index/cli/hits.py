"""A search's hits in the chosen format."""

from typing import TYPE_CHECKING, Any

from cbir_index.cli.options import Format
from cbir_index.cli.output import print_records

if TYPE_CHECKING:
    from cbir_index.records import Hit, SearchResult

_PAPER_COLUMNS = ["shape_agreement", "color_distance", "selection_rate"]
_PAPER_METHODS = ("paper", "color", "shape")
_LATER_COLUMNS = ["similarity", "missing", "at", "taken_at", "width", "height", "bytes"]


def print_hits(result: "SearchResult", kind: Format) -> None:
    copies = ["copy", "box"] if result.method == "copies" else []
    if kind != "table":
        columns = ["rank", "score", *_PAPER_COLUMNS, *copies, "path", *_LATER_COLUMNS]
        print_records(result.hits, columns, kind, document=result)
        return
    rows = [vars(hit) | _for_reading(hit) for hit in result.hits]
    measures = {"meaning": ["score"]} | dict.fromkeys(_PAPER_METHODS, _PAPER_COLUMNS)
    optional = [
        "taken",
        "size",
        "similarity",
        *measures.get(result.method, []),
        *copies,
        "at",
        "note",
    ]
    shown = [name for name in optional if any(row[name] is not None for row in rows)]
    print_records(rows, ["rank", *shown, "path"], kind)


def _for_reading(hit: "Hit") -> dict[str, Any]:
    return {
        "taken": hit.taken_at and hit.taken_at.isoformat(" ", "minutes"),
        "size": f"{hit.width}×{hit.height}",
        "at": None if hit.at is None else f"{hit.at // 60:.0f}:{int(hit.at % 60):02}",
        "note": "missing" if hit.missing else None,
    }
