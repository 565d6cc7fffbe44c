"""From format 2, whose segments held all columns of their items. The column files stay."""

import os
import shutil
import sqlite3
import zlib
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import Any

import numpy as np

from cbir_index.arrays import Array
from cbir_index.errors import DamageError
from cbir_index.extractors.learned import ModelChoice
from cbir_index.store.files import Checksum, replacing, verify
from cbir_index.store.folder import CollectionFolder
from cbir_index.store.identities import AWAITED, IDS
from cbir_index.store.index.columns import MappedFile
from cbir_index.store.index.entries import ENTRIES, KEYS, PATHS
from cbir_index.store.index.manifest import ITEMS, SPACE_TABLE, FitFile, Manifest, SegmentFiles
from cbir_index.store.index.segment_writing import new_segment, with_owners
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.index.table import new_owners
from cbir_index.store.layout import CACHE, CATALOG, STATE, VECTORS
from cbir_index.store.state.database import Database, connect, translated
from cbir_index.store.state.log import Log
from cbir_index.store.writer import with_keys

STEP = "Upgrading the collection"
_FEATURES_AT_ONCE = 4096  # about 40 MB


def migrate(
    source: str, old: dict[str, Any], target: CollectionFolder, notes: list[str] | None
) -> Manifest:
    target.progress(STEP, 0, 1)
    if source != target.folder:
        _copy(source, target, files(old))
    manifest = converted(old, target.path(VECTORS), notes)
    manifest = manifest._replace(tables=manifest.tables | carried_tables(target, manifest))
    target.progress(STEP, 1, 1)
    return manifest._replace(obsolete=(*manifest.obsolete, CATALOG, CATALOG + ".wal"))


def carried_tables(
    target: CollectionFolder, manifest: Manifest
) -> dict[str, tuple[SegmentFiles, ...]]:
    """What format 2 kept in the cache, and is now an extractor's table."""
    if not os.path.exists(path := target.path(CACHE)):
        return {}
    snapshot, tables = Snapshot(target.folder, manifest), dict[str, tuple[SegmentFiles, ...]]()
    try:
        with closing(connect(path, "mode=rw")) as cache:  # `Database` would drop the table.
            for (describer,) in cache.execute("SELECT DISTINCT describer FROM looks").fetchall():
                model = describer.split()[1]
                name = "region-features" + ("" if model == "classic" else f"-{model}")
                if segment := _region_features(cache, describer, name, snapshot):
                    tables[name] = (segment,)
    except sqlite3.Error as error:  # A damaged cache is only work to do again.
        if (trouble := translated(error, path)) and not isinstance(trouble, DamageError):
            raise trouble from None
    return tables


def _region_features(
    cache: sqlite3.Connection, describer: str, column: str, snapshot: Snapshot
) -> SegmentFiles | None:
    """The features of each indexed content. Those of a video stand for all of its frames."""
    query = "SELECT content_hash, rowid FROM looks WHERE describer = ?"
    rowids, hashes = dict(cache.execute(query, [describer])), snapshot.field("hash").astype(str)
    items = np.flatnonzero(snapshot.items.live & np.isin(hashes, [*rowids]))

    def chunk(some: Array) -> Array:
        one = "SELECT packed FROM looks WHERE rowid = ?"
        return np.array(
            [cache.execute(one, [rowids[x]]).fetchone()[0] for x in hashes[some]], object
        )

    if not len(items):
        return None
    owners = new_owners(snapshot.items.serials[items], 1, 1, snapshot.manifest.generation)
    chunks = map(chunk, np.array_split(items, 1 + len(items) // _FEATURES_AT_ONCE))
    return new_segment(snapshot.folder, owners, {column: chunks}, {})


def files(old: dict[str, Any]) -> set[str]:
    """The names in `vectors` that the old manifest has."""
    listed = [old["skipped"], *(fit[0] for fit in old["fits"].values())]
    for columns, _, shortlists, *_ in old["segments"]:
        listed += [*(file for _, some in columns.values() for file in some), *shortlists.values()]
    return {file[0] for file in listed if file}


def converted(old: dict[str, Any], folder: str, notes: list[str] | None) -> Manifest:
    """A manifest that names the same columns, as tables. With `notes`, damaged ones leave."""

    def sound(listed: Sequence[Any]) -> bool:
        return all(is_sound(folder, each, notes, thorough=False) for each in listed)

    generation, tables = old["generation"], dict[str, tuple[SegmentFiles, ...]]()
    fits = {
        name: FitFile(Checksum(*file), tuple(sources), version, rows, generation * fresh)
        for name, (file, sources, version, rows, changes) in old["fits"].items()
        for fresh in [old["changes"] - changes < rows]
        if name not in sources and sound([file])  # A space named like its column never worked.
    }
    mending, has_frames = set(old["mending"]), False
    for listed, extractors, shortlists, dead, frames in old["segments"]:
        columns = {x: tuple(map(Checksum._make, f)) for x, (_, f) in listed.items() if sound(f)}
        if not {ENTRIES, PATHS} <= columns.keys():
            assert notes is not None
            notes.append("some images have left the index; index your folders again")
            continue
        serials = MappedFile(folder, columns[ENTRIES][0].name).rows["serial"].copy()
        parts = {ITEMS: (0, (ENTRIES, PATHS))} | extractors
        parts |= {
            SPACE_TABLE.format(x): (fit.version, [x]) for x, fit in fits.items() if x in listed
        }
        for name, (version, names) in parts.items():
            if not {*names} <= columns.keys():
                mending.add(name)
                continue
            owners = new_owners(serials, 1, version, generation)
            indexes = {x: Checksum(*f) for x, f in shortlists.items() if x in names and sound([f])}
            segment = with_owners(folder, owners, {each: columns[each] for each in names})
            tables[name] = *tables.get(name, ()), segment._replace(indexes=indexes)
        if KEYS in columns:
            tables[ITEMS][-1].indexes[KEYS] = columns[KEYS][0]
        if len(deleted := serials[~live_rows(dead, len(serials))]):
            tables[ITEMS] += (with_owners(folder, new_owners(deleted, 0, 0, generation), {}),)
        has_frames |= frames
    manifest = Manifest(
        generation=generation + 1,
        revision=generation + 1,
        next_serial=old["next_serial"],
        has_frames=has_frames,
        tables=tables,
        fits=fits,
        models={option: ModelChoice(*old[option]) for option in ("model", "words") if old[option]},
        skipped=Checksum(*old["skipped"]) if old["skipped"] and sound([old["skipped"]]) else None,
        waiting=old["waiting"],
        mending=tuple(sorted(mending)),
        folders=tuple(old["folders"]),
        mounts=tuple(old["mounts"]),
        links=tuple(map(tuple, old["links"])),
        obsolete=tuple(old["obsolete"]),
    )
    return manifest.with_table(ITEMS, [with_keys(folder, each) for each in tables.get(ITEMS, ())])


def live_rows(dead: str, count: int) -> Array:
    """Both older formats marked deleted rows in a compressed bitmap, in hex."""
    if not dead:
        return np.ones(count, bool)
    packed = np.frombuffer(zlib.decompress(bytes.fromhex(dead)), np.uint8)
    return np.unpackbits(packed, count=count) == 0


def is_sound(folder: str, file: Sequence[Any], notes: list[str] | None, *, thorough: bool) -> bool:
    """Damage is an error, unless there are `notes` to record it in."""
    try:
        verify(folder, Checksum(*file), thorough=thorough or notes is not None)
    except DamageError as error:
        if notes is None:
            raise
        notes.append(f"upgraded without a damaged file: {error.problem}")
        return False
    return True


def list_mentioned_ids(state: Database) -> None:
    """Give a state of an older format its list of ids, from the contents that its rows name."""
    mentions = [
        (image_id, digest.decode())
        for batch in Log(state).in_order()
        for search in batch
        for image_id, digest in search.hits[["image_id", "hash"]].tolist()
        if image_id
    ]
    mentions += state.rows("SELECT image_id, content_hash FROM attached_rows")
    latest = dict(mentions).items()
    with state.writing(IDS) as transaction:
        insert = f"INSERT OR IGNORE INTO image_ids VALUES (?, NULL, ?, {AWAITED}, NULL)"
        transaction.executemany(insert, latest)
        earlier = set(mentions).difference(latest)
        transaction.executemany("INSERT INTO image_history VALUES (?, NULL, ?)", earlier)


def _copy(source: str, target: CollectionFolder, names: set[str]) -> None:
    databases = [name + ending for name in (STATE, CACHE) for ending in ("", "-wal", "-journal")]
    for name in (*databases, *(os.path.join(VECTORS, each) for each in names)):
        with (
            suppress(FileNotFoundError),
            open(os.path.join(source, name), "rb") as old,
            replacing(target.path(name)) as new,
        ):
            shutil.copyfileobj(old, new)
