"""`cbir evaluate`."""

from typing import Annotated

import typer

from cbir_index.cli.options import (
    CollectionOption,
    ExhaustiveOption,
    MinShapeOption,
    RunFormatOption,
    ShapeOption,
    method_names,
    open_collection,
)
from cbir_index.cli.output import notify, print_lines, print_records


def evaluate(
    context: typer.Context,
    method: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="A method to score. Others are tested against the first.",
            autocompletion=method_names,
        ),
    ] = None,
    k: Annotated[
        list[int] | None, typer.Option("-k", help="A cutoff. May be repeated. Default: 20, 100.")
    ] = None,
    qrels: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="CSV, Parquet or TREC judgments. Default: folder names."),
    ] = None,
    queries: Annotated[
        int | None, typer.Option(metavar="N", help="Use only this many queries.")
    ] = None,
    per_query: Annotated[
        bool, typer.Option("--per-query", help="Give each query's figures, and not their means.")
    ] = False,
    save_qrels: Annotated[
        str | None,
        typer.Option(metavar="FILE.qrels", help="Also write the judgments in TREC's format."),
    ] = None,
    feedback: Annotated[bool, typer.Option("--feedback", help="Rank with the clicks.")] = False,
    shape: ShapeOption = None,
    min_shape: MinShapeOption = None,
    exhaustive: ExhaustiveOption = False,
    collection: CollectionOption = None,
    kind: RunFormatOption = "table",
) -> None:
    """Measure precision, recall, mAP, nDCG and MRR on labelled images.

    Example: cbir evaluate --method paper --method classic -k 20
    """
    options = {x: value for x, value in context.params.items() if x not in ("collection", "kind")}
    with open_collection(collection) as images:
        measurements = images.evaluate(**options, trec=kind == "trec")
    if kind == "trec":
        print_lines(measurements.run)
        return
    tested = any(each.p_value is not None for each in measurements)
    columns = ["method", "metric", "value", *["p_value"] * tested, *["query"] * per_query]
    print_records(measurements, columns, kind)
    if tested and kind == "table":
        notify(f"p_value: a paired t-test against {measurements[0].method}.")
