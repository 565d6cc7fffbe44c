"""The SQL table `writing`, a mirror of the extractor's rows."""

from typing import TYPE_CHECKING

import numpy as np

from cbir_index.store.store import Store, Tables
from cbir_index.writing.lines import stored_lines, written_at

if TYPE_CHECKING:
    from cbir_index.store.catalog.connection import Connection

_ITEMS_AT_ONCE = 5000
_CATALOG = """
CREATE TABLE writing_rows (
    stamp BIGINT NOT NULL, image_id BIGINT NOT NULL, text VARCHAR NOT NULL,
    confidence DOUBLE NOT NULL, x BIGINT NOT NULL, y BIGINT NOT NULL, w BIGINT NOT NULL,
    h BIGINT NOT NULL, "at" DOUBLE
);
CREATE VIEW writing AS SELECT * EXCLUDE stamp FROM writing_rows;
"""


def _mirror(store: Store, connection: "Connection") -> None:
    from cbir_index.store.catalog.connection import insert
    from cbir_index.store.catalog.mirror_rows import unmirrored

    snapshot = store.snapshot()
    items, read = snapshot.items, written_at(snapshot)
    listed = items.for_each_row(items.owners["written"])  # which may have given it another id
    stamps = items.serials.astype(np.int64) << 32 | np.maximum(read, listed)
    new = unmirrored(connection, "writing_rows", stamps, items.live & (read > 0))
    for start in range(0, len(new), _ITEMS_AT_ONCE):
        lines = stored_lines(snapshot, new[start : start + _ITEMS_AT_ONCE])
        entries = snapshot.entries(lines.items)
        columns = {
            "stamp": stamps[lines.items],
            "image_id": entries["image_id"],
            "text": lines.texts,
            "confidence": lines.confidences,
            "at": entries["at"],  # DuckDB takes NaN for null.
        }
        box = dict(zip("xywh", lines.boxes(snapshot).T, strict=True))
        insert(connection, "writing_rows", columns | box)


TABLES = Tables("images", catalog=_CATALOG, mirror=_mirror)
