"""`duplicates`, `dismiss` and `compare`."""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from cbir_index.arguments import as_list
from cbir_index.errors import NotFoundError, UsageError
from cbir_index.media.source import ImageSource, PathLike, absolute
from cbir_index.records import Box
from cbir_index.search.scope import Ranking, Scope
from cbir_index.store.store import Store

if TYPE_CHECKING:
    from cbir_index.copies.records import Listed, Move

# Whether to carry out a plan, or a function that is shown the plan and says so.
Consent: TypeAlias = "bool | Callable[[Listed[Move]], bool]"


class Copies:
    def __init__(self, store: Store, index: Callable[[list[str]], object]) -> None:
        self._store, self._index = store, index

    def duplicates(
        self,
        *,
        prefer: PathLike | Sequence[PathLike] | None,
        against: PathLike | None,
        dismissed: bool,
        move_to: PathLike | None,
        trash: bool,
        yes: Consent,
        restore: PathLike | None,
    ) -> "Listed[Any]":
        from cbir_index.copies.cleanup import actions

        given = {"against": against, "move-to": move_to, "restore": restore}
        modes = [name for name, value in given.items() if value is not None]
        modes += ["dismissed"] * bool(dismissed) + ["trash"] * bool(trash)
        preferred = [_folder(each) for each in as_list(prefer)]
        if len(modes) > 1:
            raise UsageError(f"--{modes[0]} and --{modes[1]} do not go together")
        if preferred and modes and move_to is None and not trash:
            raise UsageError(f"--prefer and --{modes[0]} do not go together")
        if restore is not None:
            return actions.restore(self._store, _folder(restore), self._index)
        if dismissed:
            return actions.dismissed_pairs(self._store)
        if against is not None:
            from cbir_index.copies.against import check_against

            return check_against(self._store, _folder(against))
        if move_to is not None or trash:
            folder = None if move_to is None else absolute(move_to)
            return actions.clear(self._store, preferred, folder, yes)
        from cbir_index.copies.duplicates import Duplicates

        return Duplicates(self._store, preferred).find()

    def search(self, scope: Scope, source: ImageSource, box: Box | None) -> Ranking:
        from cbir_index.copies.matching.search import find_copies

        return find_copies(self._store.cache, scope, source, box)

    def dismiss(self, first: PathLike, second: PathLike, *, undo: bool = False) -> None:
        from cbir_index.copies.tables import Dismissal, set_dismissed

        snapshot, paths = self._store.snapshot(), [absolute(first), absolute(second)]
        rows = snapshot.rows_of_paths(paths)
        if rows.min() < 0:
            raise NotFoundError(
                f"{paths[rows.argmin()]} is not in the collection; give a path that "
                "`cbir duplicates` printed"
            )
        if rows[0] == rows[1]:
            raise UsageError("a dismissal needs two different files")
        low, high = sorted(snapshot.entries(rows)[["hash", "image_id"]].tolist())
        pair = Dismissal(low[0].decode(), high[0].decode(), low[1], high[1])
        set_dismissed(self._store, pair, not undo)


def _folder(path: PathLike) -> str:
    if not os.path.exists(folder := absolute(path)):
        raise NotFoundError(f"there is no folder {folder}; check its spelling")
    return folder
