"""Users' SQL, as a stream of rows, as lists, or as a file."""

import itertools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from cbir_index.errors import SqlError
from cbir_index.export import output_file, write_csv
from cbir_index.limits import MAX_SQL_VALUES
from cbir_index.media.source import PathLike
from cbir_index.store.catalog.user_sql import Parameters, export_parquet, stream_query
from cbir_index.store.store import Store


@contextmanager
def stream_rows(
    store: Store, query: str, parameters: Parameters
) -> Iterator[tuple[list[str], Iterator[tuple[Any, ...]]]]:
    with store.reading() as connection:
        yield stream_query(connection, query, parameters)


def fetch_rows(
    store: Store, query: str, parameters: Parameters
) -> tuple[list[str], list[tuple[Any, ...]]]:
    with stream_rows(store, query, parameters) as (columns, stream):
        rows = list(itertools.islice(stream, MAX_SQL_VALUES // len(columns)))
        if next(stream, None) is not None:
            raise SqlError(
                f"the result has over {MAX_SQL_VALUES:,} values; use `sql_stream`, or `output=`"
            )
    return columns, rows


def export_rows(store: Store, query: str, parameters: Parameters, output: PathLike) -> None:
    with output_file(output, ".csv", ".parquet") as draft, store.reading() as connection:
        if draft.lower().endswith(".csv"):
            with open(draft, "w", encoding="utf-8", newline="") as file:
                write_csv(file, *stream_query(connection, query, parameters))
        else:
            export_parquet(connection, query, parameters, *os.path.split(draft))
