"""Writing results for other programs: CSV, JSON values and whole output files."""

import csv
import json
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import is_dataclass
from numbers import Number
from typing import Any, TextIO

from cbir_index.errors import CbirError, UsageError
from cbir_index.text import encodable

HTML_SUFFIXES = (".html", ".htm")
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def plain(value: Any) -> Any:
    """A value in the types that strict JSON has."""
    if value is None or isinstance(value, str | int):
        return value
    if type(value) is float:  # much faster than the general test
        return value if math.isfinite(value) else None
    if isinstance(value, Number):
        return float(value) if math.isfinite(value) else None  # type: ignore[arg-type]
    if is_dataclass(value):
        return plain(vars(value))
    if isinstance(value, Mapping):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, bytes):
        return value.hex()
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def cell_text(value: Any) -> str:
    simple = plain(value)
    if type(simple) in (int, float) or isinstance(simple, str):
        return str(simple)
    return "" if simple is None else json.dumps(simple, ensure_ascii=False)


def short_text(value: Any) -> str:
    """As `cell_text`, with fractions rounded for reading."""
    if not isinstance(value, float):
        return cell_text(value)
    return f"{value:.2e}" if 0 < abs(value) < 1e-3 else f"{value:.{1 if abs(value) >= 100 else 3}f}"


def write_csv(file: TextIO, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""

    def cell(value: Any) -> str:
        text = encodable(cell_text(value))
        risky = text.lstrip().startswith(_FORMULA_STARTS) or text.startswith(("\t", "\r"))
        return "'" + text if risky and not isinstance(value, Number) else text

    writer = csv.writer(file)
    writer.writerow(map(cell, columns))
    writer.writerows(map(cell, row) for row in rows)


def check_suffix(name: str, *suffixes: str) -> str:
    """So that a slip of the hand cannot overwrite a photo."""
    if not name.lower().endswith(suffixes):
        raise UsageError(f"the output file {name!r} must end in {' or '.join(suffixes)}")
    return name


def check_output(path: str | os.PathLike[str], *suffixes: str) -> str:
    """The absolute path of a file to be written. A wrong one should fail before long work."""
    target = os.path.abspath(os.path.expanduser(path))
    check_suffix(os.path.basename(target), *suffixes)
    if not os.path.exists(os.path.dirname(target)):
        raise CbirError(f"cannot write {target}: no such file or directory")
    return target


def check_page(path: str | os.PathLike[str] | None) -> str | None:
    """As `check_output`, for a page that need not be asked for."""
    return check_output(path, *HTML_SUFFIXES) if path else None


@contextmanager
def output_file(path: str | os.PathLike[str], *suffixes: str) -> Iterator[str]:
    """A path to write to, whose file replaces `path` once it is whole."""
    target = check_output(path, *suffixes)
    folder, name = os.path.split(target)
    draft = os.path.join(folder, f".{os.urandom(8).hex()}{os.path.splitext(name)[1]}")
    try:
        open(draft, "x").close()
        yield draft
        os.replace(draft, target)
    except OSError as error:
        raise CbirError(f"cannot write {target}: {str(error.strerror).lower()}") from error
    finally:
        with suppress(OSError):
            os.remove(draft)


@contextmanager
def text_output(path: str | os.PathLike[str], *suffixes: str) -> Iterator[TextIO]:
    """As `output_file`, but open for UTF-8 text, whose line ends are written as they are."""
    with output_file(path, *suffixes) as to, open(to, "w", encoding="utf-8", newline="") as file:
        yield file
