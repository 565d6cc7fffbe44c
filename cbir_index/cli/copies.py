"""`cbir duplicates` and `compare`."""

import sys
from collections import Counter
from dataclasses import fields
from typing import Annotated, Any

import typer

from cbir_index.cli.options import (
    CollectionOption,
    Format,
    FormatOption,
    HtmlOption,
    open_collection,
)
from cbir_index.cli.output import notify, print_records, print_rows
from cbir_index.copies import records
from cbir_index.copies.records import DuplicateGroup, Move, counted
from cbir_index.errors import CbirError, UsageError
from cbir_index.records import Results

_GROUP_COLUMNS = "group", "best", "relation", "pixels", "bytes", "taken_at", "path", "reason"


def _folder(help: str) -> Any:
    return typer.Option(metavar="FOLDER", help=help)


def duplicates(
    prefer: Annotated[
        list[str] | None, _folder("Keep every file in this folder, in place of its copies.")
    ] = None,
    move_to: Annotated[str | None, _folder("Move the spares to this folder.")] = None,
    trash: Annotated[bool, typer.Option("--trash", help="Move the spares to the trash.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Move them without asking.")] = False,
    restore: Annotated[str | None, _folder("Put back what --move-to moved there.")] = None,
    against: Annotated[
        str | None, _folder("Tell which files there are new, held or better. Indexes nothing.")
    ] = None,
    html: HtmlOption = None,
    dismiss: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="PATH PATH", help="First mark this pair as not duplicates."),
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take that dismissal back.")] = False,
    dismissed: Annotated[bool, typer.Option("--dismissed", help="List the dismissals.")] = False,
    collection: CollectionOption = None,
    kind: FormatOption = "table",
) -> None:
    """List copies, and tell which are spares: files that hold nothing which a kept file lacks.

    Example: cbir duplicates --html duplicates.html
    """
    moving = move_to is not None or trash
    listing = not (moving or dismissed) and against is None and restore is None
    if undo and not dismiss:
        raise UsageError("--undo needs the pair; give it with --dismiss PATH PATH")
    if html and not listing:
        raise UsageError("--html shows the groups, so use it in a run of its own")
    if dismissed and kind == "paths":
        raise UsageError("a dismissal has two paths; choose another --format")
    options: dict[str, Any] = {"prefer": prefer, "move_to": move_to, "trash": trash}
    options |= {"restore": restore, "against": against, "dismissed": dismissed}
    with open_collection(collection) as images:
        if dismiss:
            images.dismiss(*dismiss, undo=undo)
        found: Results[Any] = images.duplicates(**options, yes=_announce if yes else _ask)
    if listing:
        _show_groups(found, html, kind)
    elif dismissed:
        _show(found, records.DismissedPair, kind, f"{counted(len(found), 'dismissal')}.")
    elif against is not None:
        _show(found, records.OutsideFile, kind, _tally(found, "No file was found there."))
    else:
        _show_moves(
            found, kind, "There are no spares." if moving else "Nothing is left to restore."
        )


def _show_groups(groups: Results[DuplicateGroup], html: str | None, kind: Format) -> None:
    from cbir_index.copies.listing import COLUMNS, rows_of, summary

    if html:
        from cbir_index.copies.page import write_duplicates_page

        write_duplicates_page(html, groups)
    rows = [row | {"pixels": f"{row['width']}×{row['height']}"} for row in rows_of(groups)]
    if rows or kind != "table":
        print_records(rows, _GROUP_COLUMNS if kind == "table" else COLUMNS, kind, document=groups)
    notify(*groups.notices, summary(groups))


def _show(rows: Results[Any], record: Any, kind: Format, summary: str) -> None:
    if rows or kind != "table":
        print_records(rows, [field.name for field in fields(record)], kind)
    notify(*rows.notices, summary)


def _tally(rows: Results[Any], nothing: str) -> str:
    counts = Counter(row.status for row in rows)
    parts = [f"{count:,} {status}" for status, count in counts.items()]
    return f"{counted(len(rows), 'file')}: {', '.join(parts)}." if rows else nothing


def _show_moves(moves: Results[Move], kind: Format, nothing: str) -> None:
    if moves and moves[0].status == records.PLANNED:
        if kind != "table":  # The table was shown with the question.
            print_records(moves, [field.name for field in fields(Move)], kind)
        raise CbirError("nothing was moved; answer y, or add --yes")
    if moves:
        moves.notices.clear()  # They came with the plan.
    _show(moves, Move, kind, _tally(moves, nothing))
    if left := [move for move in moves if move.status == records.LEFT]:
        raise CbirError(
            f"{counted(len(left), 'file')} stayed, such as {left[0].path}: {left[0].reason}"
        )


def _announce(plan: Results[Move]) -> bool:
    notify(*plan.notices)
    return True


def _ask(plan: Results[Move]) -> bool:
    """Show the plan on stderr, which leaves stdout to the results. No answer is a no."""
    lines = [f"{x.path} → {x.to or 'the trash'} (keeping {x.spare_of}: {x.reason})" for x in plan]
    size = counted(sum(move.bytes for move in plan), "byte")
    notify(*lines, *plan.notices, f"Move {counted(len(plan), 'spare')}, {size}? [y/N]")
    try:
        return sys.stdin.readline().strip().lower() in ("y", "yes")
    except OSError:
        return False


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
    measures = vars(comparison)
    if kind == "table":
        print_rows(["measure", "value"], [x for x in measures.items() if x[1] is not None], kind)
    else:
        print_records([comparison], list(measures), kind, document=comparison)
    if not comparison.is_copy:
        raise typer.Exit(1)
