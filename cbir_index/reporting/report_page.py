"""The feedback report as a page with plots."""

from typing import TypeAlias

from markupsafe import Markup

from cbir_index.media.source import PathLike
from cbir_index.pages.page import Card, render, write_page
from cbir_index.reporting.report import TITLES, Report, Table

Bars: TypeAlias = list[tuple[str, float]]

# For each plotted table: the column that names a bar, and those that give bars.
_PLOTS = {
    "by_rank": ("rank", ["click_through"]),
    "by_method": ("method", ["click_through"]),
    "latency": ("method", ["median_ms", "p95_ms"]),
    "replay": ("method", ["without_feedback", "with_feedback"]),
}
NOTES = {
    "most_ignored": "Returned most often, and never selected.",
    "replay": "The latest searches with a selection, run again without feedback and with only the "
    "feedback that came before each. Scores are the mean reciprocal rank of the selected hits.",
}
_WIDTH, _LETTER_WIDTH, _VALUE_WIDTH = 440, 7, 60


def write_report_page(path: PathLike, report: Report) -> None:
    sections = [_section(name, getattr(report, name)) for name in TITLES]
    write_page(path, "reporting/report_page.html", sections=sections, verdict=report.verdict)


def _section(name: str, table: Table) -> dict[str, object]:
    cards = [
        Card(row["path"], f"selected {row['selected']} of {row['retrieved']} times", [row["path"]])
        for row in table
        if "path" in row
    ]
    plot = Markup(bar_chart(bars) if (bars := bars_of(name, table)) else "")
    return {
        "title": TITLES[name],
        "note": NOTES.get(name),
        "rows": table,
        "cards": cards,
        "plot": plot,
    }


def bars_of(name: str, table: Table) -> Bars:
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


def bar_chart(bars: Bars) -> str:
    indent = 10 + _LETTER_WIDTH * max(len(name) for name, _ in bars)
    scale = (_WIDTH - indent - _VALUE_WIDTH) / (max(value for _, value in bars) or 1)
    return render("reporting/bar_chart.html", bars=bars, width=_WIDTH, indent=indent, scale=scale)
