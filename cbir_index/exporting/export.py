"""`export`: the originals of an album or a search, copied or linked into one folder."""

import errno
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from cbir_index.annotations.albums import Albums
from cbir_index.arrays import Ints
from cbir_index.copies.cleanup.quarantine import trouble
from cbir_index.errors import ImageError, StorageError, UsageError
from cbir_index.exporting.destination import Destination
from cbir_index.exporting.keywords import with_keywords
from cbir_index.exporting.records import FAILED, KEPT, MISSING, ExportedFile
from cbir_index.exporting.shots import ShotFile, ShotFinder
from cbir_index.media.formats import is_raw, suffix_of
from cbir_index.media.metadata import read_metadata
from cbir_index.media.paths import is_under
from cbir_index.records import Results
from cbir_index.search.feedback.marking import Ranks, hit_rows
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.store import Store

_LEFT = "it is no longer in the collection"
_FULL = (errno.ENOSPC, errno.EDQUOT)


def export(
    store: Store,
    folder: str,
    album: str | None,
    search: str | None,
    ranks: Ranks | None,
    *,
    link: bool,
    xmp: bool,
) -> Results[ExportedFile]:
    """A row for each file. One that is missing, or cannot be written, stops no other."""
    snapshot, done = store.snapshot(), Results[ExportedFile]()
    rows, absent = _chosen(store, snapshot, album, search, ranks)
    has_file = snapshot.entries(rows)["bytes"] > 0
    done += [ExportedFile(path, "original", MISSING, reason=_LEFT) for path in absent]
    done += [
        ExportedFile(key, "original", MISSING, reason="it is an item without a file")
        for key in snapshot.paths(rows[~has_file])
    ]
    paths = [*dict.fromkeys(snapshot.paths(rows[has_file]))]
    done.notices += _check_folder(store, folder, paths)
    try:
        destination = Destination(folder, link=link)
    except OSError as error:
        raise StorageError(f"cannot export to {folder}: {trouble(error)}") from None
    exporter = _Exporter(destination, _albums_by_path(store, snapshot) if xmp else {}, {*paths})
    for count, path in enumerate(paths, 1):
        done += exporter.shot(path)
        store.progress("Exporting", count, len(paths))
    done.notices += [f"{each.status}: {each.path}: {each.reason}" for each in done if each.reason]
    return done


def _chosen(
    store: Store, snapshot: Snapshot, album: str | None, search: str | None, ranks: Ranks | None
) -> tuple[Ints, list[str]]:
    """The rows to export, in order, and a name for each image that has left the collection."""
    if (album is None) == (search is None):
        raise UsageError("name what to export, with either `album=` or `search=`")
    if search is not None:
        rows, absent = hit_rows(store, snapshot, search, ranks)
        return rows, [f"hit {rank} of search {search}" for rank in absent]
    if ranks is not None:
        raise UsageError("`ranks=` are those of a search; name it with `search=`")
    albums = Albums(store)
    order = {image_id: place for place, image_id in enumerate(albums.image_ids(album or ""))}
    rows = np.flatnonzero(snapshot.with_ids(np.array([*order], np.int64)))
    places = [order[each] for each in snapshot.entries(rows)["image_id"].tolist()]
    return rows[np.argsort(places)], [*albums.absent_paths(album or "").values()]


def _check_folder(store: Store, folder: str, paths: Sequence[str]) -> list[str]:
    """Refuse a folder in which an export could take a user's file for its own. Returns notices."""
    if is_under(folder, store.folder):
        raise UsageError(f"{folder} is inside the collection's own folder; choose another")
    for home in {os.path.dirname(path) for path in paths}:
        if os.path.isdir(home) and os.path.isdir(folder) and os.path.samefile(home, folder):
            raise UsageError(f"some of the originals are in {folder}; export to another folder")
    manifest = store.manifest()
    roots = [root for root in manifest.reach(manifest.folders) if is_under(folder, root)]
    return [f"{folder} lies in {root}, so `cbir index` will add the copies" for root in roots[:1]]


def _albums_by_path(store: Store, snapshot: Snapshot) -> dict[str, list[str]]:
    names = Albums(store).names_by_image()
    rows = np.flatnonzero(snapshot.with_ids(np.array([*names], np.int64)))
    ids = snapshot.entries(rows)["image_id"].tolist()
    return {path: names[each] for path, each in zip(snapshot.paths(rows), ids, strict=True)}


class _Exporter:
    """Exports shot by shot. `keywords` are the names of each path's albums."""

    def __init__(
        self, destination: Destination, keywords: Mapping[str, list[str]], chosen: set[str]
    ) -> None:
        self._destination, self._keywords, self._chosen = destination, keywords, chosen
        self._finder, self._done = ShotFinder(), set[str]()

    def shot(self, path: str) -> Iterator[ExportedFile]:
        """A file with all that goes with it. It comes first, since a later run looks for it."""
        if path in self._done:
            return
        try:
            if not os.path.isfile(path):
                raise FileNotFoundError(errno.ENOENT, "the file is not there; is its drive away?")
            files = [each for each in self._finder.files(path) if each.path not in self._done]
            keywords = [name for each in files for name in self._keywords.get(each.path, ())]
            planned = partial(_planned, files, new_sidecars=bool(keywords))
            stem = self._destination.stem_for(path, lambda stem: [*planned(stem)])
        except OSError as error:
            yield ExportedFile(path, "original", MISSING, reason=trouble(error))
            return
        for name, (picture, sidecar) in planned(stem).items():
            target = os.path.join(self._destination.folder, name)
            if keywords and suffix_of(name) == ".xmp":
                yield self._with_keywords(picture, sidecar, target, keywords)
            elif sidecar:
                yield self._put(sidecar, "sidecar", target)
            else:
                self._done.add(picture)
                kind = "original" if picture in self._chosen else "companion"
                yield (outcome := self._put(picture, kind, target))
                if picture == path and outcome.status in (FAILED, KEPT):
                    return

    def _put(self, path: str, kind: str, target: str, reason: str = "") -> ExportedFile:
        return _attempt(path, kind, target, lambda: self._destination.put(path, target), reason)

    def _with_keywords(
        self, picture: str, sidecar: str | None, target: str, keywords: list[str]
    ) -> ExportedFile:
        def write() -> str:
            packet, embedded = b"", tuple[str, ...]()
            if sidecar:
                with open(sidecar, "rb") as file:
                    packet = file.read()
            with suppress(ImageError):
                embedded = read_metadata(picture).keywords
            return self._destination.write(
                with_keywords(packet, keywords, embedded), target, sidecar
            )

        try:
            return _attempt(sidecar or picture, "sidecar", target, write)
        except (ValueError, RecursionError) as error:
            reason = f"it is damaged ({error}), and so got no keywords"
            return self._put(sidecar or picture, "sidecar", target, reason)


def _planned(
    files: Sequence[ShotFile], stem: str, *, new_sidecars: bool
) -> dict[str, tuple[str, str | None]]:
    """By name: the picture that each file is or belongs to, and the sidecar that it comes from."""
    planned: dict[str, tuple[str, str | None]] = {}
    for file in files:
        sidecars: dict[str, str | None] = {**file.sidecar_names(stem)}
        if new_sidecars and ".xmp" not in map(suffix_of, sidecars):
            # As Lightroom names a RAW's sidecar, and as digiKam names any.
            sidecars[(stem if is_raw(file.path) else file.name(stem)) + ".xmp"] = None
        planned[file.name(stem)] = file.path, None
        planned |= {x: (file.path, path) for x, path in sidecars.items() if x not in planned}
    return planned


def _attempt(
    path: str, kind: str, target: str, action: Callable[[], str], reason: str = ""
) -> ExportedFile:
    try:
        return ExportedFile(path, kind, action(), target, reason)
    except FileExistsError:
        return ExportedFile(path, kind, KEPT, target, f"{target} differs; delete it to renew it")
    except OSError as error:
        if error.errno in _FULL:
            raise StorageError(
                f"cannot write {target}: {trouble(error)}; make room, and export again to go on"
            ) from None
        return ExportedFile(path, kind, FAILED, target, trouble(error))
