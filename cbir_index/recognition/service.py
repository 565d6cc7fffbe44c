"""`teach`, `forget`, `examples` and `recognize`, and the findings behind `search(has=...)`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from cbir_index.arguments import as_list
from cbir_index.arrays import Floats
from cbir_index.errors import ImageError, NotFoundError
from cbir_index.media.source import ImageSource, PathLike, absolute
from cbir_index.recognition.schema import EXAMPLES
from cbir_index.records import Box
from cbir_index.store.index.entries import content_key
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.store import Store

if TYPE_CHECKING:
    from cbir_index.recognition.method import Method
    from cbir_index.recognition.options import PaperOptions
    from cbir_index.recognition.recognizer import Recognizer
    from cbir_index.recognition.results import Label, Recognition, TaughtExample, TeachReport


class Teaching:
    """Every command makes one, so each method imports what only it needs."""

    _last_recognizer: tuple[tuple[Method, str], Recognizer] | None = None

    def __init__(self, store: Store) -> None:
        self._store = store

    def teach(
        self,
        kind: str,
        label: str,
        images: ImageSource | Sequence[ImageSource],
        *,
        box: Box | Sequence[Box] | None = None,
        mask: ImageSource | None = None,
        defer: bool = False,
    ) -> TeachReport:
        from cbir_index.recognition import teaching
        from cbir_index.recognition.lessons import read_images

        new = read_images(kind, label, as_list(images), box, mask, self._store.progress)
        return self._followed_up(teaching.add(self._store, new, []), defer)

    def teach_folder(self, kind: str, folder: PathLike, *, defer: bool = False) -> TeachReport:
        from cbir_index.recognition import teaching
        from cbir_index.recognition.lessons import read_folder

        found = read_folder(kind, absolute(folder), self._store.folder, self._store.progress)
        return self._followed_up(teaching.add(self._store, *found), defer)

    def forget(
        self,
        label: str | None,
        *,
        kind: str | None,
        example: int | str | Sequence[int | str] | None,
        defer: bool,
    ) -> TeachReport:
        from cbir_index.recognition import teaching
        from cbir_index.recognition.results import TeachReport

        removed = teaching.forget(self._store, label, kind, as_list(example))
        return self._followed_up(TeachReport(removed=removed), defer)

    def labels(self) -> list[Label]:
        from cbir_index.recognition.results import Label

        query = "SELECT kind, label, count(*) FROM example_rows GROUP BY 1, 2 ORDER BY 1, 2"
        return [Label(*row) for row in self._store.state.rows(query)]

    def examples(self, label: str | None, kind: str | None) -> list[TaughtExample]:
        from cbir_index.recognition import teaching

        return teaching.chosen(self._store, label, kind)

    def example_picture(self, example: int | str) -> bytes:
        from cbir_index.recognition import examples
        from cbir_index.recognition.options import check_example_id

        return examples.picture(self._store, check_example_id(example))

    def update_findings(self) -> list[str]:
        from cbir_index.recognition import upkeep

        notices = upkeep.update_features(self._store)
        upkeep.update_findings(self._store)
        return notices

    def catch_up(self, *, retry: bool = True) -> list[str]:
        """Label the images that have never been read for it, and return any notices."""
        if EXAMPLES not in self._store.state.revisions():
            return []
        from cbir_index.recognition import upkeep

        before = upkeep.findings_revision(self._store)
        notices = upkeep.update_features(self._store, retry=retry)
        if upkeep.findings_revision(self._store) != before:
            upkeep.update_findings(self._store)
            self._store.flush()
        return notices

    def recognize(
        self,
        images: ImageSource | Sequence[ImageSource],
        *,
        method: str | None = None,
        model: PathLike | None = None,
        grid: int | None = None,
        min_probability: float | None = None,
        overlay: PathLike | None = None,
        paper: PaperOptions | None = None,
        skip: Callable[[ImageError], None] | None = None,
    ) -> Recognition | list[Recognition]:
        from cbir_index.recognition.method import choose_method
        from cbir_index.recognition.options import check_grid, check_probability
        from cbir_index.recognition.recognizing import recognize_image
        from cbir_index.recognition.threads import in_parallel

        work = partial(
            recognize_image,
            grid=check_grid(grid),
            min_probability=check_probability(min_probability),
            overlay_folder=None if overlay is None else absolute(overlay),
            recognizer=self._recognizer(
                choose_method(self._store.manifest(), method, model, paper)
            ),
        )
        sources = as_list(images)
        if len(sources) == 1 and sources[0] is images:
            return work(sources[0])

        def attempt(image: ImageSource) -> Recognition | None:
            try:
                return work(image)
            except ImageError as error:
                if skip is None:
                    raise
                skip(error)
                return None

        results = in_parallel(attempt, sources, "Recognizing", self._store.progress)
        return [each for each in results if each]

    def label_scores(self, snapshot: Snapshot, wanted: list[str]) -> Floats:
        """Each row's lowest percentage among these `LABEL[:PERCENT]`; NaN if it lacks one."""
        from cbir_index.recognition import findings, upkeep
        from cbir_index.recognition.options import parse_wanted

        store = self._store
        conditions = [parse_wanted(each, upkeep.known_labels(store)) for each in wanted]
        upkeep.update_features(store)
        unsaved = upkeep.update_findings(store)
        scores = np.min([findings.showing(store, snapshot, unsaved, *e) for e in conditions], 0)
        # Those that were rejected for several labels at once still have each of them.
        labels = {label for label, _ in conditions}
        marks = [each for each in upkeep.lessons_now(store)[1] if labels.issuperset(each.labels)]
        rejected = [content_key(each.content_hash) for each in marks if not each.present]
        scores[snapshot.find(rejected)[1]] = np.nan
        return scores

    def _followed_up(self, report: TeachReport, defer: bool) -> TeachReport:
        notices = [] if defer else self.catch_up(retry=False)
        return replace(report, notices=report.notices + notices)

    def _recognizer(self, method: Method) -> Recognizer:
        from cbir_index.recognition import upkeep
        from cbir_index.recognition.training import OutdatedError, train

        if not upkeep.known_labels(self._store):
            raise NotFoundError("nothing has been taught; start with `cbir teach`")
        taught, marks = upkeep.lessons_now(self._store)
        key, last = (method, upkeep.findings_state(self._store, taught)), self._last_recognizer
        if last is None or last[0] != key:
            try:
                last = self._last_recognizer = key, train(self._store, method, marks)
            except OutdatedError:
                return self._recognizer(method)
        return last[1]
