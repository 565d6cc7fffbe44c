"""`cbir album` and `cbir export`."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

from cbir_index.cli.options import CollectionOption, Format, FormatOption, open_collection
from cbir_index.cli.output import notify, print_json, print_records, print_rows
from cbir_index.errors import CbirError
from cbir_index.exporting.records import FAILED, STATUSES

if TYPE_CHECKING:
    from cbir_index.annotations.records import AlbumChange

NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="The album.")]
PathsArgument = Annotated[
    list[str] | None, typer.Argument(metavar="PATH...", help="Indexed files, or their folders.")
]
SearchOption = Annotated[
    str | None, typer.Option(metavar="SEARCH_ID", help="The hits of this search, or of `last`.")
]
RanksOption = Annotated[
    str | None, typer.Option(metavar="1-5,9", help="Only these hits of that search.")
]

album = typer.Typer(
    help="Collect images in albums. No file is moved or changed.\n\n"
    "Example: cbir album add Book --search last --ranks 1-5,9",
    rich_markup_mode=None,
)


def _report(change: "AlbumChange", verb: str, kind: Format) -> None:
    if kind == "json":
        print_json(change)
    else:
        print(f"{verb} {len(change.changed):,}; {change.album!r} now has {change.images:,}.")
    notify(*change.notices)


@album.command()
def add(
    name: NameArgument,
    paths: PathsArgument = None,
    search: SearchOption = None,
    ranks: RanksOption = None,
    collection: CollectionOption = None,
    kind: FormatOption = "table",
) -> None:
    """Put images into an album, which is made if need be."""
    with open_collection(collection) as images:
        _report(images.album_add(name, paths or [], search=search, ranks=ranks), "Added", kind)


@album.command()
def remove(
    name: NameArgument,
    paths: PathsArgument = None,
    collection: CollectionOption = None,
    kind: FormatOption = "table",
) -> None:
    """Take images out of an album."""
    with open_collection(collection) as images:
        _report(images.album_remove(name, paths or []), "Took out", kind)


@album.command()
def empty(
    name: NameArgument, collection: CollectionOption = None, kind: FormatOption = "table"
) -> None:
    """Take all images out of an album."""
    with open_collection(collection) as images:
        _report(images.album_empty(name), "Took out", kind)


@album.command("list")
def list_albums(collection: CollectionOption = None, kind: FormatOption = "table") -> None:
    """List the albums."""
    with open_collection(collection) as images:
        albums = images.album_list()
    if albums or kind != "table":
        print_records(albums, ["name", "images", "absent"], kind)
    else:
        notify("There is no album yet; make one with `cbir album add NAME PATH...`")


@album.command()
def show(
    name: NameArgument, collection: CollectionOption = None, kind: FormatOption = "table"
) -> None:
    """List an album's images, in the order in which they were added."""
    with open_collection(collection) as images:
        print_records(images.album(name).images, ["image_id", "taken_at", "path"], kind)


@album.command()
def rename(
    old: Annotated[str, typer.Argument(metavar="OLD")],
    new: Annotated[str, typer.Argument(metavar="NEW")],
    collection: CollectionOption = None,
    kind: FormatOption = "table",
) -> None:
    """Give an album another name."""
    with open_collection(collection) as images:
        images.album_rename(old, new)
    print_json({"album": new}) if kind == "json" else print(f"Renamed {old!r} to {new!r}.")


@album.command()
def delete(
    name: NameArgument, collection: CollectionOption = None, kind: FormatOption = "table"
) -> None:
    """Delete an album. Its images stay in the collection."""
    with open_collection(collection) as images:
        images.album_delete(name)
    print_json({"album": name}) if kind == "json" else print(f"Deleted the album {name!r}.")


def export(
    folder: Annotated[str, typer.Argument(metavar="FOLDER", help="Where the files go.")],
    album: Annotated[
        str | None, typer.Option(metavar="NAME", help="The images of this album.")
    ] = None,
    search: SearchOption = None,
    ranks: RanksOption = None,
    link: Annotated[bool, typer.Option("--link", help="Make symbolic links, not copies.")] = False,
    xmp: Annotated[
        bool, typer.Option("--xmp", help="Write albums as keywords into the copies' sidecars.")
    ] = False,
    collection: CollectionOption = None,
    kind: FormatOption = "table",
) -> None:
    """Copy originals, with their sidecars and companions, to a folder. Run it again to resume.

    Example: cbir export ~/Book --album Book
    """
    with open_collection(collection) as images:
        files = images.export(folder, album=album, search=search, ranks=ranks, link=link, xmp=xmp)
    counts = Counter(each.status for each in files)
    if kind == "table":
        print_rows(STATUSES, [[counts[each] for each in STATUSES]], kind)
    elif kind == "paths":
        print_rows(["to"], [[each.to] for each in files if each.status != FAILED], kind)
    else:
        print_records(files, ["status", "kind", "path", "to", "reason"], kind)
    notify(*files.notices)
    if counts[FAILED]:
        raise CbirError(f"{counts[FAILED]:,} of the files could not be exported")
