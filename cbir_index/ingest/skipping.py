"""Files that were not indexed: when to try them again, and how to count them."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from cbir_index.errors import ImageError
from cbir_index.media.find import FileState, Scan
from cbir_index.media.formats import KINDS
from cbir_index.reports import PassedOver, Skipped
from cbir_index.store.index.snapshot import SkippedFile


def _cause(reason: str) -> str:
    """Without the advice, which names one machine's Python."""
    return reason.partition(";")[0]


_LACKING_EXTRA = {kind.lack: kind for kind in KINDS if kind.library}


class SkipRule:
    """For one run, since an extra may be installed between two."""

    def record(self, error: ImageError, state: FileState) -> SkippedFile:
        """After a `passing` fault, such as a drive that dropped out, the file is tried again."""
        changed_ns = 0 if error.passing else state.changed_ns
        return SkippedFile(error.reason, state.bytes, changed_ns, self._decoders)

    def still_holds(self, record: SkippedFile, state: FileState) -> bool:
        if (cause := _cause(record.reason)) in _LACKING_EXTRA:
            return record.bytes == state.bytes and cause in self._still_lacking
        return record[1:] == (state.bytes, state.changed_ns, self._decoders)

    @cached_property
    def _decoders(self) -> str:
        from cbir_index.media.decoders import decoders_version

        return decoders_version()

    @cached_property
    def _still_lacking(self) -> set[str]:
        from cbir_index.media.decoders import is_installed

        return {cause for cause, kind in _LACKING_EXTRA.items() if not is_installed(kind)}


def count_passed_over(scan: Scan, skipped: Iterable[Skipped]) -> list[PassedOver]:
    """A folder that is left out whole counts once."""
    kinds = Counter(_LACKING_EXTRA.get(_cause(each.reason)) for each in skipped)
    unreadable = kinds.pop(None, 0)
    counts = [PassedOver(kind.name, count, "media") for kind, count in kinds.items() if kind]
    counts += [PassedOver("unreadable", unreadable)] if unreadable else []
    counts += [PassedOver(*each) for each in sorted(Counter(scan.excluded.values()).items())]
    return counts + [
        PassedOver(suffix or "no suffix", n) for suffix, n in scan.others.most_common()
    ]
