"""A search's options, declared once for the library, the command, HTTP, the log and the replay."""

from collections.abc import Callable, Mapping, Sequence
from operator import index
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias, TypedDict, cast

from cbir_index.arguments import as_list
from cbir_index.arrays import Array
from cbir_index.errors import UsageError
from cbir_index.formulas.retrieval import MIN_SHAPE
from cbir_index.limits import MAX_K
from cbir_index.media.source import ImageSource, PathLike, absolute, whole_box
from cbir_index.records import Box
from cbir_index.search.filters import (
    AmbiguousDateError,
    Place,
    When,
    parse_date,
    parse_name,
    parse_place,
)
from cbir_index.store.state.log import LoggedSearch

COPIES = "copies"
QuerySource: TypeAlias = ImageSource | int  # An integer is the id of an indexed image.
Texts: TypeAlias = str | Sequence[str] | None
# The log keeps a "query" as it was described, and nothing of a "call". A refinement inherits each
# "filter" and "ranking" option that it does not set, and no "setting".
Role: TypeAlias = Literal["query", "filter", "ranking", "setting", "call"]


class Option(NamedTuple):
    """How an option is treated. If `parse` fails, the user is told its `rule`."""

    role: Role
    parse: Callable[[Any], Any] = lambda value: value
    default: Any = None
    rule: str = ""


def _number(role: Role, low: int, high: int, kind: Callable[[Any], float] = float) -> Option:
    def parse(value: Any) -> float:
        if not low <= (number := kind(value)) <= high:
            raise ValueError
        return number

    return Option(
        role, parse, rule=f"must be a {'whole ' * (kind is index)}number from {low} to {high:,}"
    )


_READINGS = {"matched": "matched", "aligned": "aligned"}
_SHAPE = Option("ranking", _READINGS.__getitem__, rule="must be matched or aligned")
_DATE = Option("filter", parse_date, rule="takes a date such as 2021, 2021-06 or 2021-06-05")
_PLACE = Option(
    "filter", parse_place, rule="takes NAME[,KM], or LAT,LON[,KM] in degrees, such as 48.86,2.35,10"
)
_SORT = Option("ranking", {"date": "date"}.__getitem__, rule="must be date")
_ALBUM = Option("filter", parse_name, rule="takes an album's name")
_CAMERA = Option("filter", parse_name, rule="takes a camera's name, or a part of it")
_FOLDERS = Option("filter", lambda folders: [*map(absolute, as_list(folders))])


class Options(TypedDict, total=False):
    """The keywords of `search` and `search_many`."""

    text: Annotated[Texts, Option("query", as_list)]
    not_text: Annotated[Texts, Option("query", as_list)]
    sketch: Annotated[ImageSource | None, Option("query")]
    vector: Annotated[Array | Sequence[float] | None, Option("query")]
    box: Annotated[Box | None, Option("query", whole_box)]
    under: Annotated[PathLike | Sequence[PathLike] | None, _FOLDERS]
    where: Annotated[str | None, Option("filter")]
    has: Annotated[Texts, Option("filter", as_list)]
    after: Annotated[When | None, _DATE]  # from the start of this year, month or day
    before: Annotated[When | None, _DATE]  # up to its start
    near: Annotated[Place | None, _PLACE]
    album: Annotated[str | None, _ALBUM]
    camera: Annotated[str | None, _CAMERA]  # its whole name, or else a part
    rating: Annotated[int | None, _number("filter", 0, 5, index)]  # at least so many stars
    min_similarity: Annotated[float | None, _number("filter", -1, 1)]
    only_likely: Annotated[bool, Option("filter", bool, False)]
    companions: Annotated[bool, Option("filter", bool, False)]  # a RAW or a clip beside its still
    method: Annotated[str | None, Option("ranking")]
    literal: Annotated[Texts, Option("ranking", as_list)]  # typed words that are no place or date
    shape: Annotated[str | None, _SHAPE]
    min_shape: Annotated[float | None, _number("ranking", 0, 1)]
    sort: Annotated[str | None, _SORT]  # "date" puts the newest of the hits first
    diverse: Annotated[bool, Option("ranking", bool, False)]  # Copies and bursts take one place.
    exhaustive: Annotated[bool, Option("setting", bool, False)]
    copies: Annotated[bool, Option("setting", bool, False)]
    feedback: Annotated[bool, Option("setting", bool, True)]
    in_folder: Annotated[PathLike | None, Option("call", absolute)]
    refine: Annotated[str | int | None, Option("call")]
    record: Annotated[bool, Option("call", bool, True)]


class Request(Options):
    """All of a search's arguments, as `parse_request` gives them: checked, and none left out."""

    images: Annotated[Sequence[QuerySource], Option("query", as_list, ())]
    k: Annotated[int, _number("setting", 1, MAX_K, index)._replace(default=20)]


OPTIONS: dict[str, Option] = {
    name: hint.__metadata__[0] for name, hint in Request.__annotations__.items()
}


def parse_request(**arguments: Any) -> Request:
    """Check each argument, and give its default to each that is None or left out."""
    request = {name: option.default for name, option in OPTIONS.items()}
    for name, value in arguments.items():
        if not (option := OPTIONS.get(name)):
            raise TypeError(f"a search got an unexpected keyword argument {name!r}")
        try:
            request[name] = option.default if value is None else option.parse(value)
        except AmbiguousDateError as error:
            raise UsageError(f"`{name}=` {error}") from None
        except (ValueError, TypeError, KeyError):
            if not option.rule:
                raise
            raise UsageError(f"`{name}=` {option.rule}, not {value!r}") from None
    if request["in_folder"]:
        if request["under"]:
            raise UsageError("`in_folder=` already limits the search; leave out `under=`")
        request["under"] = [request["in_folder"]]
    return cast(Request, request)


def given(request: Mapping[str, Any], *roles: Role) -> dict[str, Any]:
    """The options in these roles that are set, as JSON can hold them."""
    return {
        name: value
        for name, value in request.items()
        if OPTIONS[name].role in roles and value not in (OPTIONS[name].default, "", [])
    }


def logged_options(search: LoggedSearch) -> dict[str, Any]:
    """The options that a search ran with, but for its query."""
    # Formats 1 and 2 have a "rule" in place of "options".
    rule = search.details.get("rule", ())
    older = zip(("shape", "min_shape"), rule, ("matched", MIN_SHAPE), strict=False)
    options = {name: value for name, value, usual in older if value != usual}
    options |= search.details.get("options", {}) | search.filters
    options |= {"k": search.k, "method": search.method, "copies": search.method == COPIES}
    return given(options | {"feedback": search.feedback != 0}, "filter", "ranking", "setting")


def has_terms(request: Request) -> bool:
    """Whether the query has words or a sketch."""
    return bool(request["text"] or request["not_text"]) or request["sketch"] is not None


def check_request(request: Request) -> None:
    """Raise `UsageError` if the options contradict each other."""
    asks = bool(request["images"] or has_terms(request)) + (request["vector"] is not None)
    if request["refine"] is not None and asks:
        raise UsageError("a refined search reuses its query; give no image or words with it")
    if asks > 1:
        raise UsageError("search for images or words, or for a vector, not both")
    lists = given(request, "filter") or request["sort"] or request["diverse"]
    if request["refine"] is None and not asks and not lists:
        raise UsageError(
            "give an image or words to search for, a filter such as `has=`, or `refine=`"
        )
    if (request["box"] or request["copies"]) and len(request["images"]) != 1:
        raise UsageError("`box=` and `copies=` need exactly one query image")
    if request["copies"] and (has_terms(request) or request["method"]):
        raise UsageError("`copies=` verifies one image, and takes no words, sketch or `method=`")
