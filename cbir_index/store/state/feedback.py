"""What the marks say. Searches, the replay and the SQL tables all ask here."""

import json
from functools import cached_property
from typing import Any

import numpy as np

from cbir_index.arrays import Array, Floats, Ints
from cbir_index.formulas.retrieval import selection_rate
from cbir_index.store.state.database import Database
from cbir_index.store.state.log import MARKS, LoggedSearch

MEMBER = np.dtype([("search", "<i8"), ("key", "<i8"), ("image_id", "<i8"), ("weight", "<f8")])

_SELECT = "SELECT search_id, key, image_id, weight FROM members"
# `?1` and `?2` are the search and the time that all feedback must precede.
_EARLIER = "search_id < ?1 AND at < ?2"
_AMONG = "IN (SELECT value FROM json_each(?3))"


class Feedback:
    """As it is now, or as it stood just `before` a search."""

    def __init__(self, state: Database, before: LoggedSearch | None = None) -> None:
        self._state = state
        self._limits = (before.search_id, before.at) if before else (2**63 - 1, float("inf"))

    @cached_property
    def version(self) -> tuple[Any, ...] | None:
        """Changes whenever the marks do. None if nothing was ever marked."""
        revision = self._state.revisions().get(MARKS)
        return None if revision is None else (revision, *self._limits)

    def judged_searches(self, *, step: int, latest: int) -> Ints:
        """The last of the searches with a mark, leaving out those past a multiple of `step`."""
        judged = "FROM searches WHERE judged AND search_id < ?1"
        rows = self._rows(
            f"SELECT search_id {judged} ORDER BY search_id DESC"
            f" LIMIT ?4 OFFSET (SELECT count(*) % ?3 {judged})",
            step,
            latest,
        )
        return np.array(rows[::-1], np.int64).ravel()

    def of_searches(self, searches: Ints, *, least_weight: float = -1) -> Array:
        """The members of these searches: their marks, and their queries' profiles."""
        query = f"{_SELECT} WHERE search_id {_AMONG} AND weight >= ?4 AND {_EARLIER}"
        return np.array(self._rows(query, _listed(searches), least_weight), MEMBER)

    def details_of(self, searches: Ints) -> list[dict[str, Any]]:
        """The saved queries of these searches, in the order of their ids."""
        query = f"SELECT details FROM searches WHERE search_id {_AMONG} ORDER BY search_id"
        return [json.loads(details) for (details,) in self._rows(query, _listed(searches))]

    def searches_of(self, key: int) -> Ints:
        """The judged searches that this content, or this query, is a member of."""
        query = f"SELECT DISTINCT search_id FROM members WHERE key = ?3 AND {_EARLIER}"
        return np.array(self._rows(query, key), np.int64).ravel()

    def searches_around(self, keys: Ints, *, latest: int, most: int) -> Ints:
        """Among the `latest` judged searches of each content, those that most of them share."""
        own = f"key = value AND {_EARLIER}"
        rows = self._rows(
            f"""SELECT search_id FROM json_each(?3) AS wanted
            CROSS JOIN (SELECT search_id, key AS member, at FROM members)
            ON member = value AND {_EARLIER} AND search_id >= coalesce((
                SELECT search_id FROM members WHERE members.{own}
                ORDER BY search_id DESC LIMIT 1 OFFSET ?4 - 1
            ), 0)
            GROUP BY search_id ORDER BY count(*) DESC, search_id DESC LIMIT ?5""",
            _listed(keys),
            latest,
            most,
        )
        return np.array(rows, np.int64).ravel()

    def counts(self, keys: Ints) -> tuple[Ints, Ints]:
        """A and T of Eq. 6: the visits in which each content was selected, and was returned."""
        rows = self._rows(
            f"""SELECT
                (SELECT count(DISTINCT visit) FROM members
                    WHERE members.key = value AND image_id > 0 AND weight > 0 AND {_EARLIER}),
                (SELECT count(*) FROM retrievals WHERE retrievals.key = value AND visit < ?1)
            FROM json_each(?3)""",
            _listed(keys),
        )
        selected, retrieved = np.array(rows, np.int64).reshape(-1, 2).T
        return selected, retrieved

    def selection_rates(self, keys: Ints) -> Floats:
        """Eq. 6."""
        return selection_rate(*self.counts(keys)) if self.version else np.zeros(len(keys))

    def _rows(self, query: str, *parameters: Any) -> list[Any]:
        return self._state.rows(query, (*self._limits, *parameters))


def _listed(numbers: Ints) -> str:
    return str(numbers.tolist())
