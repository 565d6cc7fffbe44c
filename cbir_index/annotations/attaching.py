"""`attach`: joining the rows of a user's table to the images that they name."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial

from cbir_index.annotations.attached import Attached
from cbir_index.annotations.locator import Locator
from cbir_index.annotations.records import AttachReport, LeftOut
from cbir_index.annotations.sheets import Sheet, read_sheet
from cbir_index.errors import CbirError, NotFoundError, UsageError
from cbir_index.extractors.metadata import ATTACHABLE
from cbir_index.media.formats import has_image_suffix
from cbir_index.media.source import PathLike, absolute
from cbir_index.store.store import Store

# Only under one of these is a name without its suffix taken for a key unasked: a column of
# quantities also fits 1.jpg, 2.jpg and so on.
_KEY_NAMES = {"path", "filepath", "file", "filename", "image", "imagepath", "imagename", "name"}
_KEY_NAMES |= {"imageid", "id", "sku", "photo", "picture"}
_ROWS_SAMPLED = 500
_EXAMPLES = 5


def attach(store: Store, file: PathLike | None, key: str | None, drop: list[str]) -> AttachReport:
    """Attach a file's columns. Without a file, list the columns that are left after `drop`."""
    if (file is None and key) or (file is not None and drop):
        raise UsageError("`key=` goes with a file, and `drop=` without one")
    if file is not None:
        return _attach_file(store, absolute(file), key)
    if drop:
        Attached(store).drop(drop)
    return AttachReport(columns=Attached(store).types())


def _attach_file(store: Store, path: str, key: str | None) -> AttachReport:
    snapshot = store.snapshot()
    locator = Locator.of(snapshot, path)
    sheet = read_sheet(path, lambda rows: _find_header(path, rows, key))
    place = _key_column(sheet, key, locator)
    places, unmatched, ambiguous = _join(sheet, place, locator)
    if not places:
        first = (unmatched + ambiguous)[0]
        raise CbirError(
            f"{path}, line {first.line}: {first.name!r} {first.reason}, and no other row can be "
            "attached either; index the images, or name the column of their paths with `key=`"
        )
    columns, notices = sheet.typed_columns(list(places.values()), without=place)
    if not columns:
        raise CbirError(f"{path} has no column beside {sheet.names[place]!r}; add one to attach")
    with store.reading(log=False) as connection:
        taken = set(connection.table("images").columns) - ATTACHABLE
    clashing = {}
    for number, column in enumerate(columns):
        name = _free_name(column.name, taken, {each.name.lower() for each in columns})
        taken.add(name.lower())
        if name != column.name:
            clashing[column.name], columns[number] = name, column._replace(name=name)
            notices.append(f"the column {column.name!r} clashes with another, and is now {name!r}")
    entries = snapshot.entries(snapshot.rows_of_paths(list(places)))
    types = Attached(store).put(entries, columns)
    notices += _describe(unmatched, "unmatched") + _describe(ambiguous, "ambiguous")
    return AttachReport(
        len(places), sheet.names[place], types, unmatched, ambiguous, clashing, notices
    )


def _is_key_name(name: str) -> bool:
    return "".join(filter(str.isalpha, name.lower())) in _KEY_NAMES


def _find_header(path: str, rows: Sequence[list[str]], key: str | None) -> int:
    """The place of the header: the fullest row before the first file name. Titles may precede."""
    body = next((at for at, row in enumerate(rows) if any(map(has_image_suffix, row))), len(rows))
    if not body:
        raise CbirError(f"{path} has no header; add a first line that names the columns")

    def merit(place: int) -> tuple[bool, int]:
        cells = [cell for cell in rows[place] if cell]
        named = (
            key.strip().lower() in map(str.lower, cells) if key else any(map(_is_key_name, cells))
        )
        return named and len(cells) > 1, len(cells)

    return max(range(body), key=merit)


def _key_column(sheet: Sheet, key: str | None, locator: Locator) -> int:
    listed = ", ".join(filter(None, sheet.names))
    if key is not None:
        if (place := sheet.place_of(key)) is None:
            raise NotFoundError(f"{sheet.path} has no column {key!r}; name one of {listed}")
        return place

    def merit(place: int) -> tuple[bool, bool, int]:
        cells = sheet.texts(place)
        sample = cells[:: 1 + len(cells) // _ROWS_SAMPLED]
        are_files, named = any(map(has_image_suffix, sample)), _is_key_name(sheet.names[place])
        found = sum(bool(locator.find(each)) for each in sample) if are_files or named else 0
        return bool(found), are_files, found + named * len(sample) * bool(found)

    best = max(range(len(sheet.names)), key=merit)
    if not any(merit(best)):
        raise CbirError(
            f"no column of {sheet.path} names indexed images; index them, or give one of "
            f"{listed} as `key=`"
        )
    return best


def _join(
    sheet: Sheet, key: int, locator: Locator
) -> tuple[dict[str, int], list[LeftOut], list[LeftOut]]:
    """The row of each image, the rows that name none, and those that are not clear."""
    names = sheet.texts(key)
    # In a column of bare names, one that is also at the top of a folder is still just a name.
    relative = any("/" in name or "\\" in name for name in names)
    unmatched, ambiguous = [], []
    claims: dict[str, list[int]] = defaultdict(list)
    find = cache(partial(locator.find, relative=relative))
    for place, (line, name) in enumerate(zip(sheet.lines, names, strict=True)):
        found = find(name)
        if len(found) == 1:
            claims[found[0]].append(place)
        elif found:
            reason = f"fits {len(found):,} images, such as {' and '.join(sorted(found)[:2])}"
            ambiguous.append(LeftOut(line, name, reason))
        else:
            unmatched.append(LeftOut(line, name, "names no indexed image"))
    places = {}
    for path, (first, *more) in claims.items():
        if all(sheet.agree(first, each, without=key) for each in more):
            places[path] = first
        else:
            lines = " and ".join(str(sheet.lines[each]) for each in (first, *more)[:_EXAMPLES])
            reason = f"has different values in lines {lines}"
            ambiguous += [
                LeftOut(sheet.lines[each], names[each], reason) for each in (first, *more)
            ]
    return places, unmatched, sorted(ambiguous, key=lambda each: each.line)


def _free_name(name: str, taken: set[str], in_file: set[str]) -> str:
    original = name
    while name.lower() in taken or (name.lower() in in_file and name != original):
        name = f"attached_{name}"
    return name


def _describe(rows: list[LeftOut], kind: str) -> list[str]:
    notices = [
        f"{kind}, line {each.line}: {each.name!r} {each.reason}" for each in rows[:_EXAMPLES]
    ]
    if more := len(rows[_EXAMPLES:]):
        notices.append(f"{more:,} more rows are {kind}; JSON and Python list them all")
    return notices
