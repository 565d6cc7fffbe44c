"""What narrows a search, turned into a mask of files."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from typing import Any, TypeAlias

import numpy as np

from cbir_index.arrays import Array, Floats, Mask
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.store import Store

When: TypeAlias = str | int | date
Place: TypeAlias = str | Sequence[float]
# Each row's score for some `LABEL[:PERCENT]`, and NaN where it lacks one.
LabelScores: TypeAlias = Callable[[Snapshot, list[str]], Floats]
# The files that pass, or None for all; and with `has`, each row's score for the labels.
Narrowed: TypeAlias = tuple[Mask | None, Floats | None]

NEAR_KM = 5.0  # about a town
_EARTH_RADIUS_KM = 6371.0
_DATE = re.compile(r"\d{4}(-\d\d(-\d\d([T ]\d\d:\d\d(:\d\d)?)?)?)?")
_SUBQUERY = re.compile(r"\b(select|from|table|pivot|unpivot|summarize|describe)\b", re.IGNORECASE)


def narrow(
    filters: Mapping[str, Any], store: Store, snapshot: Snapshot, label_scores: LabelScores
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
    if near := filters.get("near"):
        masks.append(_within(snapshot.all_facts, *near))
    return np.logical_and.reduce([snapshot.live, *masks]) if masks else None, scores


def parse_date(value: When) -> str:
    text = value.isoformat()[:19] if isinstance(value, date) else str(value).strip()
    if not _DATE.fullmatch(text):
        raise ValueError
    return str(np.datetime64(text))


def parse_place(value: Place) -> list[float]:
    """Latitude, longitude and kilometres."""
    numbers = [*map(float, value.split(",") if isinstance(value, str) else value)]
    latitude, longitude, km = numbers if len(numbers) != 2 else (*numbers, NEAR_KM)
    if not (abs(latitude) <= 90 and abs(longitude) <= 180 and 0 < km < np.inf):
        raise ValueError
    return [latitude, longitude, km]


def _within(facts: Array, latitude: float, longitude: float, km: float) -> Mask:
    """By the haversine formula."""
    ours, theirs = np.radians(latitude), np.radians(facts["latitude"])
    across = np.sin(np.radians(facts["longitude"] - longitude) / 2) ** 2
    haversine = np.sin((theirs - ours) / 2) ** 2 + np.cos(ours) * np.cos(theirs) * across
    return haversine <= np.sin(min(km / _EARTH_RADIUS_KM, np.pi) / 2) ** 2
