"""How a part of the package declares what it keeps."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from cbir_index.store.catalog import Connection
    from cbir_index.store.database import Database
    from cbir_index.store.store import Store


class Purged(NamedTuple):
    """What `remove --purge` erases: these files and folders, and the images that were there."""

    paths: Sequence[str]
    image_ids: Sequence[int]
    hashes: list[str]  # of the contents that no other indexed file has


class Tables(NamedTuple):
    """The SQLite scripts may run again at any time, so they say `IF NOT EXISTS`."""

    topic: str
    state: str = ""  # what users made, which must never be lost
    cache: str = ""  # what only saves work
    catalog: str = ""  # DuckDB tables and views, for users' SQL
    # Brings those up to date. It is called whenever a transaction has named the topic.
    mirror: "Callable[[Store, Connection], None] | None" = None
    # Hears of every `remove --purge`. The store then clears the deleted rows from the files' bytes.
    purge: "Callable[[Store, Purged], None] | None" = None
    # Finds what SQLite cannot: the rowids of altered rows in the state, by table.
    altered: "Callable[[Database], dict[str, list[int]]] | None" = None
