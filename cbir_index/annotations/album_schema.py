"""The tables of albums, and which indexed image each of their rows shows on."""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from cbir_index.store.identities import HEIRS, IDS, INDEXED
from cbir_index.store.state.database import Database
from cbir_index.store.store import Purged, Store, Tables

if TYPE_CHECKING:
    from cbir_index.store.catalog.connection import Connection

ALBUMS = "albums"  # the topic


class Membership(NamedTuple):
    """An image in an album. It is `shown_on` itself, on a file that stands in for it, or on 0."""

    album: str
    image_id: int
    added_at: float
    shown_on: int


def memberships(state: Database, album: str | None = None) -> list[Membership]:
    """The rows of one album or of all, in the order in which they were added."""
    rows = state.rows(
        f"SELECT album, image_id, added_at, coalesce(status, {INDEXED}) = {INDEXED}"
        " FROM album_images LEFT JOIN image_ids USING (image_id)"
        f" {'' if album is None else 'WHERE album = ?'} ORDER BY added_at, album_images.rowid",
        [] if album is None else [album],
    )
    absent = {} if all(is_indexed for *_, is_indexed in rows) else _successors(state)
    return [
        Membership(name, image_id, at, image_id if is_indexed else _stand_in(image_id, absent))
        for name, image_id, at, is_indexed in rows
    ]


def shown_memberships(state: Database, album: str | None = None) -> dict[tuple[str, int], float]:
    """When each indexed image came into each album: itself, or one that it stands in for."""
    shown: dict[tuple[str, int], float] = {}
    for each in memberships(state, album):
        if each.shown_on:
            shown.setdefault((each.album, each.shown_on), each.added_at)
    return shown


def _successors(state: Database) -> dict[int, list[int]]:
    """For each absent image: the file that was kept when it left as a spare, and its heir."""
    rows = state.rows(
        "SELECT image_id, kept_id, heir FROM image_ids LEFT JOIN album_heirs USING (image_id)"
        f" WHERE status != {INDEXED}"
    )
    return {image_id: [*filter(None, others)] for image_id, *others in rows}


def _stand_in(image_id: int, absent: Mapping[int, list[int]]) -> int:
    """The nearest successor that is indexed, or 0. A kept file may have left in its turn."""
    line = [image_id]
    for each in line:
        if each not in absent:
            return each
        line += [other for other in absent[each] if other not in line]
    return 0


def _mirror(store: Store, connection: "Connection") -> None:
    from cbir_index.store.catalog.connection import replace_rows

    rows = [(*pair, at) for pair, at in shown_memberships(store.state).items()]
    replace_rows(connection, "album_rows", rows)


def _purge(store: Store, purged: Purged) -> None:
    ids, gone = [json.dumps(purged.image_ids)], "IN (SELECT value FROM json_each(?1))"
    with store.state.writing(ALBUMS) as transaction:
        transaction.execute(f"DELETE FROM album_images WHERE image_id {gone}", ids)
        # What a purged spare had passed on goes with it, as does all else about it.
        transaction.execute(f"DELETE FROM album_heirs WHERE image_id {gone} OR kept_id {gone}", ids)


def _altered(state: Database) -> dict[str, list[int]]:
    unsound = {
        "album_names": "typeof(album) != 'text'",
        "album_images": "(typeof(album), typeof(image_id), typeof(added_at))"
        " != ('text', 'integer', 'real')",
    }
    return {
        table: [row for (row,) in state.rows(f"SELECT rowid FROM {table} WHERE {condition}")]
        for table, condition in unsound.items()
    }


_ALBUMS = Tables(
    ALBUMS,
    state="""
    -- Only an empty album depends on this list, so a salvage that loses it loses no image.
    CREATE TABLE IF NOT EXISTS album_names (album TEXT NOT NULL UNIQUE);
    CREATE TABLE IF NOT EXISTS album_images (
        album TEXT NOT NULL, image_id INTEGER NOT NULL, added_at REAL NOT NULL,
        UNIQUE (album, image_id)
    );
    -- While a spare is away, its albums show on the kept file, whose content may be another.
    CREATE TABLE IF NOT EXISTS album_heirs (image_id INTEGER PRIMARY KEY, kept_id INTEGER NOT NULL);
    """,
    catalog="""
    CREATE TABLE album_rows (album VARCHAR, image_id BIGINT, added_at TIMESTAMP);
    CREATE VIEW albums AS FROM album_rows WHERE image_id IN (SELECT image_id FROM image_rows);
    """,
    mirror=_mirror,
    purge=_purge,
    altered=_altered,
)
TABLES = (_ALBUMS, Tables(IDS, mirror=_mirror), Tables(HEIRS, mirror=_mirror))
