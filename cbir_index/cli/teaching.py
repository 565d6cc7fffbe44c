"""`cbir teach`, `forget`, `labels`, `examples` and `recognize`."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from cbir_index.cli.options import (
    CollectionOption,
    Format,
    FormatOption,
    open_collection,
    parse_box,
)
from cbir_index.cli.output import notify, print_json, print_records, print_rows
from cbir_index.errors import CbirError, UsageError
from cbir_index.text import printable

if TYPE_CHECKING:
    from cbir_index.recognition.results import Recognition, TeachReport

Kind = Literal["concept", "object"]
LabelArgument = Annotated[
    str | None, typer.Argument(metavar="[LABEL]", help="A concept or an object.")
]
DeferOption = Annotated[
    bool,
    typer.Option("--defer", help="Leave reading the indexed files to a later command."),
]

_FINDING_COLUMNS = ["path", "kind", "label", "percent", "box"]


def teach(
    label_kind: Annotated[Kind, typer.Argument(metavar="concept|object", help="What to teach.")],
    label: Annotated[str | None, typer.Argument(metavar="LABEL", help="Its name.")] = None,
    images: Annotated[
        list[str] | None, typer.Argument(metavar="IMAGE...", help="Examples of it.")
    ] = None,
    box: Annotated[
        list[str] | None,
        typer.Option(
            metavar="X,Y,W,H",
            help="Use only this part, in pixels of the upright image. Repeatable.",
        ),
    ] = None,
    mask: Annotated[
        str | None, typer.Option(metavar="FILE", help="Use only the part that is white here.")
    ] = None,
    folder: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="FOLDER", help="A sub-folder per label; NAME.mask.png masks NAME.*."
        ),
    ] = None,
    defer: DeferOption = False,
    collection: CollectionOption = None,
    kind: FormatOption = "table",
) -> None:
    """Teach a scene concept or an object by examples.

    Example: cbir teach concept sky beach.jpg --box 0,0,400,120
    """
    with open_collection(collection) as taught:
        if folder is not None:
            if label is not None or box or mask:
                raise UsageError("--from takes its labels, images and masks from the folder alone")
            report = taught.teach_folder(label_kind, folder, defer=defer)
        elif label is None:
            raise UsageError("give a label and its images, or a folder with --from")
        else:
            boxes = [*filter(None, map(parse_box, box or []))]
            report = taught.teach(
                label_kind, label, images or [], box=boxes, mask=mask, defer=defer
            )
    _print_report(report, ["added", "unchanged", *["replaced"] * bool(report.replaced)], kind)


def forget(
    label: LabelArgument = None,
    example: Annotated[
        list[int] | None, typer.Option(metavar="ID", help="Drop only this example. Repeatable.")
    ] = None,
    label_kind: Annotated[
        Kind | None, typer.Option("--kind", help="Which to forget, if the label is both.")
    ] = None,
    defer: DeferOption = False,
    collection: CollectionOption = None,
    kind: FormatOption = "table",
) -> None:
    """Drop a label with its examples and findings, or one example.

    Example: cbir forget sky
    """
    with open_collection(collection) as taught:
        report = taught.forget(label, kind=label_kind, example=example, defer=defer)
    _print_report(report, ["removed"], kind)


def labels(collection: CollectionOption = None, kind: FormatOption = "table") -> None:
    """List the concepts and objects that have been taught.

    Example: cbir labels --format json
    """
    with open_collection(collection) as taught:
        print_records(taught.labels(), ["kind", "label", "examples"], kind)


def examples(
    label: LabelArgument = None,
    label_kind: Annotated[Kind | None, typer.Option("--kind", help="List only these.")] = None,
    collection: CollectionOption = None,
    kind: FormatOption = "table",
) -> None:
    """List the taught examples, with the ids that `forget --example` takes.

    Example: cbir examples sky
    """
    with open_collection(collection) as taught:
        found = taught.examples(label, kind=label_kind)
    if kind == "paths":
        print_rows(["path"], [[each.source] for each in found], kind)
    else:
        print_records(found, ["id", "kind", "label", "box", "taught_at", "source"], kind)


def _paper_option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=f"For `paper`: {text}")


def recognize(
    images: Annotated[list[str], typer.Argument(metavar="IMAGE...", help="The images.")],
    method: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="paper, classic or learned. Default: learned if there is a model."
        ),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="fast|best|FILE.onnx", help="Use this model, not the collection's."),
    ] = None,
    overlay: Annotated[
        str | None, typer.Option(metavar="FOLDER", help="Draw the findings into this folder.")
    ] = None,
    grid: Annotated[
        int | None, typer.Option(metavar="N", help="Cells a side, from 1 to 10. Default: 6.")
    ] = None,
    min_probability: Annotated[
        float | None, typer.Option(metavar="PERCENT", help="Report objects from here. Default: 50.")
    ] = None,
    colors: Annotated[str | None, _paper_option("rgb|hsi|grey", "the color system.")] = None,
    factor: Annotated[str | None, _paper_option("d|od|rd", "what decides a cell.")] = None,
    unknown_above: Annotated[float | None, _paper_option("X", "a known cell's limit.")] = None,
    min_colors: Annotated[float | None, _paper_option("PERCENT", "stage 1's limit.")] = None,
    min_slope: Annotated[float | None, _paper_option("LEVELS", "stage 2's limit.")] = None,
    min_piece: Annotated[int | None, _paper_option("PIXELS", "stage 4's limit.")] = None,
    max_dissimilarity: Annotated[float | None, _paper_option("F", "stage 5's limit.")] = None,
    exhaustive: Annotated[
        bool, typer.Option("--exhaustive", help="For `paper`: try every learned object.")
    ] = False,
    collection: CollectionOption = None,
    kind: FormatOption = "table",
) -> None:
    """Name the concepts and objects in images.

    Example: cbir recognize hills.jpg --overlay overlays
    """
    from cbir_index.recognition.options import PaperOptions

    settings: dict[str, Any] = {
        "colors": colors,
        "factor": factor,
        "unknown_above": unknown_above,
        "min_colors": min_colors,
        "min_slope": min_slope,
        "min_piece": min_piece,
        "max_dissimilarity": max_dissimilarity,
        "exhaustive": exhaustive or None,
    }
    given = {name: value for name, value in settings.items() if value is not None}
    failures: list[CbirError] = []
    with open_collection(collection) as taught:
        results = taught.recognize(
            images,
            method=method,
            model=model,
            grid=grid,
            min_probability=min_probability,
            overlay=overlay,
            paper=PaperOptions(**given) if given else None,
            skip=failures.append,
        )
    if not results:
        raise failures[0]
    notify(*(f"Skipped: {failure}" for failure in failures))
    notify(*(f"Wrote {path}" for result in results for path in result.overlays))
    _print_findings(results, kind)


def _print_report(report: "TeachReport", counts: list[str], kind: Format) -> None:
    notify(*(f"Skipped {each.path}: {each.reason}" for each in report.skipped), *report.notices)
    if kind in ("json", "csv"):
        print_records([report], counts, kind, document=report)
    else:
        print("Examples:", ", ".join(f"{getattr(report, name)} {name}" for name in counts))


def _print_findings(results: list["Recognition"], kind: Format) -> None:
    if kind == "json":
        print_json(results)
    elif kind == "paths":
        print_records([each for each in results if each.concepts or each.objects], ["path"], kind)
    elif kind == "csv":
        print_rows(_FINDING_COLUMNS, [row for each in results for row in _rows(each)], kind)
    else:
        print(*map(_summary, results), sep="\n\n")


def _rows(result: "Recognition") -> list[tuple[Any, ...]]:
    return [
        *((result.path, "concept", *share, None) for share in result.concepts.items()),
        *(
            (result.path, "object", each.label, each.probability, each.box)
            for each in result.objects
        ),
    ]


def _summary(result: "Recognition") -> str:
    shares = ", ".join(f"{label} {percent:.0f}%" for label, percent in result.concepts.items())
    objects = ", ".join(
        f"{each.label} {each.probability:.0f}% at {','.join(map(str, each.box))}"
        for each in result.objects
    )
    lines = [str(result.path), f"  concepts: {shares or 'unknown'}"]
    if result.concepts:
        width = max(map(len, result.concepts))
        rows = ("  ".join((label or "?").ljust(width) for label in row) for row in result.grid)
        lines += [f"    {row}".rstrip() for row in rows]
    return "\n".join(map(printable, [*lines, f"  objects: {objects or 'no object'}"]))
