"""`teach`, `forget`, `labels` and `recognize`, and the findings behind `search(has=...)`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from cbir_index.arguments import as_list
from cbir_index.arrays import Floats
from cbir_index.errors import BusyError, CbirError, ImageError, NotFoundError, StorageError
from cbir_index.media.source import ImageSource, PathLike, absolute
from cbir_index.progress import Progress
from cbir_index.recognition.schema import EXAMPLES, RECOGNITION_VERSION
from cbir_index.records import Box, Skipped
from cbir_index.store.snapshot import Snapshot
from cbir_index.store.store import Store

if TYPE_CHECKING:
    from cbir_index.recognition.examples import StoredExample
    from cbir_index.recognition.options import PaperOptions
    from cbir_index.recognition.recognizer import Recognizer
    from cbir_index.recognition.results import Label, Recognition, TeachReport
    from cbir_index.recognition.training import Method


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
        from cbir_index.recognition import examples, findings
        from cbir_index.recognition.options import KINDS, check_choice, known_label
        from cbir_index.recognition.results import TeachReport
        from cbir_index.store.erasing import erase_label

        if kind is not None:
            check_choice("kind", kind, KINDS)
        taught = [each for each in self.labels() if kind in (None, each.kind)]
        label = known_label(label, {each.label for each in taught})
        dropped = [each for each in taught if each.label == label]
        for each in dropped:
            examples.remove(self._store, each.kind, label)
            findings.remove(self._store, each.kind, label)
        if label not in {each.label for each in self.labels()}:
            erase_label(self._store, lambda text: _asks_for(text, label))
        self._store.scrub()
        removed = sum(each.examples for each in dropped)
        return TeachReport(removed=removed, notices=[] if defer else self.catch_up())

    def labels(self) -> list[Label]:
        from cbir_index.recognition import examples

        return examples.labels(self._store)

    def update_findings(self) -> list[str]:
        store = self._store
        if (taught := store.state.revisions().get(EXAMPLES)) is None:
            return []
        state = f"{RECOGNITION_VERSION} {taught} {store.manifest().generation}"
        if store.cache.rows("SELECT 1 FROM all_labelled WHERE state = ?", [state]):
            return []
        from cbir_index.recognition.labelling import label_pending

        if not (notices := label_pending(store, self._progress)):
            with suppress(StorageError), store.cache.writing() as transaction:
                transaction.execute("REPLACE INTO all_labelled VALUES (1, ?)", [state])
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
        from cbir_index.recognition import examples
        from cbir_index.recognition.results import TeachReport

        self._store.create()
        added = examples.add(self._store, new)
        notices = [] if defer else self.catch_up()
        return TeachReport(added, len(new) - added, skipped=skipped, notices=notices)

    def _recognizer(self, method: Method) -> Recognizer[Any]:
        from cbir_index.recognition.training import train

        fingerprints = method.fingerprints(self._store)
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
        from cbir_index.recognition import findings
        from cbir_index.recognition.options import parse_wanted

        conditions = [parse_wanted(each, {it.label for it in self.labels()}) for each in wanted]
        self.update_findings()
        return np.min([findings.showing(self._store, snapshot, *each) for each in conditions], 0)


def _asks_for(wanted: str, label: str) -> bool:
    from cbir_index.recognition.options import parse_wanted

    with suppress(CbirError):
        return parse_wanted(wanted, {label})[0] == label
    return False
