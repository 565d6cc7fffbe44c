"""`cbir index`, `remove`, `info`, `check` and `upgrade`."""

import json
import sys
import time
from contextlib import suppress
from typing import Annotated

import typer

from cbir_index.advice import install_line
from cbir_index.cli.options import CollectionOption, Format, FormatOption, open_collection
from cbir_index.cli.output import notify, print_json, print_records, print_rows
from cbir_index.errors import CbirError, DamageError
from cbir_index.export import plain
from cbir_index.reports import IndexReport, PassedOver

_COUNTS = ("added", "updated", "moved", "removed", "unchanged")
_MOST_KINDS = 12
_SIZES = ["fast", "best", "none"]


def index(
    folders: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FOLDER]...", help="Default: all that have been indexed."),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="fast|best|FILE.onnx|none",
            help="A model, which is remembered.",
            autocompletion=lambda: _SIZES,
        ),
    ] = None,
    words: Annotated[
        str | None,
        typer.Option(
            metavar="fast|best|none",
            help="Make it searchable by words and sketches (a 1.5 GB download). It is remembered.",
            autocompletion=lambda: _SIZES,
        ),
    ] = None,
    ocr: Annotated[
        bool | None,
        typer.Option(
            "--ocr/--no-ocr", help="Read the writing in pictures, to search it. It is remembered."
        ),
    ] = None,
    ocr_models: Annotated[
        str | None,
        typer.Option(metavar="FOLDER|default", help="Read it with models for another script."),
    ] = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option(metavar="GLOB", help="Leave out these files and folders, from now on."),
    ] = None,
    include: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="Take back an earlier --exclude.")
    ] = None,
    extract: Annotated[
        list[str] | None,
        typer.Option(
            metavar="keypoints|quality", help="Do now what `duplicates` or `audit` needs."
        ),
    ] = None,
    watch: Annotated[
        bool, typer.Option("--watch", help="Go on applying changes, until Ctrl-C.")
    ] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Describe images on this Dask cluster.")
    ] = None,
    collection: CollectionOption = None,
    kind: FormatOption = "table",
) -> None:
    """Add new and changed pictures to the collection, and drop deleted ones.

    Example: cbir index ~/Pictures --model fast --exclude 'Screenshot*'
    """
    printer = _ReportPrinter(kind, watching=watch)
    # Ctrl-C is how a watch ends.
    with suppress(*[KeyboardInterrupt] * watch), open_collection(collection) as images:
        report = images.index(
            folders or (),
            model=model,
            words=words,
            ocr=ocr,
            ocr_models=ocr_models,
            exclude=exclude or (),
            include=include or (),
            extract=extract or (),
            scheduler=scheduler,
            watch=watch,
            on_report=printer.show,
        )
        if report.added and not (model or words or (now := images.info()).model or now.words):
            notify(
                "Tip: `--model fast` finds like subjects far better, and `--words fast` also "
                "searches by words. Each downloads a model."
            )


class _ReportPrinter:
    """Prints the report of a run, and a line for each change that a watch then applies."""

    def __init__(self, kind: Format, *, watching: bool) -> None:
        self._kind, self._watching, self._first = kind, watching, True

    def show(self, report: IndexReport) -> None:
        notify(*report.messages())
        counts = {name: getattr(report, name) for name in _COUNTS}
        counts["skipped"] = len(report.skipped)
        if self._kind == "paths":
            print_records(report.skipped, ["path"], self._kind)
        elif self._watching and self._kind == "json":
            print(json.dumps(plain(report)))
        elif self._first:
            print_records([counts], list(counts), self._kind, document=report)
        elif self._kind == "csv":
            print(*counts.values(), sep=",")
        else:
            news = counts | {"unchanged": 0, "retagged": report.retagged}
            print(time.strftime("%X"), ", ".join(f"{n:,} {name}" for name, n in news.items() if n))
        sys.stdout.flush()
        if self._first:
            notify(*_summary(report), *["Watching for changes; Ctrl-C ends."] * self._watching)
        self._first = False


def _summary(report: IndexReport) -> list[str]:
    lines = [f"Read the metadata of {report.retagged:,} files again."] if report.retagged else []
    kinds = report.passed_over
    if rest := sum(each.count for each in kinds[_MOST_KINDS:]):
        kinds = [*kinds[:_MOST_KINDS], PassedOver("others", rest)]
    if kinds:
        lines.append(f"Passed over: {', '.join(f'{each.count:,} {each.kind}' for each in kinds)}.")
    if readable := [each for each in kinds if each.extra]:
        names = ", ".join(each.kind for each in readable[:-1])
        names += " and " * bool(names) + readable[-1].kind
        lines.append(f"{install_line(str(readable[0].extra))} would read {names}.")
    return lines


def remove(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files or folders.")],
    purge: Annotated[
        bool, typer.Option("--purge", help="Also erase their paths and log rows for good.")
    ] = False,
    collection: CollectionOption = None,
    kind: FormatOption = "table",
) -> None:
    """Drop images from the collection until `index` names them again. No file is deleted.

    Example: cbir remove ~/Pictures/receipts
    """
    with open_collection(collection) as images:
        counts = {"removed": images.remove(paths, purge=purge)}
    print_records([counts], ["removed"], kind, document=counts)


def info(collection: CollectionOption = None, kind: FormatOption = "table") -> None:
    """Show what the collection holds.

    Example: cbir info -c photos.cbir
    """
    with open_collection(collection) as images:
        facts = images.info()
    if kind == "table":
        rows = [(name, _as_text(value)) for name, value in vars(facts).items()]
        print_rows(["field", "value"], rows, kind)
    else:
        print_records([facts], list(vars(facts)), kind, document=facts)


def _as_text(value: object) -> str:
    return ", ".join(value) if isinstance(value, list) else str("none" if value is None else value)


def check(
    repair: Annotated[bool, typer.Option("--repair", help="Rebuild what is damaged.")] = False,
    collection: CollectionOption = None,
    kind: FormatOption = "table",
) -> None:
    """Look for missing, cut or altered files in the collection.

    Example: cbir check --repair
    """
    with open_collection(collection) as images:
        report = images.check(repair=repair)
    if kind == "json":
        print_json(report)
    else:
        rows = [("problem", each) for each in report.problems]
        rows += [("repair", each) for each in report.repairs]
        rows += [("owed", each) for each in report.owed if each not in report.problems]
        print_rows(["finding", "detail"], rows or [("ok", "no problems found")], kind)
    if not report.ok and repair:
        raise CbirError("the repair is not finished; run it again once those files can be read")
    if not report.ok:
        raise DamageError("the collection is damaged")


def upgrade(
    folder: Annotated[
        str | None, typer.Argument(metavar="[NEW_FOLDER]", help="Upgrade only a copy, made here.")
    ] = None,
    collection: CollectionOption = None,
) -> None:
    """Bring a collection of an older format up to date, as any other command does.

    Example: cbir upgrade ~/photos.cbir -c /media/dvd/photos.cbir
    """
    with open_collection(collection) as images:
        images.upgrade(folder)
        notify(f"{folder or images.path} has the current format.")
