"""`cbir select`, `reject`, `sql` and `report`."""

from typing import Annotated

import typer

from cbir_index.cli.options import CollectionOption, FormatOption, HtmlOption, open_collection
from cbir_index.cli.output import notify, print_json, print_records, print_rows

SearchArgument = Annotated[
    str, typer.Argument(metavar="SEARCH_ID", help="A search's id, or `last`.")
]
HitsArgument = Annotated[
    list[str], typer.Argument(metavar="PATH_OR_RANK...", help="Hits of that search, such as 1-5 9.")
]
UndoOption = Annotated[bool, typer.Option("--undo", help="Take the mark back.")]

_JUDGMENT_COLUMNS = ["search_id", "rank", "relevant", "path"]


def select(
    search_id: SearchArgument,
    hits: HitsArgument,
    undo: UndoOption = False,
    collection: CollectionOption = None,
    kind: FormatOption = "table",
) -> None:
    """Mark hits as relevant, which improves this search and like ones.

    Example: cbir select last 1-4 7
    """
    with open_collection(collection) as images:
        marks = images.select(search_id, hits, undo=undo)
    print_records(marks, _JUDGMENT_COLUMNS, kind)


def reject(
    search_id: SearchArgument,
    hits: HitsArgument,
    undo: UndoOption = False,
    collection: CollectionOption = None,
    kind: FormatOption = "table",
) -> None:
    """Mark hits as not relevant.

    Example: cbir reject last 2 3
    """
    with open_collection(collection) as images:
        marks = images.reject(search_id, hits, undo=undo)
    print_records(marks, _JUDGMENT_COLUMNS, kind)


def sql(
    query: Annotated[str, typer.Argument(metavar="QUERY", help="One read-only DuckDB query.")],
    output: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write to a .csv or .parquet file instead.")
    ] = None,
    collection: CollectionOption = None,
    kind: FormatOption = "table",
) -> None:
    """Query images, searches and feedback in SQL.

    Example: cbir sql "from selection_rates order by rate desc limit 10"
    """
    with open_collection(collection) as images:
        if output:
            images.sql(query, output=output)
            notify(f"Wrote {output}")
        else:
            with images.sql_stream(query) as (columns, rows):
                print_rows(columns, rows, kind)


def report(
    html: HtmlOption = None,
    replay: Annotated[int, typer.Option(metavar="N", help="How many searches to replay.")] = 150,
    collection: CollectionOption = None,
    kind: FormatOption = "table",
) -> None:
    """Summarize searches and clicks, and tell whether feedback helped.

    Example: cbir report --html report.html
    """
    from cbir_index.reporting.report import TITLES, UNIT

    with open_collection(collection) as images:
        summary = images.report(replay=replay)
    if html:
        from cbir_index.reporting.report_page import write_report_page

        write_report_page(html, summary)
    tables = vars(summary)
    if kind == "json":
        print_json(summary)
    elif kind == "table":
        print(UNIT, end="\n\n")
        for name, table in tables.items():
            print(TITLES[name])
            print_records(table, list(table[0]), kind) if table else print("Nothing yet.")
            print()
    elif kind == "csv":
        cells = [
            (name, number, column, value)
            for name, table in tables.items()
            for number, row in enumerate(table, start=1)
            for column, value in row.items()
        ]
        print_rows(["table", "row", "column", "value"], cells, kind)
    else:
        print_records(summary.most_selected, ["path"], kind)
