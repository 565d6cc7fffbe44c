"""`teach`, `forget`, `labels` and `recognize`, and the findings behind `search(has=...)`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from cbir_index.api.base import CollectionBase, as_list
from cbir_index.arrays import Floats
from cbir_index.errors import BusyError, ImageError, NotFoundError
from cbir_index.images.source import ImageSource, PathLike, absolute
from cbir_index.records import Box, Skipped
from cbir_index.store import findings_mark
from cbir_index.store.snapshot import Snapshot

if TYPE_CHECKING:
    from cbir_index.indexing.training import Method
    from cbir_index.recognition.options import PaperOptions
    from cbir_index.recognition.recognizer import Recognizer
    from cbir_index.recognition.results import Label, Recognition, TeachReport
    from cbir_index.store.examples import StoredExample


class Teaching(CollectionBase):
    _last_recognizer: tuple[dict[str, str], Recognizer[Any]] | None = None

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
        """Add examples of a "concept" or an "object", creating the collection if need be.

        `box` or `mask` marks the part that shows it. Either all images are taught or none is.
        `defer` leaves the labelling of indexed images to a later call.
        """
        from cbir_index.indexing.lessons import read_images

        sources = as_list(images)
        return self._add(read_images(kind, label, sources, box, mask, self._progress), [], defer)

    def teach_folder(self, kind: str, folder: PathLike, *, defer: bool = False) -> TeachReport:
        """Teach each sub-folder's images under its name. NAME.mask.png masks NAME.*."""
        from cbir_index.indexing.lessons import read_folder

        return self._add(*read_folder(kind, absolute(folder), self.path, self._progress), defer)

    def forget(self, label: str, *, kind: str | None = None, defer: bool = False) -> TeachReport:
        """Drop a label's examples and findings: of both kinds, unless `kind` names one."""
        from cbir_index.recognition.options import KINDS, check_choice, known_label
        from cbir_index.recognition.results import TeachReport
        from cbir_index.store import examples, findings

        if kind is not None:
            check_choice("kind", kind, KINDS)
        with self._store.writing() as connection:
            taught = [each for each in examples.labels(connection) if kind in (None, each.kind)]
            label = known_label(label, {each.label for each in taught})
            dropped = [each for each in taught if each.label == label]
            findings_mark.clear(self.path)
            for each in dropped:
                examples.remove(connection, each.kind, label)
                findings.remove(connection, each.kind, label)
        removed = sum(each.examples for each in dropped)
        return TeachReport(removed=removed, notices=[] if defer else self._update_findings())

    def labels(self) -> list[Label]:
        """What has been taught."""
        from cbir_index.store import examples

        with self._store.reading(journal=False) as connection:
            return examples.labels(connection)

    def update_findings(self) -> list[str]:
        """Label the indexed images that wait for it, as after `defer`, and return any notices."""
        if findings_mark.is_current(self.path, self._store.manifest()):
            return []
        from cbir_index.indexing.labelling import label_pending

        return label_pending(self._store, self._progress)

    @overload
    def recognize(self, images: ImageSource, **options: Any) -> Recognition: ...

    @overload
    def recognize(self, images: Sequence[ImageSource], **options: Any) -> list[Recognition]: ...

    def recognize(  # type: ignore[misc]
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
        """The concepts and objects in an image, or in each of a list of images.

        `method` is "paper", "classic" or "learned"; `model` lets "learned" use another model than
        the collection's. `grid` is the cells a side (6), and `min_probability` the percentage from
        which an object is reported (50). `overlay` names a folder for pictures of the findings.
        An unreadable image in a list raises its error, or is left out after `skip` has heard it.
        """
        from cbir_index.indexing.recognizing import recognize_image
        from cbir_index.indexing.training import choose_method, in_parallel
        from cbir_index.recognition.options import check_grid, check_probability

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

    def close(self) -> None:
        self._last_recognizer = None
        super().close()

    def _add(self, new: list[StoredExample], skipped: list[Skipped], defer: bool) -> TeachReport:
        from cbir_index.recognition.results import TeachReport
        from cbir_index.store import examples

        self._store.create()
        with self._store.writing() as connection:
            findings_mark.clear(self.path)
            added = examples.add(connection, new)
        notices = [] if defer else self._update_findings()
        return TeachReport(added, len(new) - added, skipped=skipped, notices=notices)

    def _recognizer(self, method: Method) -> Recognizer[Any]:
        from cbir_index.indexing.training import train

        with self._store.reading(journal=False) as connection:
            fingerprints = method.fingerprints(connection)
        if not fingerprints:
            raise NotFoundError("nothing has been taught; start with `cbir teach`")
        last = self._last_recognizer
        if last is None or last[0] != fingerprints:
            fingerprints, states = train(self._store, method, self._progress)
            last = self._last_recognizer = fingerprints, method.recognizer(states)
        return last[1]

    def _update_findings(self) -> list[str]:
        """As `update_findings`, after a change that stands whether or not labelling can follow."""
        try:
            return self.update_findings() if self._store.manifest().segments else []
        except BusyError as error:
            return [f"labels will catch up later, since {error}"]

    def _label_scores(self, snapshot: Snapshot, wanted: list[str]) -> Floats:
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
