"""Erasing from the log. `Store.scrub` then clears the files' bytes."""

import json
from collections.abc import Callable, Collection, Iterable
from typing import Any

import numpy as np

from cbir_index.media.paths import is_under
from cbir_index.store.index.entries import content_key
from cbir_index.store.state.database import Database, Transaction
from cbir_index.store.state.log import MARKS, OPENINGS, SEARCHES, Log, LoggedSearch, set_marks
from cbir_index.text import encodable


def log_names(state: Database, paths: Collection[str]) -> bool:
    """Whether any search names one of these paths."""
    return any(_names(each, paths, set()) for batch in Log(state).in_order() for each in batch)


def purge_log(
    state: Database, paths: Collection[str], image_ids: Iterable[int], contents: Iterable[str]
) -> None:
    """Erase the searches that name these paths, and all mention of these images in others."""
    ids, hashes = set(image_ids), {each.encode() for each in contents}
    with state.writing(SEARCHES, MARKS, OPENINGS) as transaction:
        for search in (each for batch in Log(state).in_order() for each in batch):
            hits = search.hits[["image_id", "hash"]].tolist()
            gone = [
                at for at, (image, digest) in enumerate(hits) if image in ids or digest in hashes
            ]
            if _names(search, paths, hashes):
                _delete_search(transaction, search)
            elif gone:
                set_marks(transaction, search, gone, None, 0)
                blanked = search.hits.copy()
                blanked[gone] = 0, b"", 0, np.nan
                _update(transaction, search, hits=blanked.tobytes())
        _delete(transaction, "openings", "image_id", ids)
        for table in ("retrievals", "members"):
            _delete(transaction, table, "key", map(content_key, hashes))


def erase_label(state: Database, asks_for_it: Callable[[str], bool]) -> None:
    """Searches for the label alone go. Those that it only narrowed stay, without it."""
    with state.writing(SEARCHES, MARKS, OPENINGS) as transaction:
        for search in Log(state).where("json_extract(filters, '$.has') NOT NULL"):
            kept = [each for each in search.filters["has"] if not asks_for_it(each)]
            if kept == search.filters["has"]:
                continue
            named = [each for each in search.query.split(" + ") if not each.startswith("has:")]
            if named:
                query = " + ".join(named + [f"has:{encodable(each)}" for each in kept])
                filters = json.dumps(search.filters | {"has": kept})
                _update(transaction, search, query=query, filters=filters)
            else:
                _delete_search(transaction, search)


def _names(search: LoggedSearch, targets: Iterable[str], hashes: set[bytes]) -> bool:
    images = search.details.get("images", [])
    paths = [*filter(None, (each["path"] for each in images)), *search.filters.get("under", ())]
    paths += search.query.split(" + ")
    where = search.filters.get("where") or ""
    return any(each["hash"].encode() in hashes for each in images) or any(
        target in where or any(is_under(path, target) for path in paths) for target in targets
    )


def _update(transaction: Transaction, search: LoggedSearch, **values: Any) -> None:
    columns = ", ".join(f"{name} = ?" for name in values)
    query = f"UPDATE searches SET {columns} WHERE search_id = ?"
    transaction.execute(query, [*values.values(), search.search_id])


def _delete_search(transaction: Transaction, search: LoggedSearch) -> None:
    for table in ("searches", "members", "openings"):
        transaction.execute(f"DELETE FROM {table} WHERE search_id = ?", [search.search_id])
    shown = [
        (content_key(each), search.visit or search.search_id)
        for each in search.hits["hash"]
        if each
    ]
    transaction.executemany("DELETE FROM retrievals WHERE key = ? AND visit = ?", shown)


def _delete(transaction: Transaction, table: str, column: str, values: Iterable[Any]) -> None:
    among = f"{column} IN (SELECT value FROM json_each(?))"
    transaction.execute(f"DELETE FROM {table} WHERE {among}", [json.dumps(list(values))])
