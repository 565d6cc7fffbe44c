"""`teach`, `forget`, `labels` and `recognize`, and the findings behind `search(has=...)`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from cbir_index.arguments import as_list
from cbir_index.arrays import Floats
from cbir_index.errors import BusyError, ImageError, NotFoundError
from cbir_index.media.source import ImageSource, PathLike, absolute
from cbir_index.progress import Progress
from cbir_index.records import Box, Skipped
from cbir_index.store import findings_mark
from cbir_index.store.snapshot import Snapshot
from cbir_index.store.store import Store

if TYPE_CHECKING:
    from cbir_index.recognition.options import PaperOptions
    from cbir_index.recognition.recognizer import Recognizer
    from cbir_index.recognition.results import Label, Recognition, TeachReport
    from cbir_index.recognition.training import Method
    from cbir_index.store.examples import StoredExample


class Teaching:
    _last_recognizer: tuple[dict[str, str], Recognizer[Any]] | None = None

    def __init__(self, store: Store, progress: Progress) -> None:
        self._store, self._progress = store, progress

    def teach(
        self,
        kind: str,
        label: str,
        images: ImageSource | Sequence[ImageSource],
        *,
        box: Box | None = None,
        mask: ImageSource | None = None,
        defer: bool = False,
    ) -> TeachReport:
        from cbir_index.recognition.lessons import read_images

        sources = as_list(images)
        return self._add(read_images(kind, label, sources, box, mask, self._progress), [], defer)

    def teach_folder(self, kind: str, folder: PathLike, *, defer: bool = False) -> TeachReport:
        from cbir_index.recognition.lessons import read_folder

        return self._add(
            *read_folder(kind, absolute(folder), self._store.folder, self._progress), defer
        )

    def forget(self, label: str, *, kind: str | None = None, defer: bool = False) -> TeachReport:
        from cbir_index.recognition.options import KINDS, check_choice, known_label
        from cbir_index.recognition.results import TeachReport
        from cbir_index.store import examples, findings

        if kind is not None:
            check_choice("kind", kind, KINDS)
        with self._store.writing() as connection:
            taught = [each for each in examples.labels(connection) if kind in (None, each.kind)]
            label = known_label(label, {each.label for each in taught})
            dropped = [each for each in taught if each.label == label]
            findings_mark.clear(self._store.folder)
            for each in dropped:
                examples.remove(connection, each.kind, label)
                findings.remove(connection, each.kind, label)
        removed = sum(each.examples for each in dropped)
        return TeachReport(removed=removed, notices=[] if defer else self.catch_up())

    def labels(self) -> list[Label]:
        from cbir_index.store import examples

        with self._store.reading(journal=False) as connection:
            return examples.labels(connection)

    def update_findings(self) -> list[str]:
        if findings_mark.is_current(self._store.folder, self._store.manifest()):
            return []
        from cbir_index.recognition.labelling import label_pending

        return label_pending(self._store, self._progress)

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
        from cbir_index.recognition.options import check_grid, check_probability
        from cbir_index.recognition.recognizing import recognize_image
        from cbir_index.recognition.training import choose_method, in_parallel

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

        return [
            each for each in in_parallel(attempt, sources, "Recognizing", self._progress) if each
        ]

    def _add(self, new: list[StoredExample], skipped: list[Skipped], defer: bool) -> TeachReport:
        from cbir_index.recognition.results import TeachReport
        from cbir_index.store import examples

        self._store.create()
        with self._store.writing() as connection:
            findings_mark.clear(self._store.folder)
            added = examples.add(connection, new)
        notices = [] if defer else self.catch_up()
        return TeachReport(added, len(new) - added, skipped=skipped, notices=notices)

    def _recognizer(self, method: Method) -> Recognizer[Any]:
        from cbir_index.recognition.training import train

        with self._store.reading(journal=False) as connection:
            fingerprints = method.fingerprints(connection)
        if not fingerprints:
            raise NotFoundError("nothing has been taught; start with `cbir teach`")
        last = self._last_recognizer
        if last is None or last[0] != fingerprints:
            fingerprints, states = train(self._store, method, self._progress)
            last = self._last_recognizer = fingerprints, method.recognizer(states)
        return last[1]

    def catch_up(self) -> list[str]:
        """As `update_findings`, after a change that stands whether or not labelling can follow."""
        try:
            return self.update_findings() if self._store.manifest().segments else []
        except BusyError as error:
            return [f"labels will catch up later, since {error}"]

    def label_scores(self, snapshot: Snapshot, wanted: list[str]) -> Floats:
        """Each row's lowest percentage among these `LABEL[:PERCENT]`; NaN if it lacks one."""
        from cbir_index.recognition.options import parse_wanted
        from cbir_index.store import examples, findings

        with self._store.reading(journal=False) as connection:
            known = {each.label for each in examples.labels(connection)}
        conditions = [parse_wanted(each, known) for each in wanted]
        self.update_findings()
        row_ids, scores = snapshot.field("image_id"), np.full(snapshot.rows, np.inf)
        with self._store.reading(journal=False) as connection:
            for label, least in conditions:
                ids, percents = findings.showing(connection, label, least)
                shown = np.isin(row_ids, ids)
                own = percents[np.searchsorted(ids, row_ids[shown])]
                scores[shown] = np.minimum(scores[shown], own)
                scores[~shown] = np.nan
        return scores
