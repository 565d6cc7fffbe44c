"""The sources of text that every file has: its name, its folders and its metadata."""

import json
import os
import re
import zlib
from collections.abc import Iterator
from functools import cache, partial

import numpy as np

from cbir_index.arrays import Ints
from cbir_index.extractors.metadata import DETAILS, SCREENSHOT
from cbir_index.media.formats import is_raw, is_video
from cbir_index.media.paths import lineage
from cbir_index.search.text.folding import words_of
from cbir_index.search.text.source import Line, TextSource, written
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.store import Store

_NO_DETAILS = np.array(b"{}", object)
# What systems call a screenshot or its folder, folded.
_SCREENSHOT = re.compile(
    "screen ?(shot|cap)|bildschirmfoto|capture d ecran|captura de (pantalla|tela|ecra)|schermata"
    "|schermafbeelding|skarmavbild|zrzut ekranu|снимок экрана|ス ク リ ー ン シ ョ ッ ト|스크린샷"
    "|截 屏|截 图|截 圖"
)


def _path_stamps(_: Store, snapshot: Snapshot) -> Ints:
    return snapshot.field("path_key") * snapshot.live


def _names(_: Store, snapshot: Snapshot, rows: Ints) -> Iterator[Line]:
    return map(Line, rows.tolist(), map(os.path.basename, snapshot.paths(rows)))


def _roots(snapshot: Snapshot) -> set[str]:
    """The outermost of the indexed folders."""
    folders = {*snapshot.manifest.folders}
    return {each for each in folders if folders.isdisjoint([*lineage(each)][1:])}


def _folder_stamps(store: Store, snapshot: Snapshot) -> Ints:
    layout = zlib.crc32(ascii((sorted(_roots(snapshot)), snapshot.manifest.links)).encode())
    return _path_stamps(store, snapshot) + layout * snapshot.live


def _folders(_: Store, snapshot: Snapshot, rows: Ints) -> Iterator[Line]:
    """Those from the indexed one down. If that holds every image, its name tells none apart."""
    roots, links = _roots(snapshot), {target: link for link, target in snapshot.manifest.links}

    @cache
    def shown(folder: str) -> str:
        names: list[str] = []
        for each in lineage(folder):
            if each in roots:
                return "/".join([os.path.basename(each)] * (len(roots) > 1) + names)
            names.insert(0, os.path.basename(links.get(each, each)))
            if each in links:
                return "/".join(names)
        return ""

    return map(Line, rows.tolist(), map(shown, map(os.path.dirname, snapshot.paths(rows))))


def _details(fields: list[str], _: Store, snapshot: Snapshot, rows: Ints) -> Iterator[Line]:
    saved = snapshot.take_or(DETAILS, rows, _NO_DETAILS)
    wanted = re.compile("|".join(fields).encode())  # Most files have none, and need no parsing.
    for row, details in zip(rows.tolist(), saved, strict=True):
        for value in map(json.loads(details).get, fields) if wanted.search(details) else ():
            yield from (Line(row, x) for x in ([value] if isinstance(value, str) else value or ()))


def _types(_: Store, snapshot: Snapshot, rows: Ints) -> Iterator[Line]:
    @cache
    def of_screenshots(folder: str) -> bool:
        return bool(_SCREENSHOT.match(_folded(os.path.basename(folder))))

    saved, flag = snapshot.take_or(DETAILS, rows, _NO_DETAILS), f'"{SCREENSHOT}": true'.encode()
    for row, path, details in zip(rows.tolist(), snapshot.paths(rows), saved, strict=True):
        folder, name = os.path.split(path)
        if is_video(name) or is_raw(name):
            yield Line(row, "video" if is_video(name) else "raw")
        elif flag in details or of_screenshots(folder) or _SCREENSHOT.search(_folded(name)):
            yield Line(row, "screenshot")


def _type_stamps(store: Store, snapshot: Snapshot) -> Ints:
    return _path_stamps(store, snapshot) + written(DETAILS)(store, snapshot) * snapshot.live


def _folded(name: str) -> str:
    return " ".join(words_of(name))


def _from_metadata(name: str, matched: str, trust: float, *fields: str) -> TextSource:
    return TextSource(name, matched, trust, written(DETAILS), partial(_details, [*fields]))


TYPES = TextSource("types", "", 0, _type_stamps, _types)  # for `videos` and the like, not for words
# What was said of the one picture counts for more than where it was put.
SOURCES = (
    TextSource("names", "name", 0.95, _path_stamps, _names),
    TextSource("folders", "folder", 0.8, _folder_stamps, _folders),
    _from_metadata("keywords", "keyword", 1, "keywords"),
    _from_metadata("captions", "caption", 0.9, "title", "caption"),
    _from_metadata("people", "person", 1, "people"),
    TYPES,
)
