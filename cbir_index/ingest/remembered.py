"""The folders, drives and exclusions that a collection keeps from one run to the next."""

import os
from collections.abc import Iterable, Sequence

from cbir_index.ingest.drives import NO_SERIAL, Drive, Drives
from cbir_index.media.exclusions import Exclusions, digest
from cbir_index.media.paths import is_deleted, is_under, speller
from cbir_index.media.source import absolute
from cbir_index.store.store import Store

_EXCLUSIONS, _DRIVES, _KEPT = "exclusions", "drives", "missing files"  # the settings' names


def load_exclusions(store: Store) -> Exclusions:
    patterns, removed, restored = store.setting(_EXCLUSIONS, [{}, [], []])
    return Exclusions(patterns, frozenset(removed), frozenset(restored))


def save_exclusions(store: Store, exclusions: Exclusions) -> None:
    if exclusions != load_exclusions(store):
        paths = sorted(exclusions.removed), sorted(exclusions.restored)
        store.set_setting(_EXCLUSIONS, [exclusions.patterns, *paths])


def load_drives(store: Store, mounts: Sequence[str]) -> Drives:
    stored = store.setting(_DRIVES, {})
    return {
        place: [Drive(*each) for each in stored.get(digest(place), [[NO_SERIAL]])]
        for place in mounts
    }


def save_drives(store: Store, drives: Drives) -> None:
    """Store the drives by digest, so that a purged mount point is not kept here."""
    stored = {
        digest(place): [[serial, [*ids]] for serial, ids in each] for place, each in drives.items()
    }
    if stored != store.setting(_DRIVES, {}):
        store.set_setting(_DRIVES, stored)


def load_kept(store: Store) -> list[int]:
    """The ids of the images whose files were missing when a run last looked for them."""
    return store.setting(_KEPT, [])


def save_kept(store: Store, kept: set[int], looked_for: Iterable[int]) -> None:
    before = load_kept(store)
    if (now := sorted(kept | set(before).difference(looked_for))) != before:
        store.set_setting(_KEPT, now)


def as_they_are_now(folders: Sequence[str]) -> list[str]:
    """The folders' present paths: one may have become a link, or been renamed in letter case."""
    spelled = speller()
    return [spelled(absolute(each)) for each in folders]


def to_update(remembered: Sequence[str]) -> list[str]:
    """The folders to scan. One that was deleted inside another is left to the outer one."""
    folders = [*dict.fromkeys(as_they_are_now(remembered))]
    outer = [*filter(os.path.isdir, folders)]
    return [
        each
        for each in folders
        if not (is_deleted(each) and any(is_under(each, other) for other in outer))
    ]
