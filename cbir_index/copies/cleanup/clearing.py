"""Taking spares out of the library. Only this folder moves a user's file."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from cbir_index.copies.cleanup.quarantine import Quarantine, trouble
from cbir_index.copies.cleanup.safe_move import is_same_place, move
from cbir_index.copies.files import File, folded, look_at
from cbir_index.copies.records import LEFT, MOVED, PLANNED, TRASHED, DuplicateGroup, Move
from cbir_index.copies.spares.rule import Rule
from cbir_index.errors import ImageError
from cbir_index.media.source import content_hash


def plan_moves(groups: Sequence[DuplicateGroup], quarantine: Quarantine | None) -> list[Move]:
    """Each spare keeps its path from the folder that all grouped files share."""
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


def carry_out(
    plan: Sequence[Move], files: Mapping[str, File], rule: Rule, quarantine: Quarantine | None
) -> Iterator[Move]:
    """Without a quarantine, spares go to the trash. One that cannot go stops no other."""
    for step in plan:
        spare, kept = files[step.path], files[step.spare_of or ""]
        try:
            if obstacle := _obstacle(spare, kept, rule):
                yield replace(step, status=LEFT, reason=obstacle)
            elif quarantine and step.to:
                place = quarantine.free_place(step.to)
                quarantine.take(spare.path, place)
                if os.path.exists(kept.path):
                    yield replace(step, status=MOVED, to=place)
                else:
                    move(place, spare.path)
                    yield replace(step, status=LEFT, reason=f"{kept.path} went away just now")
            else:
                from send2trash import send2trash

                send2trash(spare.path)
                yield replace(step, status=TRASHED)
        except (OSError, ImageError) as error:
            yield replace(step, status=LEFT, reason=trouble(error))


def _obstacle(spare: File, kept: File, rule: Rule) -> str | None:
    """Anything may have happened since the plan was made, so both files are read again."""
    now = []
    for file in (kept, spare):
        if content_hash(file.path) != file.content:
            return f"{file.path} has changed"
        status, symbolic = look_at(file.path)
        now.append(file._replace(status=status, symbolic=symbolic))
    if is_same_place(spare.path, kept.path):
        return f"it is the same file as {kept.path}"
    rule.look_again(spare, kept)
    return rule.objection(now[1], now[0])
