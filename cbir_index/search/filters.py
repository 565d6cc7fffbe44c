"""What narrows a search, turned into a mask of files."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from typing import Any, TypeAlias

import numpy as np

from cbir_index.arrays import Array, Floats, Mask
from cbir_index.extractors.metadata import DETAILS
from cbir_index.extractors.places.distance import NEAR_KM, distance_km
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.store import Store
from cbir_index.text import folded

When: TypeAlias = str | int | date
Place: TypeAlias = str | Sequence[float]
# Each row's score for some `LABEL[:PERCENT]`, and NaN where it lacks one.
LabelScores: TypeAlias = Callable[[Snapshot, list[str]], Floats]
AlbumIds: TypeAlias = Callable[[str], list[int]]  # the images in the album of some name
# The files that pass, or None for all; and with `has`, each row's score for the labels.
Narrowed: TypeAlias = tuple[Mask | None, Floats | None]

_DATE = re.compile(r"\d{4}(-\d\d(-\d\d([T ]\d\d:\d\d(:\d\d)?)?)?)?")
_DEGREES = re.compile(r"(?:[-+\d.,\se]|nan|inf)+")
_WITH_KM = re.compile(r"(.*),\s*([-+\d.]+)\s*(?:km)?\s*")
_SUBQUERY = re.compile(r"\b(select|from|table|pivot|unpivot|summarize|describe)\b", re.IGNORECASE)


class AmbiguousDateError(ValueError):
    """A date's day and month could be either way round."""


def narrow(
    filters: Mapping[str, Any],
    store: Store,
    snapshot: Snapshot,
    label_scores: LabelScores,
    album_ids: AlbumIds,
) -> Narrowed:
    """Apply the filters that a request has been given."""
    masks, scores = [], None
    if under := filters.get("under"):
        masks.append(snapshot.at_or_under(snapshot.manifest.reach(under)))
    if where := filters.get("where"):
        from cbir_index.store.catalog.user_sql import matching_ids

        # Only a subquery can see the log, so any other condition lets it lag.
        with store.reading(log=bool(_SUBQUERY.search(where))) as connection:
            masks.append(snapshot.with_ids(matching_ids(connection, where)))
    if has := filters.get("has"):
        scores = label_scores(snapshot, has)
        masks.append(~np.isnan(scores))
    if after := filters.get("after"):
        masks.append(snapshot.all_facts["taken_at"] >= np.datetime64(after))
    if before := filters.get("before"):
        masks.append(snapshot.all_facts["taken_at"] < np.datetime64(before))
    if isinstance(near := filters.get("near"), str):
        from cbir_index.search.places import photos_near

        masks.append(photos_near(store, snapshot, *_name_and_km(near)))
    elif near:
        masks.append(_within(snapshot.all_facts, *near))
    if album := filters.get("album"):
        masks.append(snapshot.with_ids(np.array(album_ids(album), np.int64)))
    if "camera" in filters or "rating" in filters:
        masks.append(_tagged(snapshot, filters.get("camera"), filters.get("rating")))
    return np.logical_and.reduce([snapshot.live, *masks]) if masks else None, scores


def parse_name(value: str) -> str:
    if not (name := str.strip(value)):
        raise ValueError
    return name


def parse_date(value: When) -> str:
    """The start of a period, in ISO 8601."""
    text = value.isoformat()[:19] if isinstance(value, date) else str(value).strip()
    if _DATE.fullmatch(text):
        return str(np.datetime64(text))
    from cbir_index.search.periods import period

    if not (found := period(text, today := date.today())):
        raise ValueError
    if found.is_ambiguous:
        raise AmbiguousDateError(f"{text} is ambiguous; write {found.name}")
    starts = [first for first, _ in found.spans]  # "March" is the last that has begun.
    return str(max((x for x in starts if x <= np.datetime64(today)), default=starts[0]))


def empty_range(filters: Mapping[str, Any]) -> list[str]:
    """A notice if no time lies between `after` and `before`."""
    after, before = filters.get("after"), filters.get("before")
    if not (after and before) or np.datetime64(after) < np.datetime64(before):
        return []
    return [
        f"the range of dates is empty: it runs from the start of {after} to the start of {before}; "
        "give a later `before=`"
    ]


def parse_place(value: Place) -> list[float] | str:
    """Latitude, longitude and kilometres, or a name as it was given."""
    if isinstance(value, str) and any(map(str.isalpha, value)) and not _DEGREES.fullmatch(value):
        _name_and_km(value)
        return value.strip()
    numbers = [*map(float, value.split(",") if isinstance(value, str) else value)]
    latitude, longitude, km = numbers if len(numbers) != 2 else (*numbers, NEAR_KM)
    if not (abs(latitude) <= 90 and abs(longitude) <= 180 and 0 < km < np.inf):
        raise ValueError
    return [latitude, longitude, km]


def _name_and_km(place: str) -> tuple[str, float | None]:
    if not (found := _WITH_KM.fullmatch(place)):
        return place, None
    if not 0 < (km := float(found[2])) < np.inf:
        raise ValueError
    return found[1].strip(), km


def _tagged(snapshot: Snapshot, camera: str | None, rating: int | None) -> Mask:
    """The rows with at least this rating, from the camera of this name or else all that have it."""
    texts = snapshot.take_or(DETAILS, np.arange(snapshot.rows), np.array(b"{}", object))
    # Most files say the same as many others, so each text is read once.
    passing = {text: json.loads(text) for text in set(texts[snapshot.live])}
    if camera is not None:
        names = {text: folded(details.get("camera", "")) for text, details in passing.items()}
        known, wanted = set(names.values()), folded(camera)
        meant = known & {wanted} or {each for each in known if wanted in each}
        passing = {text: details for text, details in passing.items() if names[text] in meant}
    if rating is not None:
        passing = {text: each for text, each in passing.items() if each.get("rating", -1) >= rating}
    return np.fromiter(map(passing.__contains__, texts), bool, len(texts))


def _within(facts: Array, latitude: float, longitude: float, km: float) -> Mask:
    return distance_km((latitude, longitude), facts) <= km
