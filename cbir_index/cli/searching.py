"""`cbir search`."""

import os
import sys
from typing import Annotated

import typer

from cbir_index.cli.hits import print_hits
from cbir_index.cli.options import (
    BoxOption,
    CollectionOption,
    ExhaustiveOption,
    HtmlOption,
    MinShapeOption,
    RunFormatOption,
    ShapeOption,
    method_names,
    open_collection,
    parse_box,
)
from cbir_index.cli.output import notify
from cbir_index.cli.words import images_and_words, name_notices
from cbir_index.errors import UsageError
from cbir_index.limits import MAX_FILE_BYTES


def search(
    context: typer.Context,
    images: Annotated[
        list[str] | None,
        typer.Argument(metavar="[IMAGE|WORDS]...", help="Query images, or words; - is stdin."),
    ] = None,
    text: Annotated[
        list[str] | None, typer.Option(metavar="WORDS", help="A thing, a name, a place or a date.")
    ] = None,
    not_text: Annotated[
        list[str] | None, typer.Option("--not", metavar="WORDS", help="What to avoid.")
    ] = None,
    literal: Annotated[
        list[str] | None,
        typer.Option(metavar="WORDS", help="Take these as plain words: no place, date or type."),
    ] = None,
    sketch: Annotated[
        str | None, typer.Option(metavar="IMAGE", help="A line drawing of what to find.")
    ] = None,
    only_likely: Annotated[
        bool, typer.Option("--only-likely", help="Only hits that probably show what the words say.")
    ] = False,
    k: Annotated[int, typer.Option("-k", help="How many hits.")] = 20,
    method: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="paper, color, shape, classic, learned, words or hybrid. Default: hybrid for "
            "words, words for a sketch, learned if there is a model, else classic.",
            autocompletion=method_names,
        ),
    ] = None,
    in_folder: Annotated[
        str | None,
        typer.Option("--in", metavar="FOLDER", help="Index what is new here, and search only it."),
    ] = None,
    box: BoxOption = None,
    under: Annotated[
        list[str] | None, typer.Option(metavar="FOLDER", help="Only images in this folder.")
    ] = None,
    where: Annotated[
        str | None, typer.Option(metavar="SQL", help="A condition on the `images` table.")
    ] = None,
    has: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL[:PERCENT]", help="Only images with this concept or object."),
    ] = None,
    after: Annotated[
        str | None,
        typer.Option(metavar="DATE", help="Only images taken from 2021, 2021-06 or 2021-06-05 on."),
    ] = None,
    before: Annotated[
        str | None, typer.Option(metavar="DATE", help="Only images taken before this began.")
    ] = None,
    near: Annotated[
        str | None,
        typer.Option(
            metavar="PLACE[,KM]",
            help="Only images taken here: a name, or LAT,LON. Default: within 5 km.",
        ),
    ] = None,
    album: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only images in this album.")
    ] = None,
    camera: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only from this camera; a part will do.")
    ] = None,
    rating: Annotated[
        int | None, typer.Option(metavar="N", help="Only images with at least N stars.")
    ] = None,
    sort: Annotated[
        str | None, typer.Option(metavar="date", help="Put the newest of the hits first.")
    ] = None,
    diverse: Annotated[
        bool,
        typer.Option("--diverse", help="One hit for a burst; without a query, k that cover all."),
    ] = False,
    min_similarity: Annotated[
        float | None, typer.Option(metavar="X", help="Only hits with at least this similarity.")
    ] = None,
    companions: Annotated[
        bool,
        typer.Option("--companions", help="Also a RAW or a Live Photo's clip beside its still."),
    ] = False,
    shape: ShapeOption = None,
    min_shape: MinShapeOption = None,
    exhaustive: ExhaustiveOption = False,
    copies: Annotated[
        bool, typer.Option("--copies", help="Only verified copies, edits and crops.")
    ] = False,
    record: Annotated[
        bool, typer.Option(help="Log the search, so that hits can be marked.")
    ] = True,
    feedback: Annotated[bool, typer.Option(help="Let earlier marks shape the ranking.")] = True,
    refine: Annotated[
        str | None,
        typer.Option(metavar="SEARCH_ID", help="Search again from what was marked; or `last`."),
    ] = None,
    each: Annotated[
        bool,
        typer.Option("--each", help="Make each image, or each one under a folder, its own query."),
    ] = False,
    html: HtmlOption = None,
    thumbnails: Annotated[bool, typer.Option(help="Show pictures if the terminal can.")] = True,
    collection: CollectionOption = None,
    kind: RunFormatOption = "table",
) -> None:
    """Find the images most like one image or several, or that words or a sketch describe.

    Example: cbir search beach.jpg --in ~/Pictures -k 10 --html hits.html
    """
    region, by_example = parse_box(box), bool(copies or box or method not in (None, "hybrid"))
    names, phrases = images_and_words(images or [], each=each, by_example=by_example)
    phrases += text or []
    if [*names, sketch].count("-") > 1:
        raise UsageError("stdin holds only one image; give - once")
    if each and not (names or phrases):
        raise UsageError("--each needs images, folders or phrases; name some")
    if not each and (named := next(filter(os.path.isdir, names), None)):
        raise UsageError(f"{named} is a folder; add --each to search for each image, or use --in")
    # These read stdin only for a `-`.
    listing = any((has, after, before, near, album, camera, rating is not None, sort, diverse))
    worded = phrases or not_text or sketch is not None
    piped = not (names or worded or listing or refine or sys.stdin is None or sys.stdin.isatty())
    stdin = sys.stdin.buffer.read(MAX_FILE_BYTES + 1) if piped or "-" in (*names, sketch) else b""
    queries: list[str | bytes] = [stdin if name == "-" else name for name in names]
    queries += [stdin] if piped and stdin else []
    drawing = stdin if sketch == "-" else sketch
    if (phrases or not_text) and not each:
        from cbir_index.extractors.words import read_ahead

        read_ahead([*phrases, *(not_text or ())])
    with open_collection(collection) as pictures:
        from cbir_index.search.request import OPTIONS

        options = {name: value for name, value in context.params.items() if name in OPTIONS}
        options |= {"text": phrases, "sketch": drawing, "box": region}
        del options["images"]
        if each:
            from cbir_index.cli.batches import print_batch

            print_batch(pictures.search_many(queries, **options), kind, html)
            return
        result = pictures.search(queries, **options)
    if html:
        from cbir_index.cli.sheets import write_contact_sheet

        drawn = [] if drawing is None or region else [drawing]
        write_contact_sheet(html, result, [*queries, *drawn], region)
    if kind == "table" and thumbnails:
        from cbir_index.cli.thumbnails import show_thumbnails

        show_thumbnails(result.hits)
    if result.hits or kind != "table":
        print_hits([result], kind)
    if result.understood:
        from cbir_index.search.results import understood_notes

        notify(f"{understood_notes(result)[0]} To take one back: --literal WORDS")
    notify(*name_notices(phrases), *result.notices)
    if not result.hits:
        notify("No copy was found." if copies else "No image matches.")
    elif result.search_id and kind != "json":
        notify(
            f"Search {result.search_id} ({result.method}). Mark good hits: cbir select last RANK"
        )
