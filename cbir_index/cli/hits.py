"""A search's hits in the chosen format."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from cbir_index.cli.options import RunFormat
from cbir_index.cli.output import print_json, print_lines, print_records, table_lines

if TYPE_CHECKING:
    from cbir_index.search.results import Hit, SearchResult

_PAPER_COLUMNS = ["shape_agreement", "color_distance", "selection_rate"]
_PAPER_METHODS = ("paper", "color", "shape")
_LATER_COLUMNS = ["similarity", "missing", "at", "taken_at", "width", "height", "bytes"]
_OWN_NAMES = {"taken", "size", "note", "query", "search_id"}  # beside the fields of a hit


def print_hits(results: Sequence["SearchResult"], kind: RunFormat, *, batch: bool = False) -> None:
    """Print a row for each hit. Those of a `batch` name their query."""
    if kind == "json":
        print_json(results[0])
        return
    if kind == "trec":
        print_lines(line for result in results for line in _run_lines(result))
        return
    method = results[0].method if results else ""
    copies = ["copy", "box"] if method == "copies" else []
    rows = [
        vars(hit) | _attached(hit) | {"query": result.query, "search_id": result.search_id}
        for result in results
        for hit in result.hits
    ]
    hits = [hit for result in results for hit in result.hits]
    likely = ["likely"] if any(hit.likely is not None for hit in hits) else []
    attached = list(_attached(hits[0])) if hits else []
    if kind != "table":
        columns = ["rank", "score", *_PAPER_COLUMNS, *copies, "path", *_LATER_COLUMNS]
        columns += [*likely, *["matched"] * (method == "hybrid"), *attached]
        print_records(rows, ["query", "search_id"] * batch + columns, kind)
        return
    rows = [row | _for_reading(hit) for row, hit in zip(rows, hits, strict=True)]
    measures = {"meaning": ["score"]} | dict.fromkeys(_PAPER_METHODS, _PAPER_COLUMNS)
    optional = ["taken", "size", "similarity", *measures.get(method, []), *copies, "at", "note"]
    optional += ["matched"] * any(set(hit.matched) - {"picture"} for hit in hits)
    shown = [name for name in optional + attached if any(row[name] is not None for row in rows)]
    columns = ["query"] * batch + ["rank", *shown, *likely * batch, "path"]
    lines = list(table_lines(columns, ([row[name] for name in columns] for row in rows)))
    if not batch and 0 < (count := sum(bool(hit.likely) for hit in hits)) < len(hits):
        lines.insert(1 + count, "──── less likely ".ljust(len(lines[0]) + 20, "─"))
    print_lines(lines)


def _attached(hit: "Hit") -> dict[str, Any]:
    return {
        "attached_" * (name in _OWN_NAMES or name in vars(hit)) + name: value
        for name, value in hit.attached.items()
    }


def _run_lines(result: "SearchResult") -> Iterator[str]:
    from cbir_index.evaluation import trec

    hits = [(trec.encode_id(hit.path), hit.score) for hit in result.hits]
    return trec.run_lines(trec.query_id(result.query), hits, result.method)


def _for_reading(hit: "Hit") -> dict[str, Any]:
    return {
        "taken": hit.taken_at and hit.taken_at.isoformat(" ", "minutes"),
        "size": f"{hit.width}×{hit.height}",
        "at": None if hit.at is None else f"{hit.at // 60:.0f}:{int(hit.at % 60):02}",
        "matched": ", ".join(hit.matched),
        "note": "missing" if hit.missing else None,
    }
