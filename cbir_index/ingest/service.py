"""`index`."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from threading import Event

from cbir_index.errors import NotFoundError, UsageError
from cbir_index.extractors.built_in import built_in_extractors
from cbir_index.extractors.learned import ModelChoice, choose_model
from cbir_index.extractors.words import choose_words
from cbir_index.extractors.writing.extractor import OCR, choose_ocr
from cbir_index.ingest import remembered
from cbir_index.ingest.fitting import derive_spaces
from cbir_index.ingest.plan import IndexJob
from cbir_index.ingest.run import IndexRun
from cbir_index.media.exclusions import Exclusions
from cbir_index.media.paths import is_deleted, is_under, lineage
from cbir_index.media.source import PathLike
from cbir_index.reports import IndexReport
from cbir_index.store.store import Store
from cbir_index.workers.worker_pool import WorkerPool

NO_MODEL = "none"


class _Stopped(Exception):
    """A watch was told to stop in the middle of a run."""


@dataclass
class Indexing:
    """One call of `index`: a single run, or the many of a watch."""

    store: Store
    roots: Sequence[str]  # none for all the remembered folders
    after_run: Callable[[IndexReport], list[str]]  # returns notices
    exclude: Sequence[str] = ()
    include: Sequence[str] = ()
    scheduler: str | None = None
    restores: bool = True  # whether naming a path that was removed brings it back
    also: Callable[[Mapping[str, ModelChoice]], Iterable[str]] = lambda models: ()  # on demand
    _choices: dict[str, ModelChoice | None] = field(default_factory=dict)  # by option
    _extract: Sequence[str] = ()
    _stop: Event | None = None

    def prepare(
        self,
        *,
        model: PathLike | None = None,
        words: str | None = None,
        ocr: bool | None = None,
        ocr_models: PathLike | None = None,
        extract: Sequence[str] = (),
    ) -> "Indexing":
        """Check the options and load the models, before the collection is created."""
        self._extract = extract
        known = [*built_in_extractors({}), *self.store.additions.extractors]
        if unknown := {*extract} - {each.name for each in known}:
            choices = ", ".join(each.name for each in known if each.on_demand)
            raise UsageError(f"there is no extractor {min(unknown)!r}; choose from {choices}")
        self.roots = remembered.as_they_are_now(self.roots)
        if not self.store.exists():
            if not self.roots:
                raise UsageError("there is no collection to update; name a folder to index")
            if missing := list(filter(is_deleted, self.roots)):
                raise NotFoundError(f"there is no folder {missing[0]}; check its spelling")
        Exclusions().excluding([*self.exclude, *self.include])
        progress = self.store.progress
        if model:
            self._choices["model"] = None if model == NO_MODEL else choose_model(model, progress)
        if words is not None:
            self._choices["words"] = None if words == NO_MODEL else choose_words(words, progress)
        if ocr is not None or ocr_models is not None:
            chosen = self.store.manifest().models.get(OCR) if self.store.exists() else None
            self._choices[OCR] = choose_ocr(ocr, ocr_models, chosen)
        self.store.create()
        return self

    def run(
        self, watch: bool | Event = False, on_report: Callable[[IndexReport], object] | None = None
    ) -> IndexReport:
        report = IndexReport(0, 0, 0, 0, 0, [], [])
        with suppress(_Stopped):
            for report in self._watched(watch) if watch else [self._run(None)[0]]:
                if on_report:
                    on_report(report)
        return report

    def _watched(self, watch: bool | Event) -> Iterator[IndexReport]:
        from cbir_index.ingest.watching import Watch

        self._stop = watch if isinstance(watch, Event) else Event()
        return Watch(self._run, self._places, self.store, self._stop).reports()

    def _folders(self) -> list[str]:
        return [*self.roots] or remembered.to_update(self.store.manifest().folders)

    def _places(self) -> list[str]:
        manifest = self.store.manifest()
        folders = manifest.reach([*self.roots] or manifest.folders)
        mounts = [each for each in manifest.mounts if _is_among(each, folders)]
        return [*dict.fromkeys([*folders, *mounts])]

    def _run(self, changes: Sequence[str] | None) -> tuple[IndexReport, list[str]]:
        with self.store.writer(derive_spaces) as writer, ExitStack() as stack:
            before, cluster = writer.snapshot.manifest, None
            paths = self._folders() if changes is None else self._real(changes)
            if not self.roots and changes is None:  # Single files of a restored state come back.
                singles = (x for x in writer.identities.awaited_paths() if not _is_among(x, paths))
                paths += [*filter(os.path.isfile, singles)]
            if self.scheduler:
                from cbir_index.workers.cluster import cluster_pool

                present = [*filter(os.path.exists, self._folders())]
                cluster = stack.enter_context(cluster_pool(self.scheduler, present))
            exclusions, notices = self._exclusions()
            models = {x: each for x, each in (before.models | self._choices).items() if each}
            writer.update(models=models)
            job = IndexJob(
                paths, exclusions, watching=bool(self._stop), reported=changes is not None
            )
            workers = WorkerPool(self.store.folder, self._progress, cluster)
            due = writer.snapshot.due([*self._extract, *self.also(models)])
            run = IndexRun(self.store, writer, workers, job, due)
            remembered.save_exclusions(self.store, exclusions)
            # They are said once. A watch must not undo what other commands do later.
            self.exclude, self.include, self.restores, self._choices = (), (), False, {}
            report = run.run()
        if writer.snapshot.manifest != before:
            self.store.flush()
        if not paths and changes is None:
            notices.append("the collection has no folders; name one to index")
        return replace(
            report, notices=[*report.notices, *notices, *self.after_run(report)]
        ), run.unfinished

    def _real(self, changes: Sequence[str]) -> list[str]:
        """The outermost of the paths, as a walk names them. The system reports through links."""
        real = {
            os.path.join(os.path.realpath(os.path.dirname(each)), os.path.basename(each))
            for each in changes
        }
        return sorted(each for each in real if real.isdisjoint([*lineage(each)][1:]))

    def _exclusions(self) -> tuple[Exclusions, list[str]]:
        exclusions, notices = remembered.load_exclusions(self.store), []
        for pattern in self.include:
            before, exclusions = exclusions, exclusions.including(pattern)
            if exclusions == before:
                listed = ", ".join(exclusions.patterns) or "none"
                notices.append(f"{pattern} was not excluded; the patterns are: {listed}")
        exclusions = exclusions.excluding(self.exclude)
        return exclusions.naming(self.roots) if self.restores else exclusions, notices

    def _progress(self, step: str, done: int, total: int) -> None:
        if self._stop and self._stop.is_set():
            raise _Stopped
        self.store.progress(step, done, total)


def _is_among(path: str, folders: Sequence[str]) -> bool:
    return any(is_under(path, each) for each in folders)
