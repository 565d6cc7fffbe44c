"""The one entry object. The command line and the web API only parse, call it and format."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self, overload

from cbir_index.analysis.service import Analysing
from cbir_index.browsing.service import Browsing
from cbir_index.copies import schema as copies_schema
from cbir_index.copies.service import Consent, Copies
from cbir_index.formulas.retrieval import MIN_SHAPE
from cbir_index.ingest.service import Indexing
from cbir_index.media.source import ImageSource, PathLike, absolute
from cbir_index.progress import Progress, no_progress
from cbir_index.recognition.service import Teaching
from cbir_index.records import (
    Box,
    CheckReport,
    IndexReport,
    Info,
    Judgment,
    Measurement,
    SearchResult,
)
from cbir_index.search.marking import Hits, Marking
from cbir_index.search.methods import available_methods, choose_method
from cbir_index.search.service import Searching
from cbir_index.store.store import Store

if TYPE_CHECKING:
    from cbir_index.analysis.report import Report
    from cbir_index.browsing.listing import Folder, IndexedImage, Page
    from cbir_index.browsing.recorded import Explanation, RecordedSearch
    from cbir_index.copies.records import Comparison, Listed
    from cbir_index.errors import ImageError
    from cbir_index.recognition.options import PaperOptions
    from cbir_index.recognition.results import Label, Recognition, TeachReport


class Collection:
    """A searchable set of pictures, kept in one folder. Threads and processes may share it."""

    def __init__(
        self,
        path: PathLike | None = None,
        *,
        progress: Progress = no_progress,
        source: str = "library",
    ) -> None:
        """Name a collection's folder: `path`, else `$CBIR_COLLECTION`, else `.cbir`.

        Nothing is created until `index` or `teach`. `progress` hears of long work, and `source` is
        logged with each search.
        """
        self.path = absolute(path or os.environ.get("CBIR_COLLECTION") or ".cbir")
        self._store = store = Store(self.path, [copies_schema.TABLES])
        self._progress = progress
        self._indexing = Indexing(store, progress)
        self._teaching = Teaching(store, progress)
        self._copies = Copies(store, progress, self.index)
        self._analysing = Analysing(store, progress)
        self._browsing = Browsing(store, progress)
        self._marking = Marking(store, progress)
        self._searching = Searching(
            store, source, self.index, self._teaching.label_scores, self._copies.search
        )

    def close(self) -> None:
        """Release the mapped files. All acknowledged work is already on disk."""
        self._browsing = Browsing(self._store, self._progress)
        self._store.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Collection({self.path!r})"

    # Keeping the index

    def index(
        self,
        *folders: PathLike | Sequence[PathLike],
        model: PathLike | None = None,
        exclude: str | Sequence[str] = (),
        scheduler: str | None = None,
    ) -> IndexReport:
        """Bring the collection up to date with these folders, creating it if need be.

        `model` is "fast", "best", an ONNX file or "none"; the collection remembers it. `exclude`
        takes globs, and `scheduler` the address of a Dask scheduler.
        """
        report = self._indexing.index(*folders, model=model, exclude=exclude, scheduler=scheduler)
        return replace(report, notices=report.notices + self._teaching.catch_up())

    def remove(self, *paths: PathLike | Sequence[PathLike]) -> int:
        """Drop files or folders from the index, and return how many images left.

        The files stay on disk, and their feedback is kept for when they are indexed again.
        """
        return self._indexing.remove(*paths)

    def info(self) -> Info:
        from cbir_index.ingest.inspecting import info

        snapshot = self._store.snapshot()
        return info(self._store, choose_method(snapshot, None), available_methods(snapshot))

    def check(self, *, repair: bool = False) -> CheckReport:
        """Read every file of the collection in full. `repair` rebuilds those that are damaged."""
        from cbir_index.ingest.repair import check

        return check(self._store, repair=repair, progress=self._progress)

    def flush(self) -> list[str]:
        """Bring `catalog.duckdb` up to the last click, for other SQL clients. Returns notices."""
        return self._store.fold_if_free()

    # Searching and marking

    def search(
        self,
        images: ImageSource | Sequence[ImageSource] | None = None,
        k: int = 20,
        **options: Any,
    ) -> SearchResult:
        """The k images most like one image or several."""
        return self._searching.search(images, k, **options)

    def search_many(
        self, queries: Iterable[ImageSource | Sequence[ImageSource]], k: int = 20, **options: Any
    ) -> list[SearchResult]:
        """One result for each query, in order. The options are those of `search`."""
        return [self.search(query, k, **options) for query in queries]

    def select(self, search_id: str | None, *hits: Hits, undo: bool = False) -> list[Judgment]:
        """Mark hits of a search, given by path or rank, as relevant. Doing it twice counts once."""
        return self._marking.select(search_id, *hits, undo=undo)

    def reject(self, search_id: str | None, *hits: Hits, undo: bool = False) -> list[Judgment]:
        """Mark hits of a search, given by path or rank, as not relevant."""
        return self._marking.reject(search_id, *hits, undo=undo)

    def marks(self, search_id: str) -> dict[int, bool]:
        """Whether each marked hit of a search is relevant, by image id."""
        return self._marking.marks(search_id)

    # Concepts and objects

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
        return self._teaching.teach(kind, label, images, box=box, mask=mask, defer=defer)

    def teach_folder(self, kind: str, folder: PathLike, *, defer: bool = False) -> TeachReport:
        """Teach each sub-folder's images under its name. NAME.mask.png masks NAME.*."""
        return self._teaching.teach_folder(kind, folder, defer=defer)

    def forget(self, label: str, *, kind: str | None = None, defer: bool = False) -> TeachReport:
        """Erase a label's examples and findings: of both kinds, unless `kind` names one."""
        return self._teaching.forget(label, kind=kind, defer=defer)

    def labels(self) -> list[Label]:
        """What has been taught."""
        return self._teaching.labels()

    def update_findings(self) -> list[str]:
        """Label the indexed images that wait for it, as after `defer`, and return any notices."""
        return self._teaching.update_findings()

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
        return self._teaching.recognize(
            images,
            method=method,
            model=model,
            grid=grid,
            min_probability=min_probability,
            overlay=overlay,
            paper=paper,
            skip=skip,
        )

    # Copies

    def duplicates(
        self,
        *,
        prefer: PathLike | Sequence[PathLike] | None = None,
        against: PathLike | None = None,
        dismissed: bool = False,
        move_to: PathLike | None = None,
        trash: bool = False,
        yes: Consent = False,
        restore: PathLike | None = None,
    ) -> Listed[Any]:
        """Groups of copies, those that would free the most first. Only a spare is not `best`.

        `against` lists the files of an outside folder instead, and `dismissed` the dismissals.
        `move_to` and `trash` list the moves that they plan, and make them only if `yes` is true, or
        is a function that agrees to that plan. `restore` undoes `move_to`.
        """
        return self._copies.duplicates(
            prefer=prefer,
            against=against,
            dismissed=dismissed,
            move_to=move_to,
            trash=trash,
            yes=yes,
            restore=restore,
        )

    def dismiss(self, first: PathLike, second: PathLike, *, undo: bool = False) -> None:
        """Keep two indexed files out of each other's group, also after they move."""
        self._copies.dismiss(first, second, undo=undo)

    @staticmethod
    def compare(first: ImageSource, second: ImageSource) -> Comparison:
        """Whether one image is a copy of the other, with every distance. Needs no collection."""
        from cbir_index.copies.comparison import compare_images

        return compare_images(first, second)

    # Analysis

    def sql(self, query: str, *, output: PathLike | None = None) -> list[dict[str, Any]]:
        """The rows of one read-only query, current up to the last click.

        With `output`, a .csv or .parquet file, the rows go there and none are returned.
        """
        return self._analysing.sql(query, output=output)

    def sql_table(self, query: str) -> tuple[list[str], list[tuple[Any, ...]]]:
        """As `sql`, but as column names and tuples."""
        return self._analysing.sql_table(query)

    def report(self, *, replay: int = 150) -> Report:
        """Tables on searches and clicks. It replays up to `replay` searches with a selection."""
        return self._analysing.report(replay=replay)

    def evaluate(
        self,
        method: str | Sequence[str] | None = None,
        k: int | Sequence[int] | None = None,
        *,
        qrels: PathLike | None = None,
        queries: int | None = None,
        feedback: bool = False,
        shape: str = "matched",
        min_shape: float = MIN_SHAPE,
        exhaustive: bool = False,
    ) -> list[Measurement]:
        """Precision and recall at each k (20 and 100 by default), and mAP@100, for each method.

        Relevance comes from folder names, or from a `qrels` CSV file. `queries` takes a sample of
        that size. Nothing is recorded.
        """
        return self._analysing.evaluate(
            method,
            k,
            qrels=qrels,
            queries=queries,
            feedback=feedback,
            shape=shape,
            min_shape=min_shape,
            exhaustive=exhaustive,
        )

    # Browsing

    def folders(self) -> list[Folder]:
        """The folders that hold indexed images, each followed by its sub-folders."""
        return self._browsing.folders()

    def folder(self, folder_id: str) -> Folder:
        return self._browsing.folder(folder_id)

    def browse(
        self, folder_id: str | None = None, *, offset: int = 0, limit: int = 100, every: int = 1
    ) -> Page:
        """Some of the images in one of `folders()`, or in all, by folder and then by name.

        `every=10` takes each tenth, for an overview.
        """
        return self._browsing.browse(folder_id, offset=offset, limit=limit, every=every)

    def image(self, image_id: int) -> IndexedImage:
        return self._browsing.image(image_id)

    def images_at(self, paths: Sequence[str]) -> dict[str, IndexedImage]:
        """The indexed images among these paths, which are spelled as in results."""
        return self._browsing.images_at(paths)

    def thumbnail(self, image: int | ImageSource, *, side: int = 320) -> bytes:
        """An image, or the one with this id, as an upright sRGB JPEG of at most `side` pixels."""
        return self._browsing.thumbnail(image, side=side)

    def recorded_search(self, search_id: str) -> RecordedSearch:
        """An earlier search's hits that are still indexed, and its marks. Nothing is recorded."""
        return self._browsing.recorded_search(search_id)

    def explain(self, search_id: str, rank: int) -> Explanation:
        """The edge maps and color histograms of a search's query and one hit, with Eqs. 6 to 8."""
        return self._browsing.explain(search_id, rank)
