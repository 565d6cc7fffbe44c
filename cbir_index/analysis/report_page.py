"""The feedback report as a page with plots."""

from collections.abc import Iterator

from cbir_index.analysis.report import TITLES, Report, Table
from cbir_index.export import short_text
from cbir_index.media.source import PathLike
from cbir_index.pages.page import Card, card_grid, text, write_page

# For each plotted table: the column that names a bar, and those that give bars.
PLOTS = {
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
_WIDTH, _BAR_PITCH, _LETTER_WIDTH, _VALUE_WIDTH = 440, 22, 7, 60


def write_report_page(path: PathLike, report: Report) -> None:
    write_page(path, "Feedback report", _sections(report))


def _sections(report: Report) -> Iterator[str]:
    for name, title in TITLES.items():
        table: Table = getattr(report, name)
        yield f"<h2>{text(title)}</h2>"
        if name in NOTES:
            yield f"<p>{text(NOTES[name])}</p>"
        if not table:
            yield "<p>Nothing yet.</p>"
        elif "path" in table[0]:
            captions = [f"selected {row['selected']} of {row['retrieved']} times" for row in table]
            pairs = zip(table, captions, strict=True)
            yield card_grid([Card(row["path"], caption, [row["path"]]) for row, caption in pairs])
        else:
            plot = bar_chart(table, *PLOTS[name]) if name in PLOTS else ""
            yield f'<div class="beside">{plot}{_table(table)}</div>'


def _table(table: Table) -> str:
    def cell(value: object) -> str:
        kind = "text" if isinstance(value, str) else "number"
        return f'<td class="{kind}">{text(short_text(value))}</td>'

    header = "".join(f"<th>{text(name.replace('_', ' '))}</th>" for name in table[0])
    rows = "".join(f"<tr>{''.join(map(cell, row.values()))}</tr>" for row in table)
    return f"<table><tr>{header}</tr>{rows}</table>"


def bar_chart(table: Table, label: str, columns: list[str]) -> str:
    bars = [
        (
            f"{row[label]}, {column.replace('_', ' ')}" if columns[1:] else f"{label} {row[label]}",
            row[column],
        )
        for row in table
        for column in columns
    ]
    indent = 10 + _LETTER_WIDTH * max(len(name) for name, _ in bars)
    scale = (_WIDTH - indent - _VALUE_WIDTH) / (max(value for _, value in bars) or 1)
    shapes = [
        f'<g transform="translate({indent} {place * _BAR_PITCH})">'
        f'<text x="-8" y="15" text-anchor="end">{text(name)}</text>'
        f'<rect y="3" width="{value * scale:.1f}" height="16" rx="2"/>'
        f'<text x="{value * scale + 6:.1f}" y="15">{text(short_text(value))}</text></g>'
        for place, (name, value) in enumerate(bars)
    ]
    size = f"0 0 {_WIDTH} {len(bars) * _BAR_PITCH}"
    return f'<svg viewBox="{size}" role="img" aria-label="bar chart">{"".join(shapes)}</svg>'
