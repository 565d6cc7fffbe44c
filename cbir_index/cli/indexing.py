"""`cbir index`, `remove`, `info`, `check` and `upgrade`."""

from typing import Annotated

import typer

from cbir_index.cli.options import CollectionOption, FormatOption, open_collection
from cbir_index.cli.output import notify, print_json, print_records, print_rows
from cbir_index.errors import CbirError, DamageError

_COUNTS = ("added", "updated", "moved", "removed", "unchanged")


def index(
    folders: Annotated[list[str], typer.Argument(metavar="FOLDER...", help="Folders of images.")],
    model: Annotated[
        str | None,
        typer.Option(metavar="fast|best|FILE.onnx|none", help="A model, which is remembered."),
    ] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="Leave out these files and folders.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Describe images on this Dask cluster.")
    ] = None,
    collection: CollectionOption = None,
    kind: FormatOption = "table",
) -> None:
    """Add new and changed images to the collection, and drop deleted ones.

    Example: cbir index ~/Pictures --model fast --exclude 'Screenshot*'
    """
    with open_collection(collection) as images:
        report = images.index(folders, model=model, exclude=exclude or (), scheduler=scheduler)
        hint = report.added and model is None and images.info().model is None
    notify(*report.messages())
    if hint:
        notify("Tip: `--model fast` finds like subjects far better (needs the [models] extra).")
    if kind == "paths":
        print_records(report.skipped, ["path"], kind)
    else:
        counts = vars(report) | {"skipped": len(report.skipped)}
        print_records([counts], [*_COUNTS, "skipped"], kind, document=report)


def remove(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files or folders.")],
    purge: Annotated[
        bool, typer.Option("--purge", help="Also erase their paths and log rows for good.")
    ] = False,
    collection: CollectionOption = None,
    kind: FormatOption = "table",
) -> None:
    """Drop images from the collection until they are indexed again. No file is deleted.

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
        values = [
            ", ".join(each) if isinstance(each, list) else each for each in vars(facts).values()
        ]
        rows = [
            (name, str("none" if each is None else each))
            for name, each in zip(vars(facts), values, strict=True)
        ]
        print_rows(["field", "value"], rows, kind)
    else:
        print_records([facts], list(vars(facts)), kind, document=facts)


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
