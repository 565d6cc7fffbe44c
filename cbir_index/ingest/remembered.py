"""The folders and the exclusions that a collection keeps from one run to the next."""

import os
from collections.abc import Sequence

from cbir_index.media.exclusions import Exclusions
from cbir_index.media.paths import is_deleted, is_under, speller
from cbir_index.media.source import absolute
from cbir_index.store.store import Store

_SETTING = "exclusions"


def load_exclusions(store: Store) -> Exclusions:
    patterns, removed, restored = store.setting(_SETTING, [{}, [], []])
    return Exclusions(patterns, frozenset(removed), frozenset(restored))


def save_exclusions(store: Store, exclusions: Exclusions) -> None:
    if exclusions != load_exclusions(store):
        paths = sorted(exclusions.removed), sorted(exclusions.restored)
        store.set_setting(_SETTING, [exclusions.patterns, *paths])


def as_they_are_now(folders: Sequence[str]) -> list[str]:
    """A folder may have become a link, or have been renamed in letter case."""
    spelled = speller()
    return [spelled(absolute(each)) for each in folders]


def to_update(remembered: Sequence[str]) -> list[str]:
    """A folder that was deleted inside another is for the outer one's run to judge."""
    folders = [*dict.fromkeys(as_they_are_now(remembered))]
    outer = [*filter(os.path.isdir, folders)]
    return [
        each
        for each in folders
        if not (is_deleted(each) and any(is_under(each, other) for other in outer))
    ]
