"""What indexing has left undone."""

from dataclasses import dataclass

from cbir_index.reports import Skipped
from cbir_index.store.index.snapshot import Snapshot


@dataclass(frozen=True)
class Backlog:
    unread: int  # files that were found, and are not indexed yet
    undescribed: dict[str, int]  # by extractor: the indexed images that it has yet to look at
    skipped: list[Skipped]


def backlog(snapshot: Snapshot) -> Backlog:
    lacking = {each.name: int(snapshot.pending(each).sum()) for each in snapshot.due()}
    return Backlog(
        unread=snapshot.manifest.waiting,
        undescribed={name: count for name, count in lacking.items() if count},
        skipped=[Skipped(path, why.reason) for path, why in sorted(snapshot.skipped().items())],
    )
