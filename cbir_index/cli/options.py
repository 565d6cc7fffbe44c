"""Options that several commands take, and opening the collection that they name."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Literal, TypeAlias

import typer

from cbir_index.cli.progress import TerminalProgress
from cbir_index.errors import UsageError
from cbir_index.export import HTML_SUFFIXES, check_suffix

if TYPE_CHECKING:
    from cbir_index.collection import Collection
    from cbir_index.records import Box

Format: TypeAlias = Literal["table", "json", "csv", "paths"]
RunFormat: TypeAlias = Literal["table", "json", "csv", "paths", "trec"]


def _check_page_name(name: str | None) -> str | None:
    return name and check_suffix(name, *HTML_SUFFIXES)


CollectionOption = Annotated[
    str | None,
    typer.Option(
        "--collection",
        "-c",
        metavar="FOLDER",
        help="The collection. Default: $CBIR_COLLECTION, else the nearest .cbir.",
    ),
]
FormatOption = Annotated[Format, typer.Option("--format", help="How to print the results.")]
RunFormatOption = Annotated[
    RunFormat, typer.Option("--format", help="How to print the results. trec gives a run.")
]
BoxOption = Annotated[
    str | None,
    typer.Option(metavar="X,Y,W,H", help="Use only this part, in pixels of the upright image."),
]
HtmlOption = Annotated[
    str | None,
    typer.Option(
        metavar="FILE.html", callback=_check_page_name, help="Also write a self-contained page."
    ),
]
ShapeOption = Annotated[
    Literal["matched", "aligned"] | None,
    typer.Option(help="The reading of Eq. 7. Default: matched."),
]
MinShapeOption = Annotated[
    float | None, typer.Option(help="The shape agreement that `paper` requires. Default: 0.6.")
]
ExhaustiveOption = Annotated[
    bool, typer.Option("--exhaustive", help="Score every image instead of a FAISS shortlist.")
]


def method_names() -> list[str]:
    """What the shell offers for --method."""
    from cbir_index.search.methods import Methods

    return list(Methods().by_name)


def parse_box(text: str | None) -> "Box | None":
    if text is None:
        return None
    try:
        x, y, width, height = map(int, text.split(","))
    except ValueError:
        raise UsageError(f"--box takes four whole numbers, X,Y,W,H, not {text!r}") from None
    return x, y, width, height


@contextmanager
def open_collection(path: str | None) -> Iterator["Collection"]:
    from cbir_index.collection import Collection
    from cbir_index.store.state.log import COMMAND_LINE

    with TerminalProgress() as bar, Collection(path, progress=bar, source=COMMAND_LINE) as opened:
        yield opened
