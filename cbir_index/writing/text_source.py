"""Writing as a source of text for the search box."""

from collections.abc import Iterator

from cbir_index.arrays import Ints
from cbir_index.search.text.source import Line, TextSource
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.store import Store
from cbir_index.writing.lines import stored_lines, written_at
from cbir_index.writing.misreadings import misreadings, with_codes

_TRUST = 0.6  # below `PICTURE_TRUST`: a receipt that mentions a dog follows the dogs
_ITEMS_AT_ONCE = 1000


def _stamps(_: Store, snapshot: Snapshot) -> Ints:
    return written_at(snapshot)


def _lines(_: Store, snapshot: Snapshot, rows: Ints) -> Iterator[Line]:
    for start in range(0, len(rows), _ITEMS_AT_ONCE):
        lines = stored_lines(snapshot, rows[start : start + _ITEMS_AT_ONCE])
        texts = map(with_codes, lines.texts)
        yield from map(
            Line, lines.items.tolist(), texts, lines.shares.tolist(), lines.times(snapshot)
        )


WRITTEN_TEXT = TextSource("writing", "writing", _TRUST, _stamps, _lines, misspellings=misreadings)
