"""Taking spares out of the library. Only this folder moves a user's file."""

import ctypes
import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from cbir_index.copies.cleanup.quarantine import Quarantine, mount_point, trouble
from cbir_index.copies.cleanup.safe_move import is_same_place, move
from cbir_index.copies.files import File, look_at
from cbir_index.copies.records import LEFT, MOVED, PLANNED, TRASHED, DuplicateGroup, Move, counted
from cbir_index.copies.spares.rule import Rule
from cbir_index.errors import ImageError
from cbir_index.media.paths import folder_of, is_under, lineage
from cbir_index.media.source import absolute, content_hash
from cbir_index.text import folded

_DRIVE_FIXED = 3  # as GetDriveType names a disk that is neither removable nor a share
_NO_TRASH = (
    "its drive has no trash, and Windows would delete it for good; "
    "use `cbir duplicates --move-to FOLDER`"
)


def plan_moves(groups: Sequence[DuplicateGroup], quarantine: Quarantine | None) -> list[Move]:
    """A move for each spare, which keeps its path from the folder that all groups share."""
    folders: dict[str, list[str]] = {}
    for path in (path for group in groups for path in group.paths):
        folders.setdefault(os.path.splitdrive(path)[0], []).append(os.path.dirname(path))
    bases = {drive: os.path.commonpath(each) for drive, each in folders.items()}
    moves, planned = [], set[str]()
    for file in (file for group in groups for file in group.files if not file.best):
        name = os.path.relpath(file.path, bases[os.path.splitdrive(file.path)[0]])
        place = quarantine.free_place(name, planned) if quarantine else None
        planned.add(folded(place or ""))
        moves.append(Move(file.path, PLANNED, place, file.bytes, file.reason, file.spare_of))
    return moves


def emptied_folders(
    plan: Sequence[Move], indexed: Iterable[str], roots: Sequence[str]
) -> list[str]:
    """A notice for each uppermost folder that the plan would leave without a picture."""
    leaving = {step.path for step in plan}
    staying = {folder_of(path) for path in indexed if path not in leaving}
    staying = {above for folder in staying for above in lineage(folder)}
    counts = Counter[str]()
    for path in leaving:
        emptied = (x for x in lineage(folder_of(path)) if x not in staying)
        counts.update([x for x in emptied if any(is_under(x, root) for root in roots)][-1:])
    return [
        f"the plan empties the whole folder {folder} of its {counted(count, 'picture')}"
        for folder, count in sorted(counts.items())
    ]


def carry_out(
    plan: Sequence[Move], files: Mapping[str, File], rule: Rule, quarantine: Quarantine | None
) -> Iterator[Move]:
    """Move each spare to the quarantine, or else the trash. One that cannot go stops no other."""
    rule.protection.forget_links()  # The plan may have waited long for its answer.
    for step in plan:
        spare, kept = files[step.path], files[step.spare_of or ""]
        try:
            if obstacle := _obstacle(spare, kept, rule):
                yield replace(step, status=LEFT, reason=obstacle)
            elif quarantine and step.to:
                place = quarantine.free_place(step.to)
                quarantine.take(spare.path, place, kept.path, kept.image_id)
                if os.path.exists(kept.path):
                    yield replace(step, status=MOVED, to=place)
                else:
                    move(place, spare.path)
                    yield replace(step, status=LEFT, reason=f"{kept.path} went away just now")
            elif not _has_trash(spare.path):
                yield replace(step, status=LEFT, reason=_NO_TRASH)
            else:
                from send2trash import send2trash

                send2trash(spare.path)
                yield replace(step, status=TRASHED)
        except (OSError, ImageError) as error:
            yield replace(step, status=LEFT, reason=trouble(error))


def _has_trash(path: str) -> bool:
    """Whether trashing can be undone. Only Windows deletes silently where it cannot."""
    if sys.platform == "win32":
        root = os.path.join(mount_point(path), "")
        return bool(ctypes.windll.kernel32.GetDriveTypeW(root) == _DRIVE_FIXED)
    return True


def _obstacle(spare: File, kept: File, rule: Rule) -> str | None:
    """Why the spare must stay after all. Both files are read again, and the rule applied."""
    now = []
    for file in (kept, spare):
        if content_hash(file.path) != file.content:
            return f"{file.path} has changed"
        status, symbolic = look_at(file.path)
        now.append(file._replace(path=absolute(file.path), status=status, symbolic=symbolic))
        rule.sidecars.refresh(now[-1].path)
    if is_same_place(spare.path, kept.path):
        return f"it is the same file as {kept.path}"
    return rule.objection(now[1], now[0])
