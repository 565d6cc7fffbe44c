"""What follows from stored metadata: a date from a name, a position's places, and local time.

It opens no photo, so it also serves a file that has moved, or whose drive is away.
"""

import json
import os
from contextlib import suppress
from datetime import UTC
from math import isnan
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np

from cbir_index.arrays import Ints, Mask
from cbir_index.errors import StorageError
from cbir_index.extractors.extractor import Rows
from cbir_index.extractors.metadata import (
    DETAILS,
    FACT,
    IN_UTC,
    INFERRED,
    METADATA,
    SIDECARS,
    metadata_columns,
)
from cbir_index.extractors.places.building import load_gazetteer
from cbir_index.extractors.places.gazetteer import is_installed
from cbir_index.extractors.places.geocoding import Geocoder
from cbir_index.extractors.places.keys import (
    KINDS,
    PLACES,
    WITH_GAZETTEER,
    WITHOUT_GAZETTEER,
    name_key,
)
from cbir_index.media.tags.file_name import date_in_name
from cbir_index.progress import Progress
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.writer import Writer
from cbir_index.text import composed

_AT_ONCE = 5000


def infer_metadata(writer: Writer, progress: Progress) -> list[str]:
    """Complete the metadata that has been read or has moved since the last time. Gives notices."""
    writer.stage()
    snapshot, geocoder, notices = writer.snapshot, None, []
    installed = is_installed()
    due = _due(snapshot, WITH_GAZETTEER if installed else WITHOUT_GAZETTEER)
    # Searches never make the gazetteer, so a cache that has lost it gets it back here.
    if installed and (snapshot.table(PLACES).starts[-1] or _tell_of_places(snapshot, due)):
        try:
            gazetteer = load_gazetteer(progress)
            geocoder = Geocoder(gazetteer) if due.any() else None
        except StorageError as error:
            installed, notices = False, [str(error)]
            due = _due(snapshot, WITHOUT_GAZETTEER)
    files = np.flatnonzero(due)
    for start in range(0, len(files), _AT_ONCE):
        rows = files[start : start + _AT_ONCE]
        _infer(writer, snapshot, rows, geocoder, WITH_GAZETTEER if installed else WITHOUT_GAZETTEER)
        if geocoder:
            progress("Naming places", start + len(rows), len(files))
    return notices


def _due(snapshot: Snapshot, version: int) -> Mask:
    items, places = snapshot.items, snapshot.table(PLACES)
    changed = np.maximum(
        items.for_each_row(items.owners["written"]), snapshot.table(DETAILS).of_items("written")
    )
    outdated = (places.of_items("written") < changed) | (places.of_items("version") < version)
    return snapshot.covered(DETAILS) & outdated


def _tell_of_places(snapshot: Snapshot, files: Mask) -> bool:
    rows = np.flatnonzero(files)
    if not np.isnan(snapshot.facts(rows)["latitude"]).all():
        return True
    texts = {*snapshot.take_or(DETAILS, rows, np.array(b"{}", object))}
    return any(KINDS.keys() & json.loads(each).keys() for each in texts)


def _infer(
    writer: Writer, snapshot: Snapshot, rows: Ints, geocoder: Geocoder | None, version: int
) -> None:
    facts = (dict(zip(FACT.names or (), x, strict=True)) for x in snapshot.facts(rows).tolist())
    stored = [one | other for one, other in zip(facts, snapshot.details(rows), strict=True)]
    files = [*map(_dated, stored, snapshot.paths(rows))]
    keys = [_locate(each, geocoder) for each in files]
    changed = np.flatnonzero([new != old for new, old in zip(files, stored, strict=True)])
    if len(changed):
        old = snapshot.table(DETAILS).copy_of(rows[changed])
        columns = metadata_columns([files[each] for each in changed])
        new = old._replace(columns=columns | {SIDECARS: old.columns[SIDECARS]})
        places, items = snapshot.items_of(rows[changed])
        writer.add_rows(snapshot.items.serials[items], {METADATA.name: new.take(places)})
    column = np.array([key for each in keys for key in each], np.int64)
    found = Rows({PLACES: column}, np.array([*map(len, keys)]), np.full(len(rows), version))
    writer.add_rows(snapshot.items.serials[rows], {PLACES: found})


def _dated(stored: dict[str, Any], path: str) -> dict[str, Any]:
    """What a file itself says, with the date in its name if it says none."""
    inferred = stored.get(INFERRED, [])
    file = {name: value for name, value in stored.items() if name not in (INFERRED, *inferred)}
    if not file.setdefault("taken_at", None):
        file.pop(IN_UTC, None)
        if named := date_in_name(composed(os.path.basename(path))):
            file |= {"taken_at": named.replace(tzinfo=None), INFERRED: ["taken_at"]}
            file |= {IN_UTC: True} if named.tzinfo else {}
    return file


def _locate(file: dict[str, Any], geocoder: Geocoder | None) -> set[int]:
    """Give a file the places that its tags leave open, and its local time. Returns its keys."""
    tags = {field: file[field] for field in KINDS if field in file}
    position = None if isnan(file["latitude"]) else (file["latitude"], file["longitude"])
    if not geocoder or not (tags or position):
        return {*map(name_key, tags.values())}
    there, zone = geocoder.at(*position) if position else ([], "")
    if zone and file.get(IN_UTC):
        with suppress(ZoneInfoNotFoundError):  # The system's list of zones may be older.
            local = file["taken_at"].replace(tzinfo=UTC).astimezone(ZoneInfo(zone))
            file["taken_at"] = local.replace(tzinfo=None)
            del file[IN_UTC]
    meant, there = geocoder.with_tags(tags, position, there)
    for field, kind in KINDS.items():
        if field not in tags and (names := [each.name for each in there if each.kind == kind]):
            file[field], file[INFERRED] = names[0], [*file.get(INFERRED, ()), field]
    shown = (file[field] for field in KINDS if field in file)
    return {*map(name_key, shown), *(each.id for each in (*meant, *there))}
