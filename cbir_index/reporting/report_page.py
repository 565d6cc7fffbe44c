"""The feedback report as a page with plots."""

from typing import Any

from markupsafe import Markup

from cbir_index.media.source import PathLike
from cbir_index.pages.page import Card, render, write_page
from cbir_index.reporting.report import TITLES, UNIT, Report, Table

# For each plotted table: the column that names a bar, and those that give bars.
_PLOTS = {
    "by_rank": ("rank", ["click_through"]),
    "by_method": ("method", ["click_through"]),
    "latency": ("method", ["median_ms", "p95_ms"]),
    "replay": ("method", ["without_feedback", "with_feedback"]),
}
_NOTES = {
    "totals": UNIT,
    "latency": "Of each visit's first search.",
    "most_ignored": "Returned most often, and never selected.",
    "replay": "The latest searches with a selection, run again without feedback and with only the "
    "feedback that came before each. Scores are the mean reciprocal rank of the selected hits.",
}


def write_report_page(path: PathLike, report: Report) -> None:
    shown = [each | {"cards": _cards(each["rows"])} for each in sections(report)]
    write_page(path, "reporting/report_page.html", sections=shown, verdict=report.verdict)


def sections(report: Report) -> list[dict[str, Any]]:
    """Each table with its title and its plot, for this page and for the web page."""
    return [
        {
            "name": name,
            "title": TITLES[name],
            "note": _NOTES.get(name),
            "rows": rows,
            "verdict": report.verdict if name == "replay" else None,
            "bars": (bars := _bars(name, rows)),
            "plot": Markup(render("reporting/bar_chart.html", bars=bars)) if bars else None,
        }
        for name, rows in vars(report).items()
    ]


def _cards(table: Table) -> list[Card]:
    return [
        Card(row["path"], f"selected {row['selected']} of {row['retrieved']} times", [row["path"]])
        for row in table
        if "path" in row
    ]


def _bars(name: str, table: Table) -> list[tuple[str, float]]:
    """The plot of the table with this name; empty if it has none."""
    label, columns = _PLOTS.get(name, ("", []))
    return [
        (
            f"{row[label]}, {column.replace('_', ' ')}" if columns[1:] else f"{label} {row[label]}",
            row[column],
        )
        for row in table
        for column in columns
    ]
