"""The rule: a spare is a file shown to hold nothing that a kept file lacks. Any doubt keeps it."""

import math
from collections.abc import Mapping

from cbir_index.arrays import Array
from cbir_index.copies.files import File, may_be_one_file
from cbir_index.copies.spares.derived_copy import LONGEST_SIDE, SOURCE, UNDECIDED, pixel_objection
from cbir_index.copies.spares.inventory import NO_CAMERA, Inventory, take_inventory
from cbir_index.copies.spares.protection import Protection
from cbir_index.copies.spares.reencoding import distance
from cbir_index.copies.spares.sidecars import SidecarFinder
from cbir_index.errors import ImageError
from cbir_index.images.decode import load_picture, shrink
from cbir_index.media.formats import is_video

_MOST_NAMED = 3
_MINIATURE = 24, 24


class Rule:
    """Judges whether one file may go for another. Threads may share one.

    It trusts each `File.content`, so check the bytes first.
    """

    def __init__(
        self,
        objections: Mapping[tuple[str, str], str] | None = None,
        protection: Protection | None = None,
    ) -> None:
        """`objections` are those to pixels that are known, by the contents of copy and kept."""
        self.objections = dict(objections or {})
        self._inventories: dict[str, Inventory] = {}
        self._miniatures: dict[str, Array] = {}
        self.sidecars, self.protection = SidecarFinder(), protection or Protection()

    def objection(self, file: File, kept: File) -> str | None:
        """Why `file` must be kept as well as `kept`. None if it is a spare."""
        if file.symbolic or may_be_one_file(file, kept):
            return "it is a link or another path to a file, and takes no space"
        if is_video(file.path) or file.at is not None:
            return "a video is always kept"
        if kept.symbolic:
            return "the other is only a link"
        bound = self.protection.reason(file, kept) or self.sidecars.companions(file.path).bond
        return bound or self.surplus(file, kept)

    def surplus(self, file: File, other: File) -> str | None:
        """What `file` holds, or may hold, that the other lacks."""
        own, others = (self.sidecars.companions(x.path).facts for x in (file, other))
        if own - others:
            return _of_its_own(sorted({name for name, _ in own - others}))
        return None if file.content == other.content else self._surplus_inside(file, other)

    def rough_distance(self, one: File, other: File) -> float:
        """The distance between their miniatures."""
        try:
            for file in (one, other):
                if file.content not in self._miniatures:
                    self._miniatures[file.content] = shrink(
                        load_picture(file.path).pixels, _MINIATURE
                    )
        except ImageError:
            return math.inf
        return distance(self._miniatures[one.content], self._miniatures[other.content])

    def was_made_from(self, content: str, other: str) -> bool:
        """Whether one was made from the other, by the pixels that have been compared so far."""
        is_lesser = self.objections.get((content, other)) == ""
        return is_lesser or self.objections.get((other, content)) == SOURCE

    def is_undecided(self, content: str, other: str) -> bool:
        """Whether the pixels left open which was made from the other."""
        found = {self.objections.get(pair) for pair in ((content, other), (other, content))}
        return UNDECIDED in found and not found & {"", SOURCE}

    def inventory(self, file: File) -> Inventory:
        if file.content not in self._inventories:
            self._inventories[file.content] = take_inventory(file.path)
        return self._inventories[file.content]

    def _surplus_inside(self, file: File, other: File) -> str | None:
        own, others = self.inventory(file), self.inventory(other)
        if not own.coding.format or not others.coding.format:
            return "only the same bytes can stand in for a RAW file, a video or an unusual file"
        if not own.single or not others.single:
            return "one of them has several frames or pages"
        if names := own.lacking_in(others):
            return _of_its_own(names)
        if not own.complete:
            return f"{own.coding.format} files can hold more than can be checked"
        if file.width > other.width or file.height > other.height:
            return "it is wider or taller"
        if max(file.width, file.height) > LONGEST_SIDE:
            return "it is too large to compare in full"
        pair = file.content, other.content
        if pair not in self.objections:
            stripped = own.provenance == NO_CAMERA < others.provenance
            try:
                found = pixel_objection(
                    file.path, own.coding, other.path, others.coding, stripped=stripped
                )
            except ImageError as error:
                return f"it could not be compared in full: {error.reason}"
            self.objections[pair] = found or ""
        return self.objections[pair] or None


def _of_its_own(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return f"it has metadata of its own: {', '.join(names[:_MOST_NAMED])}{more}"
