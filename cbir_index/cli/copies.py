"""`cbir duplicates` and `compare`."""

from typing import Annotated

import typer

from cbir_index.cli.options import CollectionOption, FormatOption, HtmlOption, open_collection
from cbir_index.cli.output import notify, print_records, print_rows
from cbir_index.errors import UsageError


def duplicates(
    html: HtmlOption = None,
    dismiss: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="PATH PATH", help="First mark this pair as not duplicates."),
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take that dismissal back.")] = False,
    collection: CollectionOption = None,
    kind: FormatOption = "table",
) -> None:
    """List exact and edited copies, the best first. Deletes nothing.

    Example: cbir duplicates --html duplicates.html
    """
    from cbir_index.copies.page import summary, write_duplicates_page

    if undo and not dismiss:
        raise UsageError("--undo needs the pair; give it with --dismiss PATH PATH")
    with open_collection(collection) as images:
        if dismiss:
            images.dismiss(*dismiss, undo=undo)
        groups = images.duplicates()
    if html:
        write_duplicates_page(html, groups)
    rows = [
        {
            "group": number,
            "kind": group.kind,
            "best": place == 0,
            "freeable_bytes": None if place else group.freeable_bytes,
            "path": path,
        }
        for number, group in enumerate(groups, start=1)
        for place, path in enumerate(group.paths)
    ]
    if rows or kind != "table":
        columns = ["group", "kind", "best", "freeable_bytes", "path"]
        print_records(rows, columns, kind, document=groups)
    notify(summary(groups))


def compare(
    first: Annotated[str, typer.Argument(metavar="IMAGE", help="One image.")],
    second: Annotated[str, typer.Argument(metavar="IMAGE", help="The other.")],
    collection: CollectionOption = None,
    kind: FormatOption = "table",
) -> None:
    """Tell whether two images are copies. Exits 0 if so, 1 if not.

    Example: cbir compare original.jpg edited.png
    """
    with open_collection(collection) as images:
        comparison = images.compare(first, second)
    fields = vars(comparison)
    if kind == "table":
        print_rows(["measure", "value"], [x for x in fields.items() if x[1] is not None], kind)
    else:
        print_records([comparison], list(fields), kind, document=comparison)
    if not comparison.is_copy:
        raise typer.Exit(1)
