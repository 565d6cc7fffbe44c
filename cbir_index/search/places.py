"""Finding the photos of a place by its name."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from cbir_index.advice import install_line
from cbir_index.arrays import Mask
from cbir_index.errors import UsageError
from cbir_index.extractors.places.distance import NEAR_KM, distance_km
from cbir_index.extractors.places.gazetteer import (
    Area,
    Gazetteer,
    cached_gazetteer,
    is_installed,
    obvious,
    radius_km,
)
from cbir_index.extractors.places.keys import (
    COUNTRY,
    KINDS,
    PLACES,
    REGION,
    TOWN,
    WITH_GAZETTEER,
    code_name,
    name_key,
)
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.store import Store

_CHOICES_SHOWN = 5
_CAPITAL_SHARE = 0.05  # of a region's people, in the town that it is named after
_FILTER_SIZE = 1 << 20  # far more than a library's places, so that few absent keys pass


class _PlaceIndex:
    """A snapshot's table of places, ready to be scanned for a key."""

    def __init__(self, snapshot: Snapshot) -> None:
        table = snapshot.table(PLACES)
        self.gazetteer, self._rows = cached_gazetteer(), snapshot.rows
        shards = [each.files[0].rows for each in table.column(PLACES).shards]
        self._keys = np.concatenate([np.empty(0, np.int64), *shards])
        files = snapshot.items.row_of_serial[table.owner_serials]
        self._files = table.for_each_row(np.where(table.is_current, files, -1))
        # Most words are no place, and most places of a name have no photo: these need no scan.
        self._may_hold = np.zeros(_FILTER_SIZE, bool)
        self._may_hold[self._keys & (_FILTER_SIZE - 1)] = True

    def files_with(self, key: int) -> Mask:
        files = np.zeros(self._rows + 1, bool)
        if self._may_hold[key & (_FILTER_SIZE - 1)]:
            files[self._files[self._keys == key]] = True
        return files[:-1]


_indexes: WeakKeyDictionary[Snapshot, _PlaceIndex] = WeakKeyDictionary()


def photos_in(store: Store, snapshot: Snapshot, name: str) -> tuple[str, Mask] | None:
    """A place's usual name and the live files there, or None if there are none.

    Places of one name count as one. "Paris, Texas" means only the one that lies in Texas.
    """
    if not snapshot.table(PLACES).starts[-1]:
        return None
    index, key = _index(snapshot), name_key(name)
    areas = _areas(index.gazetteer, name) if index.gazetteer else []
    there, visited = index.files_with(key), []
    for area in areas:
        if (inside := index.files_with(area.id)).any():
            there |= inside
            visited.append(area.name)
    if not there.any():
        return None
    [details] = snapshot.details(np.array([there.argmax()]))
    shown = [details[field] for field in KINDS if field in details]
    as_typed = [each for each in (*visited, *shown) if name_key(each) == key]
    return (*visited, *as_typed, name)[0], there


def places_notice(snapshot: Snapshot) -> list[str]:
    """What to do, if photos have positions that cannot be searched by name."""
    placed = snapshot.live & ~np.isnan(snapshot.all_facts["latitude"])
    if not placed.any():
        return []
    if not is_installed():
        return [
            f"finding photos by the name of their place {_needs_extra()}, and then `cbir index`"
        ]
    named = snapshot.table(PLACES).covers(np.flatnonzero(placed), WITH_GAZETTEER)
    if named.all() and cached_gazetteer():
        return []
    return ["the places of some photos have no names yet; run `cbir index`"]


def photos_near(store: Store, snapshot: Snapshot, name: str, km: float | None) -> Mask:
    """The files in a place or around it. Where they are decides between places of one name."""
    areas: list[Area] = []
    if is_installed():
        from cbir_index.extractors.places.building import load_gazetteer

        areas = _areas(gazetteer := load_gazetteer(store.progress), name)
    if not areas:
        if km is None and (tagged := photos_in(store, snapshot, name)):
            return tagged[1]
        if not is_installed():
            raise UsageError(
                f"`near=` takes LAT,LON[,KM]; a name such as {name!r} {_needs_extra()}"
            )
        raise UsageError(
            f"`near=` knows no town, region or country named {name!r}; "
            "check its spelling, or give LAT,LON[,KM] in degrees"
        )
    areas = _without_namesakes(areas)
    masks = {each: _around(snapshot, each, km) for each in areas}
    choices = [each for each in areas if masks[each].any()] or areas
    if not (area := obvious(choices)):
        names = [*dict.fromkeys(map(gazetteer.full_name, choices))][:_CHOICES_SHOWN]
        raise UsageError(f"{name!r} names several places; give `near=` one of: {'; '.join(names)}")
    if km is not None and area.kind != TOWN:
        raise UsageError(f"{area.name} is no town, so `near=` takes no distance with it")
    return masks[area]


def _needs_extra() -> str:
    return f"needs the places extra; run {install_line('places')}"


def _areas(gazetteer: Gazetteer, text: str) -> list[Area]:
    """The places of a name, or those that lie in what follows its commas."""
    name, *outer = text.split(",")
    areas = gazetteer.named(name)
    for part in outer:
        rows = {each.row for x in (part, code_name(part)) for each in gazetteer.named(x)}
        areas = [each for each in areas if not rows.isdisjoint(each.within)]
    return areas


def _without_namesakes(areas: Sequence[Area]) -> list[Area]:
    """New York means the city and not its state, but Mexico the country and not its capital."""
    countries = {each.row for each in areas if each.kind == COUNTRY}
    people = {each.row: each.population for each in areas if each.kind == REGION}
    # A village of the same name does not displace California.
    homes = {
        row
        for each in areas
        for row in each.within
        if row in people and each.population >= _CAPITAL_SHARE * people[row]
    }
    return [each for each in areas if countries.isdisjoint(each.within) and each.row not in homes]


def _around(snapshot: Snapshot, area: Area, km: float | None) -> Mask:
    """The files in a place, and those within its reach if it is a town."""
    inside = _index(snapshot).files_with(area.id)
    if area.kind != TOWN:
        return inside
    distances = distance_km(area.position, snapshot.all_facts)
    if km is not None:  # A file without a position may be tagged with the town.
        return snapshot.live & (distances <= km) | inside & np.isnan(distances)
    return snapshot.live & (distances <= NEAR_KM + radius_km(area.population)) | inside


def _index(snapshot: Snapshot) -> _PlaceIndex:
    if snapshot not in _indexes:
        _indexes[snapshot] = _PlaceIndex(snapshot)
    return _indexes[snapshot]
