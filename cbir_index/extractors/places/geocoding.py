"""Reverse geocoding: the places that a position, or a photo's tags, lie in."""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from cbir_index.arrays import Array, Ints
from cbir_index.extractors.places.distance import distance_km
from cbir_index.extractors.places.gazetteer import (
    LARGEST_TOWN_KM,
    Area,
    Gazetteer,
    obvious,
    radius_km,
)
from cbir_index.extractors.places.keys import COUNTRY, KINDS, TOWN, code_name, name_key

_KM_PER_DEGREE = 111.2
_TOWN_KM = 20.0  # A position further from every town has no city.
_REGION_KM = 250.0
_REGION_VOTES = 3  # Out there, so many nearest towns must agree on the region.
_BOROUGH_SHARE = 0.55  # of a town's radius: within a city, people live three times as densely
_OUTSKIRTS = 1.4  # radii: Belém is found as Lisbon, and the Strip as Las Vegas
_CELLS_PER_DEGREE, _CELL_KM, _LEAST_CANDIDATES = 8, 10.0, 32  # Candidates are found once a cell.
_SAME_TOWN_KM = 50.0  # A tagged town so near is the one that is meant.


class Located(NamedTuple):
    """Where a position is. Of places of one kind, the first is the one to show."""

    areas: list[Area]
    zone: str  # its time zone


class Geocoder:
    """Looks places up, and remembers what it found."""

    def __init__(self, gazetteer: Gazetteer) -> None:
        self._gazetteer = gazetteer
        self._towns = gazetteer.places[: np.count_nonzero(gazetteer.places["kind"] == TOWN)]
        self._latitudes = np.ascontiguousarray(self._towns["latitude"])
        self._area, self._named = cache(gazetteer.area), cache(gazetteer.named)
        self._candidates = cache(self._towns_around)
        table = (files("tzdata") / "zoneinfo" / "zone.tab").read_text(encoding="utf-8")
        rows = (line.split("\t") for line in table.splitlines() if not line.startswith("#"))
        self._country_of_zone = {
            zone: self._by_name_or_code(code, COUNTRY)[:1] for code, _, zone, *_ in rows
        }

    def at(self, latitude: float, longitude: float) -> Located:
        """The outlines of time zones give the borders and coasts, which GeoNames lacks."""
        from tzfpy import get_tz

        zone = get_tz(longitude, latitude)
        cell = (
            round(each * _CELLS_PER_DEGREE) / _CELLS_PER_DEGREE for each in (latitude, longitude)
        )
        rows, towns = self._candidates(*cell, zone)
        if not len(rows):
            return Located(self._country_of_zone.get(zone, []), zone)
        km = distance_km((latitude, longitude), towns)
        nearest = self._area(rows[km.argmin()])
        if km.min() > _TOWN_KM:
            agreed = len({*towns["region"][km.argsort()[:_REGION_VOTES]]}) == 1
            return Located([*map(self._area, nearest.within[0 if agreed else -1 :])], zone)
        # The nearest town is often a district, so the city is the largest whose disk is reached.
        reach = np.where(towns["region"] == towns["region"][km.argmin()], km, np.inf)
        radius = radius_km(towns["population"])
        city = rows[reach <= radius][:1]
        borough = [x for x in rows[reach <= radius * _BOROUGH_SHARE][:2] if x != city[0]][:1]
        beside = rows[reach <= radius * _OUTSKIRTS][:1]
        found = dict.fromkeys([*city, nearest.row, *borough, *beside, *nearest.within])
        return Located([*map(self._area, found)], zone)

    def _towns_around(self, latitude: float, longitude: float, zone: str) -> tuple[Ints, Array]:
        """The towns of a zone's country that may matter to a cell, the most populous first."""
        span = np.array([-1, 1], np.float32) * _REGION_KM / _KM_PER_DEGREE
        start, end = self._latitudes.searchsorted(latitude + span)
        band, countries = self._towns[start:end], self._country_of_zone.get(zone, [])
        inside = np.isin(band["country"], [each.row for each in countries])
        rows = start + np.flatnonzero(inside | (band["zone"] == name_key(zone)))
        km = distance_km((latitude, longitude), self._towns[rows])
        limit = np.sort(km)[:_LEAST_CANDIDATES].max(initial=LARGEST_TOWN_KM * _OUTSKIRTS + _CELL_KM)
        rows = rows[km <= min(limit, _REGION_KM)]
        rows = rows[np.argsort(self._towns["population"][rows], kind="stable")[::-1]]
        return rows, self._towns[rows]

    def with_tags(
        self, tags: Mapping[str, str], position: tuple[float, float] | None, there: Sequence[Area]
    ) -> tuple[list[Area], list[Area]]:
        """The places that tags mean, and those of the position that they leave standing."""
        meant: list[Area] = []
        for field, kind in reversed(KINDS.items()):
            if not (name := tags.get(field)):
                continue
            options = [
                each
                for each in self._by_name_or_code(name, kind)
                if all(outer.row in each.within for outer in meant)
            ]
            if confirmed := [each for each in options if each in there]:
                meant += confirmed[:1]
                continue
            near = [each for each in options if position and self._is_near(each, position)]
            found = [*filter(None, [obvious(near or options)])]
            meant += found
            outer = {row for each in found for row in each.within}
            there = [x for x in there if x.kind > kind and (x.row in outer or not found)]
        rows = dict.fromkeys(row for each in meant for row in (each.row, *each.within))
        return [*map(self._area, rows)], [*there]

    def _by_name_or_code(self, name: str, kind: int) -> list[Area]:
        found = dict.fromkeys([*self._named(code_name(name)), *self._named(name)])
        return [each for each in found if each.kind == kind]

    def _is_near(self, area: Area, position: tuple[float, float]) -> bool:
        km = distance_km(position, self._gazetteer.places[area.row])
        return area.kind == TOWN and bool(km < _SAME_TOWN_KM)
