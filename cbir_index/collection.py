"""The one entry object. The command line and the web API only parse, call it and format."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, BinaryIO, Literal, Self, Unpack, overload

from cbir_index.annotations import album_schema
from cbir_index.annotations import schema as annotations_schema
from cbir_index.annotations.album_text import ALBUM_TEXT
from cbir_index.annotations.albums import Albums, Picked
from cbir_index.annotations.attached import Attached
from cbir_index.annotations.attached_text import ATTACHED_TEXT
from cbir_index.arguments import Folders, as_list, existing_folder
from cbir_index.browsing.service import Browsing
from cbir_index.copies import schema as copies_schema
from cbir_index.copies.service import Copies
from cbir_index.errors import UsageError
from cbir_index.evaluation.options import EvaluationOptions
from cbir_index.media.source import ImageSource, PathLike, absolute
from cbir_index.progress import Progress, no_progress
from cbir_index.recognition import schema as recognition_schema
from cbir_index.records import Box, Judgment, Results
from cbir_index.search.feedback import marking
from cbir_index.search.feedback.marking import Hits, Mark, OneHit, Ranks
from cbir_index.search.methods import Methods
from cbir_index.search.request import Options, QuerySource, parse_request
from cbir_index.search.results import SearchResult
from cbir_index.search.service import Searching
from cbir_index.search.text import built_in
from cbir_index.search.text.index import TextIndex, text_tables
from cbir_index.store.index.snapshot import Additions
from cbir_index.store.layout import nearest_collection
from cbir_index.store.store import Store
from cbir_index.writing import schema as writing_schema
from cbir_index.writing.lines import WrittenLine, writing_in
from cbir_index.writing.text_source import WRITTEN_TEXT

if TYPE_CHECKING:
    from collections.abc import Iterator
    from contextlib import AbstractContextManager
    from threading import Event

    from cbir_index.annotations.records import Album, AlbumChange, AttachReport
    from cbir_index.arrays import Floats
    from cbir_index.browsing.backlog import Backlog
    from cbir_index.browsing.listing import Content, Folder, IndexedImage, Month, Page
    from cbir_index.browsing.recorded import Explanation, RecordedSearch
    from cbir_index.copies.records import (
        Checked,
        Comparison,
        Consent,
        DismissedPair,
        DuplicateGroup,
        Move,
        OutsideFile,
    )
    from cbir_index.datasets.records import Flag, Member, Vectors
    from cbir_index.exporting.originals import Originals
    from cbir_index.exporting.records import ExportedFile
    from cbir_index.extractors.extractor import Extractor
    from cbir_index.recognition.examples.storage import StoredExample
    from cbir_index.recognition.options import RecognitionOptions
    from cbir_index.recognition.results import Label, Recognition, TaughtExample, TeachReport
    from cbir_index.recognition.service import Teaching
    from cbir_index.reporting.report import Report
    from cbir_index.reports import CheckReport, IndexReport, Info, Measurements
    from cbir_index.search.stage import Method
    from cbir_index.spaces.space import Space
    from cbir_index.store.catalog.user_sql import Parameters
    from cbir_index.store.index.snapshot import Snapshot

_TEXTS = (*built_in.SOURCES, ATTACHED_TEXT, ALBUM_TEXT, WRITTEN_TEXT)  # what the search box finds
_TABLES = (
    text_tables(_TEXTS),
    *recognition_schema.TABLES,
    copies_schema.TABLES,
    *annotations_schema.TABLES,
    writing_schema.TABLES,
    *album_schema.TABLES,
)


class Collection:
    """A searchable set of pictures, kept in one folder. Threads and processes may share it."""

    def __init__(
        self,
        path: PathLike | None = None,
        *,
        progress: Progress = no_progress,
        source: str = "library",
        extractors: Sequence[Extractor] = (),
        spaces: Sequence[Space] = (),
        methods: Sequence[Method] = (),
    ) -> None:
        """Name a collection's folder: `path`, else `$CBIR_COLLECTION`, else the nearest `.cbir`.

        Nothing is created until `index` or `teach`. `progress` hears of long work, and `source` is
        logged with each search. `extractors`, `spaces` and `methods` add to the built-in ones.
        """
        self.path = absolute(path or os.environ.get("CBIR_COLLECTION") or nearest_collection())
        self._options: dict[str, Any] = {"source": source, "extractors": extractors}
        self._options |= {"spaces": spaces, "methods": methods}
        self._store = store = Store(self.path, _TABLES, Additions(extractors, spaces), progress)
        self._progress = progress
        self._copies = Copies(store)
        self._browsing = Browsing(store)
        self._attached = Attached(store)
        self._albums = Albums(store)
        self._searching = Searching(
            store,
            Methods(methods),
            source,
            partial(_label_scores, store),
            self._copies.search,
            self._attached.of_images,
            self._index_to_search,
            self._albums.image_ids,
            TextIndex(store, _TEXTS),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """It is pickled as its folder and options, without `progress`."""
        return partial(type(self), **self._options), (self.path,)

    def close(self) -> None:
        """Release the open files. All acknowledged work is already on disk."""
        self._browsing = Browsing(self._store)
        self._store.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Collection({self.path!r})"

    # Keeping the index

    def create(self) -> None:
        """Make an empty collection, unless there is one."""
        self._store.create()

    def index(
        self,
        *folders: PathLike | Sequence[PathLike],
        model: PathLike | None = None,
        words: str | None = None,
        ocr: bool | None = None,
        ocr_models: PathLike | None = None,
        exclude: str | Sequence[str] = (),
        include: str | Sequence[str] = (),
        extract: str | Sequence[str] = (),
        scheduler: str | None = None,
        watch: bool | Event = False,
        on_report: Callable[[IndexReport], object] | None = None,
    ) -> IndexReport:
        """Bring the collection up to date with these folders, or with all that it remembers.

        It is created if need be. `model` is "fast", "best", an ONNX file or "none", and `words`
        is "fast", "best" or "none". Both are remembered. So are the globs in `exclude`, until
        `include` takes them back. `extract` names on-demand extractors to run now, and not when a
        command asks for them. `scheduler` is the address of a Dask scheduler.

        `ocr` turns the reading of writing on or off. `ocr_models` turns it on with the models in
        a folder, or with the "default" ones. Both are remembered too.

        `watch` goes on to apply each change: for good, or until that event is set. `on_report`
        hears of the first run and of each change, and the last report is returned.
        """
        from cbir_index.ingest.service import Indexing
        from cbir_index.recognition import upkeep

        roots = [absolute(folder) for each in folders for folder in as_list(each)]
        indexing = Indexing(
            self._store,
            roots,
            self._after_indexing,
            as_list(exclude),
            as_list(include),
            scheduler,
            also=partial(upkeep.due_extractors, self._store),
        )
        return indexing.prepare(
            model=model, words=words, ocr=ocr, ocr_models=ocr_models, extract=as_list(extract)
        ).run(watch, on_report)

    def _index_to_search(self, folder: PathLike) -> list[str]:
        """As `index`, but what was removed stays out."""
        from cbir_index.ingest.service import Indexing
        from cbir_index.recognition import upkeep

        also = partial(upkeep.due_extractors, self._store)
        indexing = Indexing(
            self._store, [absolute(folder)], self._after_indexing, restores=False, also=also
        )
        return indexing.prepare().run().messages()

    def _after_indexing(self, report: IndexReport) -> list[str]:
        from cbir_index.recognition import upkeep

        if report.removed or report.updated:
            self._browsing.drop_stale_thumbnails()
        upkeep.drop_former_features(self._store)
        self._store.refresh()
        return []

    def remove(self, *paths: PathLike | Sequence[PathLike], purge: bool = False) -> int:
        """Drop files or folders from the index, and return how many images left.

        They stay on disk, and out until `index` names them. Their feedback is kept for then, unless
        `purge` erases their paths, descriptions and log rows from the collection's files.
        """
        from cbir_index.ingest.removing import remove

        count = remove(self._store, [path for each in paths for path in as_list(each)], purge=purge)
        self._browsing.drop_stale_thumbnails()
        return count

    def info(self) -> Info:
        from cbir_index.ingest.inspecting import info

        snapshot, methods = self._store.snapshot(), self._searching.methods
        default = methods.choose(snapshot, None).name
        return info(self._store, snapshot, default, methods.by_example(snapshot))

    def check(self, *, repair: bool = False) -> CheckReport:
        """Read every file of the collection in full. `repair` rebuilds those that are damaged."""
        from cbir_index.ingest.repair import check

        return check(self._store, repair=repair)

    def upgrade(self, folder: PathLike | None = None) -> None:
        """Bring an older format up to date, as first use does; or only a copy, in `folder`."""
        if folder is None:
            self._store.manifest()
            return
        from cbir_index.store.migrations import upgrade_copy

        copy = Store(absolute(folder), _TABLES, progress=self._progress)
        upgrade_copy(self._store, copy)
        copy.manifest()  # Its first use lists the ids in its state.
        copy.release()

    def flush(self) -> list[str]:
        """Bring `catalog.duckdb` up to the last click, for other SQL clients. Returns notices."""
        return self._store.flush()

    def revisions(self) -> dict[str, int]:
        """By topic, such as "images" or "marks", a number that rises with every change."""
        return self._store.revisions()

    # Searching and marking

    def search(
        self,
        images: QuerySource | Sequence[QuerySource] | None = None,
        k: int = 20,
        **options: Unpack[Options],
    ) -> SearchResult:
        """The k images most like one image or several, a `box` in one, or a `vector`.

        In a collection with words, `text`, `not_text` and `sketch` are queries too, alone or with
        images. `only_likely` leaves out the hits that probably do not show what `text` says.

        `in_folder` indexes what is new in a folder, and searches it alone. `under`, `where`, `has`,
        `after`, `before` and `near` narrow the search, and also work without a query. `refine`
        repeats an earlier search with what was marked on it. `feedback=False` ranks as if nothing
        had been clicked, and `record=False` leaves no trace. `Options` lists all keywords.
        """
        return self._searching.search(parse_request(images=images, k=k, **options))

    def search_many(
        self, queries: Iterable[Any] = (), k: int = 20, **options: Unpack[Options]
    ) -> Results[SearchResult]:
        """One result for each query, in order, on all cores. The options are those of `search`.

        A query is an image, a list of images or a vector, and a folder gives one for each image
        under it. Without any, each phrase of `text` is one. A query that cannot be read gets an
        `error`, and the others go on.
        """
        from cbir_index.search.batch import search_each

        several = isinstance(queries, Iterable) and not isinstance(queries, str | bytes)
        request = parse_request(images=list(queries) if several else [queries], k=k, **options)
        return search_each(self._searching, request, partial(getattr, self, "_searching"))

    def select(self, search_id: str | None, *hits: Hits, undo: bool = False) -> list[Judgment]:
        """Mark hits of a search, given by path or rank, as relevant. Doing it twice counts once."""
        return marking.mark(self._store, search_id, hits, relevant=True, undo=undo)

    def reject(self, search_id: str | None, *hits: Hits, undo: bool = False) -> list[Judgment]:
        """Mark hits of a search, given by path or rank, as not relevant."""
        return marking.mark(self._store, search_id, hits, relevant=False, undo=undo)

    def opened(self, search_id: str | None, hit: OneHit) -> None:
        """Log that a hit was looked at. That is no mark."""
        marking.note_opening(self._store, search_id, hit)

    def marks(self, search_id: str) -> dict[int, bool]:
        """Whether each marked hit of a search is relevant, by image id."""
        return self._store.log.marks(self._store.log.search(search_id).search_id)

    def marks_on_query(self, search_id: str) -> list[Mark]:
        """The marks that stand on this search's query, from whichever search of it."""
        return marking.marks_on_query(self._store, search_id)

    def unmark(self, search_id: str, image_id: int) -> None:
        """Take back an image's marks in every search of this search's query."""
        marking.unmark(self._store, search_id, image_id)

    # Albums and export

    def album_add(
        self,
        name: str,
        *images: Picked | Iterable[Picked],
        search: str | None = None,
        ranks: Ranks | None = None,
    ) -> AlbumChange:
        """Put files, folders, hits or image ids into an album, which is made if need be.

        `search` adds the hits of a recorded search: all, or those at `ranks`, such as "1-5,9".
        """
        return self._albums.add(name, _flattened(images), search, ranks)

    def album_remove(self, name: str, *images: Picked | Iterable[Picked]) -> AlbumChange:
        """Take files, folders, hits or image ids out of an album."""
        return self._albums.remove(name, _flattened(images))

    def album_empty(self, name: str) -> AlbumChange:
        """Take all images out of an album."""
        return self._albums.empty(name)

    def album_list(self) -> list[Album]:
        """The albums, by name."""
        return self._albums.summaries()

    def album_rename(self, old: str, new: str) -> None:
        self._albums.rename(old, new)

    def album_delete(self, name: str) -> None:
        """Delete an album. Its images stay in the collection."""
        self._albums.delete(name)

    def album(self, name: str, *, offset: int = 0, limit: int | None = None) -> Page:
        """An album's images, or some of them, in the order in which they were added."""
        return self._browsing.listing().page_of(self._albums.image_ids(name), offset, limit)

    def export(
        self,
        folder: PathLike,
        *,
        album: str | None = None,
        search: str | None = None,
        ranks: Ranks | None = None,
        link: bool = False,
        xmp: bool = False,
    ) -> Results[ExportedFile]:
        """Copy or `link` the originals of an album or a search, with sidecars and companions.

        Nothing is overwritten, and a second call goes on where the first ended. `xmp` writes the
        names of each image's albums as keywords into sidecars in that folder.
        """
        from cbir_index.exporting.export import export

        return export(self._store, absolute(folder), album, search, ranks, link=link, xmp=xmp)

    def open_original(self, image_id: int) -> BinaryIO:
        """An indexed file, open for reading. It is refused if it has changed since."""
        return self._originals.open(self.image(image_id))

    def zip_originals(self, image_ids: Sequence[int]) -> Iterator[bytes]:
        """A ZIP of indexed files, in pieces. Its `missing.txt` lists those that were refused."""
        from cbir_index.exporting.archive import zip_chunks

        images = self._browsing.listing().page_of(image_ids, 0, None).images
        return zip_chunks(images, self._originals.open)

    def video_part(self, image_id: int, part: int) -> bytes:
        """Three seconds of an indexed video as WebM, from `3 * part` seconds on."""
        return self._originals.video_part(self.image(image_id), part)

    @cached_property
    def _originals(self) -> Originals:
        from cbir_index.exporting.originals import Originals

        return Originals(self._store)

    # Concepts and objects

    @cached_property
    def _teaching(self) -> Teaching:
        from cbir_index.recognition.service import Teaching

        return Teaching(self._store)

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
        """Add examples of a "concept" or an "object", creating the collection if need be.

        `box` (one or a list) or `mask` marks what shows it. Either all is taught or nothing is.
        The first lesson reads the indexed files, unless `defer` leaves that to a later call.
        """
        return self._teaching.teach(kind, label, as_list(images), box, mask, defer)

    def teach_folder(self, kind: str, folder: PathLike, *, defer: bool = False) -> TeachReport:
        """Teach each sub-folder's images under its name. NAME.mask.png masks NAME.*."""
        return self._teaching.teach_folder(kind, absolute(folder), defer)

    def forget(
        self,
        label: str | None = None,
        *,
        kind: str | None = None,
        example: int | str | Sequence[int | str] | None = None,
        defer: bool = False,
    ) -> TeachReport:
        """Erase a label's examples and findings: of both kinds, unless `kind` names one.

        With `example`, one id from `examples()` or several, only those go.
        """
        return self._teaching.forget(label, kind, as_list(example), defer)

    def take_example(self, example: int | str) -> StoredExample:
        """Forget one example as with `defer=True`, and return it for `restore_example`."""
        return self._teaching.take(example)

    def restore_example(self, example: StoredExample) -> TeachReport:
        """Teach again what `take_example` returned, as with `defer=True`."""
        return self._teaching.restore(example)

    def labels(self) -> list[Label]:
        """What has been taught."""
        from cbir_index.recognition import upkeep

        return upkeep.labels(self._store)

    def examples(self, label: str | None = None, *, kind: str | None = None) -> list[TaughtExample]:
        """The taught examples, of all labels or of one."""
        return self._teaching.examples(label, kind)

    def example_picture(self, example: int | str) -> bytes:
        """The whole picture of the example with this id, as a PNG of at most 256 pixels."""
        return self._teaching.example_picture(example)

    def update_findings(self) -> list[str]:
        """Label the indexed images now, and not when a search asks. Returns any notices."""
        return self._teaching.update_findings()

    @overload
    def recognize(  # type: ignore[overload-overlap]  # A path is a sequence too.
        self, images: ImageSource, **options: Unpack[RecognitionOptions]
    ) -> Recognition: ...

    @overload
    def recognize(
        self, images: Sequence[ImageSource], **options: Unpack[RecognitionOptions]
    ) -> list[Recognition]: ...

    def recognize(
        self, images: ImageSource | Sequence[ImageSource], **options: Unpack[RecognitionOptions]
    ) -> Recognition | list[Recognition]:
        """The concepts and objects in an image, or in each of a list of images."""
        return self._teaching.recognize(images, options)

    # Copies

    @overload
    def duplicates(self, *, prefer: Folders = None) -> Checked[DuplicateGroup]: ...
    @overload
    def duplicates(self, *, against: PathLike) -> Checked[OutsideFile]: ...
    @overload
    def duplicates(self, *, dismissed: Literal[True]) -> Results[DismissedPair]: ...
    @overload
    def duplicates(
        self,
        *,
        prefer: Folders = None,
        move_to: PathLike | None = None,
        trash: bool = False,
        yes: Consent = False,
        restore: PathLike | None = None,
    ) -> Checked[Move]: ...
    def duplicates(
        self,
        *,
        prefer: Folders = None,
        against: PathLike | None = None,
        dismissed: bool = False,
        move_to: PathLike | None = None,
        trash: bool = False,
        yes: Consent = False,
        restore: PathLike | None = None,
    ) -> Results[Any]:
        """Groups of copies, those that would free the most first. Only a spare is not `best`.

        As in the command, each keyword but `prefer` and `yes` stands for one of the next methods.
        """
        from cbir_index.copies.duplicates import Duplicates

        given = {"against": against, "move_to": move_to, "restore": restore}
        verbs = [name for name, value in given.items() if value is not None]
        verbs += ["dismissed"] * bool(dismissed) + ["trash"] * bool(trash)
        verbs += ["prefer"] * bool(as_list(prefer) and move_to is None and not trash)
        if len(verbs) > 1:
            raise UsageError(f"`{verbs[0]}=` and `{verbs[1]}=` do not go together")
        if against is not None:
            return self.check_folder(against)
        if move_to is not None:
            return self.move_spares(move_to, prefer=prefer, yes=yes)
        if trash:
            return self.trash_spares(prefer=prefer, yes=yes)
        if restore is not None:
            return self.restore_spares(restore)
        if dismissed:
            return self.dismissed_pairs()
        return Duplicates(self._store, [*map(existing_folder, as_list(prefer))]).find()

    def check_folder(self, folder: PathLike) -> Checked[OutsideFile]:
        """For every file in a folder, whether the collection holds it. Nothing is indexed."""
        from cbir_index.copies.against import check_against

        return check_against(self._store, existing_folder(folder))

    def move_spares(
        self, folder: PathLike, *, prefer: Folders = None, yes: Consent = False
    ) -> Checked[Move]:
        """Plan to move the spares to a folder, and do so if `yes` is true or agrees to the plan."""
        return self._clear(absolute(folder), prefer, yes)

    def trash_spares(self, *, prefer: Folders = None, yes: Consent = False) -> Checked[Move]:
        """As `move_spares`, to the system's trash."""
        return self._clear(None, prefer, yes)

    def _clear(self, folder: str | None, prefer: Folders, yes: Consent) -> Checked[Move]:
        from cbir_index.copies.cleanup.actions import clear

        moves = clear(self._store, [*map(existing_folder, as_list(prefer))], folder, yes)
        if yes:
            self._browsing.drop_stale_thumbnails()
        return moves

    def restore_spares(self, folder: PathLike) -> Checked[Move]:
        """Put back what `move_spares` moved to a folder, and index it again."""
        from cbir_index.copies.cleanup.actions import restore

        return restore(self._store, existing_folder(folder), self.index)

    def dismissed_pairs(self) -> Results[DismissedPair]:
        """The dismissals whose two files are in the collection, oldest first."""
        return self._copies.dismissed_pairs()

    def dismiss(self, first: PathLike, second: PathLike, *, undo: bool = False) -> None:
        """Keep two indexed files out of each other's group, also after they move."""
        self._copies.dismiss(first, second, undo=undo)

    @staticmethod
    def compare(first: ImageSource, second: ImageSource) -> Comparison:
        """Whether one image is a copy of the other, with every distance. Needs no collection."""
        from cbir_index.copies.matching.comparison import compare_images

        return compare_images(first, second)

    # Analysis

    def sql(
        self, query: str, parameters: Parameters = None, *, output: PathLike | None = None
    ) -> list[dict[str, Any]]:
        """The rows of one read-only query, current up to the last click.

        `parameters` fill its `?` or `$name`. With `output`, a .csv or .parquet file, the rows go
        there and none are returned.
        """
        from cbir_index.reporting import sql

        if output is not None:
            sql.export_rows(self._store, query, parameters, output)
            return []
        columns, rows = sql.fetch_rows(self._store, query, parameters)
        return [dict(zip(columns, row, strict=True)) for row in rows]

    def sql_table(
        self, query: str, parameters: Parameters = None
    ) -> tuple[list[str], list[tuple[Any, ...]]]:
        """As `sql`, but as column names and tuples."""
        from cbir_index.reporting import sql

        return sql.fetch_rows(self._store, query, parameters)

    def sql_stream(
        self, query: str, parameters: Parameters = None
    ) -> AbstractContextManager[tuple[list[str], Iterator[tuple[Any, ...]]]]:
        """For a `with` block: column names, and rows that are computed as they are asked for."""
        from cbir_index.reporting import sql

        return sql.stream_rows(self._store, query, parameters)

    def report(self, *, replay: int = 150) -> Report:
        """Tables on searches and clicks. It replays up to `replay` searches with a selection."""
        from cbir_index.reporting.report import feedback_report

        return feedback_report(self._store, self._searching, replay)

    def evaluate(
        self,
        method: str | Sequence[str] | None = None,
        k: int | Sequence[int] | None = None,
        **options: Unpack[EvaluationOptions],
    ) -> Measurements:
        """Precision, recall and nDCG at each k (20 and 100 by default), mAP@100 and MRR@100.

        Relevance comes from folder names, or from a `qrels` file. `queries` takes a sample of that
        size. Later methods get a `p_value` against the first. `save_qrels` writes the judgments in
        TREC's format, and `trec` keeps the lines of a run in `.run`. Nothing is recorded.
        """
        from cbir_index.evaluation.evaluate import evaluate

        return evaluate(self._searching, as_list(method), as_list(k), options)

    # Data sets

    def vectors(
        self, space: str | None = None, *, output: PathLike | None = None, under: Folders = None
    ) -> Vectors:
        """Each image's vector in a space, by default that of `search`, with its id and path.

        The space "model" is the model's raw output. With `output`, a .parquet or .npz file, the
        rows are streamed there and none are returned.
        """
        from cbir_index.datasets.vectors import export_vectors

        return export_vectors(self._store, space, output, under)

    def attach(
        self,
        file: PathLike | None = None,
        key: str | None = None,
        *,
        drop: str | Sequence[str] | None = None,
    ) -> AttachReport:
        """Join the columns of a CSV or Parquet file to the images that its column `key` names.

        Without a file, it lists the attached columns, after taking off those in `drop`.
        """
        from cbir_index.annotations.attaching import attach

        report = attach(self._store, file, key, as_list(drop))
        self._store.refresh()
        return report

    def audit(
        self, *, by: str | None = None, under: Folders = None, html: PathLike | None = None
    ) -> Results[Flag]:
        """Probably mislabelled, stray, blurred and blank images, the surest of each kind first.

        Labels come `by` "folder" or by an attached column; "none" checks no labels. The default is
        an attached column called "label", or else the folders.
        """
        from cbir_index.datasets.audit import audit

        return audit(self._store, by, under, html)

    def clusters(
        self, n: int | None = None, *, under: Folders = None, html: PathLike | None = None
    ) -> Results[Member]:
        """Every image with its group, of `n`. A collection with words names the groups."""
        from cbir_index.datasets.clusters import find_clusters

        return find_clusters(self._store, n, under, html)

    # Browsing

    def folders(self) -> list[Folder]:
        """The folders that hold indexed images, each followed by its sub-folders."""
        return self._browsing.listing().folders()

    def folder(self, folder_id: str) -> Folder:
        return self._browsing.listing().folder(folder_id)

    def browse(
        self,
        folder_id: str | None = None,
        *,
        by: str = "name",
        offset: int = 0,
        limit: int = 100,
        every: int = 1,
        start_at: int | None = None,
    ) -> Page:
        """Some of the images in one of `folders()`, or in all: by folder and name, or by "date".

        `every=10` takes each tenth, for an overview. `start_at` is the id of an image, whose place
        becomes the offset if it is among them.
        """
        return self._browsing.listing().page(folder_id, by, offset, limit, every, start_at)

    def backlog(self) -> Backlog:
        """The files that indexing has skipped, and how many it has yet to read or describe."""
        from cbir_index.browsing.backlog import backlog

        return backlog(self._store.snapshot())

    def count_hits(self, search_id: str) -> int | None:
        """How many hits a search by filters alone has at any `k`. None for one with a query."""
        from cbir_index.browsing.counting import count_hits

        return count_hits(self._searching, search_id)

    def aspect_ratios(self, folder_id: str | None = None, *, by: str = "name") -> list[float]:
        """The width over the height of every image, to two places, in the order of `browse`."""
        return self._browsing.listing().aspect_ratios(folder_id, by)

    def contents(self, image_ids: Sequence[int]) -> dict[int, Content]:
        """The content hash and size of those of these images that are indexed."""
        return self._browsing.listing().contents(image_ids)

    def timeline(self, folder_id: str | None = None) -> list[Month]:
        """How many images each month has: the newest first, and the undated last."""
        return self._browsing.listing().months(folder_id)

    def cameras(self) -> list[str]:
        """The cameras that the images name, the most used first."""
        return self._browsing.listing().cameras

    def image(self, image_id: int) -> IndexedImage:
        return self._browsing.listing().image(image_id)

    def writing(self, image: int | PathLike) -> list[WrittenLine]:
        """The lines that `index(ocr=True)` read in the image with this id or path, in order."""
        return writing_in(self._store.snapshot(), image)

    def images_at(self, paths: Sequence[str]) -> dict[str, IndexedImage]:
        """The indexed images among these paths, which are spelled as in results."""
        return self._browsing.listing().images_at(paths)

    def thumbnail(
        self, image: int | ImageSource, *, side: int = 320, at: float | None = None
    ) -> bytes:
        """An image, or the one with this id, as an upright sRGB JPEG of at most `side` pixels.

        `at` is seconds into a video. Small ones asked for by id are kept in the collection.
        """
        return self._browsing.thumbnail(image, side=side, at=at)

    def recorded_search(self, search_id: str) -> RecordedSearch:
        """An earlier search's hits that are still indexed, and its marks. Nothing is recorded."""
        from cbir_index.browsing.recorded import read_search

        return read_search(self._store, search_id)

    def explain(self, search_id: str, rank: int) -> Explanation:
        """The edge maps and color histograms of a search's query and one hit, with Eqs. 6 to 8."""
        from cbir_index.browsing.recorded import explain

        return explain(self._store, search_id, rank)


def _flattened(arguments: Iterable[Any]) -> list[Any]:
    return [one for each in arguments for one in as_list(each)]


def _label_scores(store: Store, snapshot: Snapshot, wanted: list[str]) -> Floats:
    """Most searches ask for no label, and so load nothing of recognition."""
    from cbir_index.recognition import upkeep

    return upkeep.label_scores(store, snapshot, wanted)
