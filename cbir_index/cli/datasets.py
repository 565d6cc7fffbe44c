"""`cbir vectors`, `attach`, `audit` and `clusters`."""

from collections import Counter
from typing import Annotated

import typer

from cbir_index.cli.options import CollectionOption, FormatOption, HtmlOption, open_collection
from cbir_index.cli.output import notify, print_records

_ABOUT_VECTORS = "space", "rows", "dimensions"

UnderOption = Annotated[
    list[str] | None, typer.Option(metavar="FOLDER", help="Only images in this folder.")
]
SpaceOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="classic, learned, words, color, edges, codes, or model for the model's raw output. "
        "Default: the one that `search` uses.",
    ),
]


def vectors(
    output: Annotated[str, typer.Option(metavar="FILE", help="A .parquet or .npz file.")],
    space: SpaceOption = None,
    under: UnderOption = None,
    collection: CollectionOption = None,
    kind: FormatOption = "table",
) -> None:
    """Write every image's vector to a file, with its id and path.

    Example: cbir vectors --output vectors.parquet --space model
    """
    with open_collection(collection) as images:
        written = images.vectors(space, output=output, under=under)
    about = {name: vars(written)[name] for name in ("path", *_ABOUT_VECTORS, "notices")}
    print_records([about], [*_ABOUT_VECTORS, "path"], kind, document=about)
    notify(*written.notices)


def attach(
    file: Annotated[
        str | None, typer.Argument(metavar="[FILE]", help="A .csv or .parquet file.")
    ] = None,
    key: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="The one with paths or file names. Default: found."),
    ] = None,
    drop: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Take this column off again.")
    ] = None,
    collection: CollectionOption = None,
    kind: FormatOption = "table",
) -> None:
    """Join your own columns to the images, for --where, sql and hits.

    Without a file, it lists the attached columns.

    Example: cbir attach prices.csv --key file
    """
    with open_collection(collection) as images:
        report = images.attach(file, key=key, drop=drop)
    columns = [{"column": name, "type": each} for name, each in report.columns.items()]
    print_records(columns, ["column", "type"], kind, document=report)
    notify(*report.notices)
    if file:
        notify(
            f"Attached to {report.attached:,} of the images, by the column {report.key!r}. Rows "
            f"left out: {len(report.unmatched):,} unmatched, {len(report.ambiguous):,} ambiguous."
        )


def audit(
    by: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN",
            help="The labels: an attached column, folder or none. Default: the column `label` "
            "if it is attached, else folder.",
        ),
    ] = None,
    under: UnderOption = None,
    html: HtmlOption = None,
    collection: CollectionOption = None,
    kind: FormatOption = "table",
) -> None:
    """List mislabelled, stray, blurred and blank images. Changes nothing.

    Example: cbir audit --html audit.html
    """
    with open_collection(collection) as images:
        flags = images.audit(by=by, under=under, html=html)
    if flags or kind != "table":
        print_records(flags, ["problem", "score", "label", "suggestion", "path"], kind)
    counts = [f"{count:,} {name}" for name, count in Counter(x.problem for x in flags).items()]
    notify(*flags.notices, f"Flagged: {', '.join(counts) or 'nothing'}.")


def clusters(
    n: Annotated[
        int | None,
        typer.Option("-n", metavar="N", help="How many. Default: by the number of images."),
    ] = None,
    under: UnderOption = None,
    html: HtmlOption = None,
    collection: CollectionOption = None,
    kind: FormatOption = "table",
) -> None:
    """Group the images by what they show, and name the groups if there are words.

    Example: cbir clusters -n 6 --html clusters.html
    """
    with open_collection(collection) as images:
        members = images.clusters(n, under=under, html=html)
    named = ["name"] if any(each.name for each in members) else []
    print_records(members, ["cluster", *named, "similarity", "path"], kind)
    notify(*members.notices)
