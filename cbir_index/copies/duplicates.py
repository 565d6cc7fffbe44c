"""All groups of copies in a collection. Work is saved as it goes, and never done twice."""

import time
from bisect import bisect_left
from collections.abc import Mapping, Sequence

import numpy as np

from cbir_index.arrays import Ints
from cbir_index.copies.files import by_content, unchanged_files
from cbir_index.copies.groups import Grouping, pair_of
from cbir_index.copies.records import DIFFERENT, DuplicateGroup
from cbir_index.copies.shortlist import partners
from cbir_index.copies.tables import Finding, Memory, Pair, recall, remember, uncheck
from cbir_index.copies.verifying import Outcome, verify
from cbir_index.progress import Progress
from cbir_index.store.store import Store

_SAVE_SECONDS = 10


def find_duplicates(store: Store, progress: Progress) -> list[DuplicateGroup]:
    run = _Run(store, progress)
    run.check_new_images()
    while run.check_pairs(run.grouping().open_pairs()):
        pass
    return run.grouping().groups(run.memory.dismissals)


class _Run:
    """Here an image is a distinct content, named by its position in `_contents`."""

    def __init__(self, store: Store, progress: Progress) -> None:
        self._store, self._progress, self._snapshot = store, progress, store.snapshot()
        self.memory: Memory = recall(store)
        live = np.flatnonzero(self._snapshot.live)
        self._files = by_content(unchanged_files(self._snapshot, live))
        self._contents = sorted(self._files)  # so that neither names nor their order matter
        self._paths = [self._files[content][0].path for content in self._contents]

    def grouping(self) -> Grouping:
        return Grouping(self._files, self.memory.findings)

    def check_new_images(self) -> None:
        # An image that comes back must meet those that were added while it was away.
        uncheck(self._store, self.memory.checked - self._files.keys())
        new = np.flatnonzero([content not in self.memory.checked for content in self._contents])
        if not len(new):
            return
        rows = np.array([self._files[content][0].row for content in self._contents])
        wanted = _each_pair_once(new.tolist(), partners(self._snapshot, rows, new))
        findings: dict[Pair, Finding] = {}
        checked: list[str] = []
        save_at = time.monotonic() + _SAVE_SECONDS
        for outcome in verify(self._paths, wanted, self._progress):
            findings |= self._findings(outcome)
            checked += [self._contents[outcome.image]] * outcome.complete
            if time.monotonic() > save_at:
                self._save(findings, checked)
                findings, checked, save_at = {}, [], time.monotonic() + _SAVE_SECONDS
        self._save(findings, checked)

    def check_pairs(self, pairs: set[Pair]) -> bool:
        """Settle these pairs either way, and tell whether that brought any news."""
        wanted: dict[int, list[int]] = {}
        for first, second in sorted(pairs):
            image, other = (bisect_left(self._contents, each) for each in (first, second))
            wanted.setdefault(image, []).append(other)
        findings: dict[Pair, Finding] = {}
        arrays = {image: np.array(others) for image, others in wanted.items()}
        for outcome in verify(self._paths, arrays, self._progress):
            for other in wanted[outcome.image] if outcome.complete else []:
                findings[self._pair(outcome.image, other)] = Finding(DIFFERENT, None)
            findings |= self._findings(outcome)
        self._save(findings)
        return bool(findings)

    def _pair(self, image: int, other: int) -> Pair:
        return pair_of(self._contents[image], self._contents[other])

    def _findings(self, outcome: Outcome) -> dict[Pair, Finding]:
        findings = {}
        for other, verdict in outcome.copies.items():
            contents = self._contents[outcome.image], self._contents[other]
            original = None if verdict.original is None else contents[verdict.original]
            findings[pair_of(*contents)] = Finding(verdict.kind, original)
        return findings

    def _save(self, findings: Mapping[Pair, Finding], checked: Sequence[str] = ()) -> None:
        news = {pair: each for pair, each in findings.items() if pair not in self.memory.findings}
        remember(self._store, news, checked)
        self.memory.findings.update(news)


def _each_pair_once(images: Sequence[int], lists: Ints) -> dict[int, Ints]:
    """Where two images list each other, the lower one verifies the pair."""
    size = max(images[-1], int(lists.max())) + 1
    owners = np.array(images)[:, None]
    pairs = np.unique((owners * size + lists)[(lists >= 0) & (lists != owners)])
    asking, others = np.divmod(pairs, size)
    kept = (asking < others) | ~np.isin(others * size + asking, pairs)
    starts = np.searchsorted(asking[kept], images[1:])
    return dict(zip(images, np.split(others[kept], starts), strict=True))
