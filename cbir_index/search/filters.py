"""What narrows a search: checked once, logged with it, and turned into a mask of files."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cbir_index.arrays import Array, Floats, Mask
from cbir_index.errors import UsageError
from cbir_index.store.snapshot import Snapshot
from cbir_index.store.store import Store

When: TypeAlias = str | int | date
Place: TypeAlias = str | Sequence[float]
# Each row's score for some `LABEL[:PERCENT]`, and NaN where it lacks one.
LabelScores: TypeAlias = Callable[[Snapshot, list[str]], Floats]

NEAR_KM = 5.0  # about a town
_EARTH_RADIUS_KM = 6371.0
_DATE = re.compile(r"\d{4}(-\d\d(-\d\d([T ]\d\d:\d\d(:\d\d)?)?)?)?")
_SUBQUERY = re.compile(r"\b(select|from|table|pivot|unpivot|summarize|describe)\b", re.IGNORECASE)


class Filters(NamedTuple):
    under: Sequence[str] = ()
    where: str | None = None
    has: Sequence[str] = ()
    after: str | None = None  # from the start of this year, month or day
    before: str | None = None  # up to its start
    near: Sequence[float] = ()  # latitude, longitude and kilometres
    min_similarity: float | None = None
    only_likely: bool | None = None
    companions: bool | None = None  # whether a RAW or a clip is a hit beside its still

    def given(self) -> dict[str, Any]:
        return {name: each for name, each in self._asdict().items() if each or each == 0}

    def narrow(
        self, store: Store, snapshot: Snapshot, label_scores: LabelScores
    ) -> tuple[Mask | None, Floats | None]:
        """The files that pass, or None for all; and with `has`, each row's score for the labels."""
        masks, scores = [], None
        if self.under:
            masks.append(snapshot.at_or_under(snapshot.manifest.reach(self.under)))
        if self.where:
            from cbir_index.store.user_sql import matching_ids

            # Only a subquery can see the log, so any other condition lets it lag.
            with store.reading(log=bool(_SUBQUERY.search(self.where))) as connection:
                masks.append(snapshot.with_ids(matching_ids(connection, self.where)))
        if self.has:
            scores = label_scores(snapshot, list(self.has))
            masks.append(~np.isnan(scores))
        if self.after or self.before or self.near:
            facts = snapshot.all_facts
            masks += [facts["taken_at"] >= np.datetime64(self.after)] if self.after else []
            masks += [facts["taken_at"] < np.datetime64(self.before)] if self.before else []
            masks += [_within(facts, *self.near)] if self.near else []
        return np.logical_and.reduce([snapshot.live, *masks]) if masks else None, scores


def parse_date(value: When | None, option: str) -> str | None:
    if value is None:
        return None
    text = value.isoformat()[:19] if isinstance(value, date) else str(value).strip()
    with suppress(ValueError):
        if _DATE.fullmatch(text):
            return str(np.datetime64(text))
    raise UsageError(f"{option} takes a date such as 2021, 2021-06 or 2021-06-05, not {text!r}")


def parse_place(value: Place | None) -> list[float]:
    if value is None:
        return []
    with suppress(ValueError, TypeError):
        numbers = [*map(float, value.split(",") if isinstance(value, str) else value)]
        latitude, longitude, km = numbers if len(numbers) != 2 else (*numbers, NEAR_KM)
        if abs(latitude) <= 90 and abs(longitude) <= 180 and 0 < km < np.inf:
            return [latitude, longitude, km]
    raise UsageError(f"--near takes LAT,LON[,KM] in degrees, such as 48.86,2.35,10, not {value!r}")


def _within(facts: Array, latitude: float, longitude: float, km: float) -> Mask:
    """By the haversine formula."""
    ours, theirs = np.radians(latitude), np.radians(facts["latitude"])
    across = np.sin(np.radians(facts["longitude"] - longitude) / 2) ** 2
    haversine = np.sin((theirs - ours) / 2) ** 2 + np.cos(ours) * np.cos(theirs) * across
    return haversine <= np.sin(min(km / _EARTH_RADIUS_KM, np.pi) / 2) ** 2
