"""Files that were not indexed: when to try them again, and how to count them."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property

from cbir_index.errors import ImageError
from cbir_index.media.find import FileState, Scan
from cbir_index.media.formats import KINDS
from cbir_index.reports import PassedOver, Skipped
from cbir_index.store.index.snapshot import SkippedFile

_EXTRA = "media"


class SkipRule:
    """Whether a skipped file stays so. It lasts one run, since an extra may be installed later."""

    def record(self, error: ImageError, state: FileState) -> SkippedFile:
        """What to remember. After a `passing` fault, it matches no file, which is tried again."""
        changed_ns = 0 if error.passing else state.changed_ns
        return SkippedFile(error.reason, state.bytes, changed_ns, self._decoders, error.needs_extra)

    def still_holds(self, record: SkippedFile, state: FileState) -> bool:
        if record.needs_extra:
            return record.bytes == state.bytes and record.needs_extra in self._still_lacking
        return record[1:4] == (state.bytes, state.changed_ns, self._decoders)

    @cached_property
    def _decoders(self) -> str:
        from cbir_index.media.decoders.registry import decoders_version

        return decoders_version()

    @cached_property
    def _still_lacking(self) -> set[str]:
        from cbir_index.media.decoders.registry import is_installed

        return {kind.name for kind in KINDS if kind.library and not is_installed(kind)}


def skipped_in(scan: Scan, skipped: Mapping[str, SkippedFile]) -> list[Skipped]:
    return [
        Skipped(path, each.reason, _EXTRA if each.needs_extra else None)
        for path, each in sorted(skipped.items())
        if path in scan.files
    ]


def count_passed_over(scan: Scan, skipped: Mapping[str, SkippedFile]) -> list[PassedOver]:
    """Count what a run has not indexed, by kind. A folder that is left out whole counts once."""
    kinds = Counter(skipped[each.path].needs_extra for each in skipped_in(scan, skipped))
    unreadable = kinds.pop("", 0)
    counts = [PassedOver(kind, count, _EXTRA) for kind, count in kinds.items()]
    counts += [PassedOver("unreadable", unreadable)] if unreadable else []
    counts += [PassedOver(*each) for each in sorted(Counter(scan.excluded.values()).items())]
    return counts + [
        PassedOver(suffix or "no suffix", n) for suffix, n in scan.others.most_common()
    ]
