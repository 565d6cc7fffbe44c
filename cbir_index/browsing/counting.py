"""The number of images that a search's filters pass."""

from dataclasses import replace

from cbir_index.search.request import parse_request
from cbir_index.search.service import Searching


def count_hits(searching: Searching, search_id: str) -> int | None:
    """The hits of a logged search if it had no limit. None if a query ranks every image."""
    store = searching.store
    snapshot, request = store.snapshot(), parse_request(refine=search_id)
    method, search, query, _, meaning = searching.prepare(snapshot, request, store.feedback())
    # Typed words may be all filters, as "videos from 2021" are.
    typed_filters = bool(meaning.readings) and not (query.images or meaning.readings[-1].phrases)
    if not (query.is_empty or typed_filters) or search.request["diverse"]:
        return None
    return len(method.rank(replace(search, k=max(1, snapshot.count))).rows)
