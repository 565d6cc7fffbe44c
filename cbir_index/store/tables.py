"""How a part of the package declares what it keeps."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from cbir_index.store.catalog import Connection
    from cbir_index.store.store import Store


class Purged(NamedTuple):
    """What `remove --purge` erases: these files and folders, and the images that were there."""

    paths: Sequence[str]
    image_ids: Sequence[int]
    hashes: Sequence[str]  # of the contents that no other indexed file has


class Tables(NamedTuple):
    """The SQLite scripts may run again at any time, so they say `IF NOT EXISTS`."""

    topic: str
    state: str = ""  # what users made, which must never be lost
    cache: str = ""  # what only saves work
    catalog: str = ""  # DuckDB tables and views, for users' SQL
    # Fills those. It is called once a transaction has named the topic, and is given the topic's
    # revision in the state as of its last call: 0 for an empty catalog.
    mirror: "Callable[[Store, Connection, int], None] | None" = None
    purge: "Callable[[Store, Purged], None] | None" = None
