"""What becomes of indexed files that a scan did not find.

They leave the index, unless their drive is away, or a named folder is empty or cannot be read.
"""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from cbir_index.ingest.drives import Drives
from cbir_index.media.exclusions import EXCLUDED, REMOVED
from cbir_index.media.find import CACHES, Scan
from cbir_index.media.formats import has_image_suffix
from cbir_index.media.paths import is_deleted, is_under, lineage, speller
from cbir_index.media.source import absolute
from cbir_index.store.index.snapshot import Snapshot

_AWAY, _EMPTY = "lacks the drive that was mounted there", "is missing or empty"
_WAYS_BACK = {EXCLUDED: "`cbir index --include GLOB`", REMOVED: "`cbir index` with its path"}


@dataclass
class MissingFiles:
    """Sorts image ids into `gone` and `kept`, and notes in the scan which places hide some."""

    snapshot: Snapshot
    scan: Scan
    covers: Callable[[str], bool]  # whether the scan has looked at a path
    gone: set[int] = field(default_factory=set)
    kept: dict[int, str] = field(default_factory=dict)  # each with the place that hides it

    def note_empty_folders(self, parents: set[str]) -> None:
        """Note the named folders that hold none of the found files' `parents`."""
        scan = self.scan
        for root in scan.roots:
            found = root in scan.files or root in scan.excluded
            if not found and not any(is_under(each, root) for each in parents):
                scan.unseen.setdefault(root, "holds no images")
        for folder in filter(self.covers, self.snapshot.manifest.folders):
            if os.path.isdir(folder) and _is_empty(folder):
                scan.unseen.setdefault(folder, _EMPTY)

    def sort(self, lost: Mapping[str, int], drives: Drives) -> None:
        """Decide on the paths that were not found, each given with its image id."""
        scan, spelled = self.scan, speller()
        named = {*self.snapshot.manifest.folders, *scan.roots}
        for mount_point, here_and_away in drives.items():
            self.kept |= {each: mount_point for drive in here_and_away for each in drive.image_ids}
        for path, image_id in lost.items():
            places = list(lineage(path))
            if self._is_left_out(places, named) or self._has_another_name(path, spelled):
                self._drop([image_id])
            elif place := next(filter(scan.unseen.__contains__, places), None):
                self.kept[image_id] = place
            elif image_id not in self.kept and is_deleted(path):
                self._drop([image_id])
        for place in set(filter(None, map(self.kept.get, lost.values()))):
            scan.unseen.setdefault(place, _AWAY)

    def follow_links(self, named: Sequence[str]) -> dict[str, str]:
        """The links that remain. What only a deleted or excluded link brought in is gone."""
        scan, manifest, links = self.scan, self.snapshot.manifest, dict(self.scan.links)
        for link, target in manifest.links:
            above = set(lineage(link))
            deleted = is_deleted(link) and above.isdisjoint(scan.unseen)
            if not (self.covers(link) and (deleted or above & scan.excluded.keys())):
                links.setdefault(link, target)
            if link in scan.unseen:
                self.kept |= dict.fromkeys(self._ids_under([target]), link)
        if cut := {target for _, target in manifest.links} - {*links.values()}:
            wanted = self._ids_under([*manifest.folders, *named, *links.values()])
            self._drop(self._ids_under([*cut]) - wanted)
        return links

    def vacated(self, twins: Mapping[str, int]) -> set[int]:
        """Which of these images, whose contents have turned up elsewhere, have left their paths.

        An unplugged drive looks like a moved library. It counts as moved if most of it turned up.
        """
        scan, spelled = self.scan, speller()
        empty = set(filter(_is_empty, {*self.snapshot.manifest.folders, *scan.unseen}))
        left, by_place = self.gone.intersection(twins.values()), dict[str, set[int]]()
        for path in twins.keys() - scan.files.keys():
            if twins[path] not in left and (is_deleted(path) or spelled(absolute(path)) != path):
                above = [*filter(empty.__contains__, lineage(path))]
                place = above[-1] if above else self.kept.get(twins[path])
                (by_place.setdefault(place, set()) if place else left).add(twins[path])
        for place, ids in by_place.items():
            if place in empty:
                if place in scan.roots and os.path.isdir(place):
                    continue  # An empty folder that this run names keeps all its images.
                self.kept |= dict.fromkeys(self._ids_under([place]), place)
            scan.unseen.setdefault(place, _EMPTY if place in empty else _AWAY)
            if 2 * len(ids) > [*self.kept.values()].count(place):
                left |= ids
        return left

    def notices(self, named: Sequence[str]) -> list[str]:
        scan, kept = self.scan, Counter(self.kept.values())
        notices = [
            f"{root} is left out, since it was {reason}; {_WAYS_BACK[reason]} brings it back"
            for root in scan.roots
            if root in named and (reason := scan.excluded.get(root, "")) in _WAYS_BACK
        ]
        for place, reason in scan.unseen.items():
            if kept[place]:
                notices.append(
                    f"{place} {reason}; its {kept[place]} indexed images stay until `cbir remove`"
                )
            elif reason != _AWAY and (
                place in scan.roots or os.path.isdir(place) or has_image_suffix(place)
            ):
                notices.append(f"{place} {reason}")
        return notices

    def _drop(self, image_ids: Iterable[int]) -> None:
        for image_id in image_ids:
            self.gone.add(image_id)
            self.kept.pop(image_id, None)

    def _ids_under(self, folders: Sequence[str]) -> set[int]:
        return set(self.snapshot.field("image_id")[self.snapshot.at_or_under(folders)].tolist())

    def _is_left_out(self, places: list[str], named: set[str]) -> bool:
        """Whether one of these is excluded. A cache that the user has named is not."""
        wanted = False
        for place in places:
            wanted |= place in named
            if (reason := self.scan.excluded.get(place)) and not (wanted and reason == CACHES):
                return True
        return False

    def _has_another_name(self, path: str, spelled: Callable[[str], str]) -> bool:
        """Whether the path now leads to a file that is called otherwise, or to a folder."""
        found = os.path.realpath(path) in self.scan.files
        return found or os.path.isdir(path) or spelled(path) != path


def _is_empty(folder: str) -> bool:
    try:
        return all(name.startswith(".") for name in os.listdir(folder))
    except OSError:
        return True
