"""All groups of copies in a collection. Work is saved as it goes, and never done twice."""

import time
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import numpy as np

from cbir_index.arrays import Ints
from cbir_index.copies import tables
from cbir_index.copies.files import File, Survey, by_content, once_each
from cbir_index.copies.matching.pair_verification import Verified, verify
from cbir_index.copies.matching.shortlist import partners
from cbir_index.copies.matching.video_alignment import VideoMatcher, likely_pairs
from cbir_index.copies.records import DIFFERENT, Checked, DuplicateGroup
from cbir_index.copies.spares.advice import advise
from cbir_index.copies.spares.derived_copy import MOST_AT_ONCE
from cbir_index.copies.spares.groups import Grouping
from cbir_index.copies.spares.protection import Protection
from cbir_index.copies.spares.rule import Rule
from cbir_index.copies.tables import Finding, Pair, pair_of
from cbir_index.extractors.paper import COLOR
from cbir_index.search.one_core import one_core
from cbir_index.spaces.classic import CLASSIC
from cbir_index.store.store import Store
from cbir_index.workers.pools import thread_map

_SAVE_SECONDS = 10


class Duplicates:
    """One run. An image is a distinct content here, named by its position in `_contents`."""

    def __init__(self, store: Store, prefer: Sequence[str]) -> None:
        self._store, self._progress, self._snapshot = store, store.progress, store.snapshot()
        self._survey, manifest = Survey(store.progress), self._snapshot.manifest
        self._memory = tables.recall(store)
        self._saved_objections = tables.recall_objections(store)
        protection = Protection(manifest.reach(prefer), manifest.reach(manifest.folders))
        self.rule = Rule(self._saved_objections, protection)
        live = np.flatnonzero(self._snapshot.covered(COLOR, CLASSIC))
        self._files = by_content(self._survey.unchanged(self._snapshot, live))
        self._check_bytes(content for content, files in self._files.items() if len(files) > 1)
        # Sorted, so that neither names nor their order matter.
        self._contents = sorted(x for x, files in self._files.items() if files[0].at is None)
        self._images = [self._files[content][0] for content in self._contents]
        self._videos = {x: files[0] for x, files in self._files.items() if files[0].at is not None}
        self._matcher = VideoMatcher(self._videos, self._survey, store.progress)

    @one_core()
    def find(self) -> Checked[DuplicateGroup]:
        if self._files.keys() - self._memory.checked:
            # A file that comes back must meet those that were added while it was away.
            tables.uncheck(self._store, self._memory.checked - self._files.keys())
        self._check_new_images()
        self._check_new_videos()
        findings = self._memory.findings
        self._check_bytes(
            {x for pair in findings if findings[pair].verdict != DIFFERENT for x in pair}
        )
        groups: list[DuplicateGroup] = []
        before: set[tuple[str, frozenset[File]]] = set()
        while True:  # Choosing spares can show that another file should lead its group.
            while self._check_pairs(self._grouping().open_pairs()):
                pass
            members = self._grouping().groups(self._memory.dismissals)
            now = {(each[0].path, frozenset(each)) for each in members}
            if now == before:
                break
            groups, before = self._advise(members), now
        groups.sort(key=lambda group: (-group.freeable_bytes, group.paths))
        return Checked(groups, self._survey.unreadable, self._survey.changed)

    def files(self) -> dict[str, File]:
        return {file.path: file for files in self._files.values() for file in files}

    def _grouping(self) -> Grouping:
        return Grouping(self._files, self._memory.findings, self.rule)

    def _check_bytes(self, contents: Iterable[str]) -> None:
        """Of these contents, keep only the files that really hold them, each under one path."""
        files = [file for content in list(contents) for file in self._files.pop(content, ())]
        for content, same in by_content(self._survey.intact(files)).items():
            self._files[content] = once_each(same)

    def _advise(self, groups: Sequence[Sequence[File]]) -> list[DuplicateGroup]:
        advised = []
        work = partial(advise, findings=self._memory.findings, rule=self.rule)
        try:
            for group in thread_map(work, groups, most=MOST_AT_ONCE):
                advised.append(group)
                self._progress("Choosing spares", len(advised), len(groups))
        finally:
            news = dict(self.rule.objections.items() - self._saved_objections.items())
            tables.remember_objections(self._store, news)
            self._saved_objections |= news
        return advised

    def _check_new_images(self) -> None:
        new = np.flatnonzero([content not in self._memory.checked for content in self._contents])
        if not len(new):
            return
        rows = np.array([image.row for image in self._images])
        wanted = _each_pair_once(new.tolist(), partners(self._snapshot, rows, new))
        findings: dict[Pair, Finding] = {}
        checked: list[str] = []
        save_at = time.monotonic() + _SAVE_SECONDS
        for outcome in verify(self._store, self._snapshot, self._images, wanted, self._survey):
            findings |= self._findings(outcome)
            checked += [self._contents[outcome.image]] * outcome.complete
            if time.monotonic() > save_at:
                self._save(findings, checked)
                findings, checked, save_at = {}, [], time.monotonic() + _SAVE_SECONDS
        self._save(findings, checked)

    def _check_new_videos(self) -> None:
        if new := self._videos.keys() - self._memory.checked:
            likely = likely_pairs(self._snapshot, self._videos.values())
            unsettled = self._check_videos({pair for pair in likely if new.intersection(pair)})
            self._save({}, [*new.difference(*unsettled)])

    def _check_videos(self, pairs: set[Pair]) -> set[Pair]:
        """Settle these pairs, and return those that could not be."""
        for findings in self._matcher.verify(pairs - self._memory.findings.keys()):
            self._save(findings)
        return pairs - self._memory.findings.keys()

    def _check_pairs(self, pairs: set[Pair]) -> bool:
        """Settle these pairs either way, and tell whether that brought any news."""
        videos = {pair for pair in pairs if pair[0] in self._videos}
        wanted: dict[int, list[int]] = {}
        for first, second in sorted(pairs - videos):
            image, other = (bisect_left(self._contents, each) for each in (first, second))
            wanted.setdefault(image, []).append(other)
        findings: dict[Pair, Finding] = {}
        arrays = {image: np.array(others) for image, others in wanted.items()}
        for outcome in verify(self._store, self._snapshot, self._images, arrays, self._survey):
            for other in wanted[outcome.image] if outcome.complete else []:
                findings[self._pair(outcome.image, other)] = Finding(DIFFERENT, None)
            findings |= self._findings(outcome)
        self._save(findings)
        return self._check_videos(videos) != videos or bool(findings)

    def _pair(self, image: int, other: int) -> Pair:
        return pair_of(self._contents[image], self._contents[other])

    def _findings(self, outcome: Verified) -> dict[Pair, Finding]:
        return {self._pair(outcome.image, x): finding for x, finding in outcome.copies.items()}

    def _save(self, findings: Mapping[Pair, Finding], checked: Sequence[str] = ()) -> None:
        news = {pair: each for pair, each in findings.items() if pair not in self._memory.findings}
        tables.remember(self._store, news, checked)
        self._memory.findings.update(news)


def _each_pair_once(images: Sequence[int], lists: Ints) -> dict[int, Ints]:
    """Where two images list each other, the lower one verifies the pair."""
    size = max(images[-1], int(lists.max())) + 1
    owners = np.array(images)[:, None]
    pairs = np.unique((owners * size + lists)[(lists >= 0) & (lists != owners)])
    asking, others = np.divmod(pairs, size)
    kept = (asking < others) | ~np.isin(others * size + asking, pairs)
    starts = np.searchsorted(asking[kept], images[1:])
    return dict(zip(images, np.split(others[kept], starts), strict=True))
