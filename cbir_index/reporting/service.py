"""`report`."""

from cbir_index.errors import UsageError
from cbir_index.reporting.replay import replay
from cbir_index.reporting.report import Report, log_tables
from cbir_index.search.service import Searching
from cbir_index.store.store import Store


def feedback_report(store: Store, searching: Searching, replayed: int) -> Report:
    """The tables over the log, and a replay of its latest `replayed` searches."""
    if replayed < 0:
        raise UsageError(f"the number of searches to replay cannot be {replayed}")
    with store.reading() as connection:
        tables = log_tables(connection)
    return Report(**tables, replay=replay(store, searching, replayed))
