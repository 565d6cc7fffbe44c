"""`vectors`, `attach`, `audit` and `clusters`. Each loads its code only when it is called."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from cbir_index.annotations.attached import Attached
from cbir_index.arguments import as_list
from cbir_index.errors import UsageError
from cbir_index.export import HTML_SUFFIXES, check_output
from cbir_index.media.source import PathLike, absolute
from cbir_index.records import Results
from cbir_index.store.store import Store

if TYPE_CHECKING:
    from cbir_index.annotations.records import AttachReport
    from cbir_index.datasets.records import Flag, Member, VectorFile, Vectors

Folders = PathLike | Sequence[PathLike] | None


class DataSets:
    def __init__(self, store: Store) -> None:
        self._store, self.attached = store, Attached(store)

    def vectors(
        self, space: str | None, output: PathLike | None, under: Folders
    ) -> "Vectors | VectorFile":
        from cbir_index.datasets.vectors import read_vectors, select, write_vectors

        snapshot = self._store.snapshot()
        selection = select(snapshot, space, as_list(under))
        if output is None:
            return read_vectors(snapshot, selection)
        return write_vectors(snapshot, selection, output, self._store.progress)

    def attach(
        self, file: PathLike | None, key: str | None, drop: str | Sequence[str] | None
    ) -> "AttachReport":
        from cbir_index.annotations.attaching import attach_file
        from cbir_index.annotations.records import AttachReport

        if (file is None and key) or (file is not None and drop):
            raise UsageError("--key goes with a file, and --drop without one")
        if file is not None:
            return attach_file(self._store, absolute(file), key)
        if drop:
            self.attached.drop(as_list(drop))
        return AttachReport(columns=self.attached.types())

    def audit(self, by: str | None, under: Folders, html: PathLike | None) -> "Results[Flag]":
        from cbir_index.datasets.audit import audit
        from cbir_index.datasets.galleries import flag_sections
        from cbir_index.pages.gallery import write_gallery

        page = html and check_output(html, *HTML_SUFFIXES)
        flags = audit(self._store, by, as_list(under))
        if page:
            write_gallery(page, "Audit", flag_sections(flags), flags.notices)
        return flags

    def clusters(
        self, count: int | None, under: Folders, html: PathLike | None
    ) -> "Results[Member]":
        from cbir_index.datasets.clusters import find_clusters
        from cbir_index.datasets.galleries import cluster_sections
        from cbir_index.datasets.vectors import select
        from cbir_index.pages.gallery import write_gallery

        page, snapshot = html and check_output(html, *HTML_SUFFIXES), self._store.snapshot()
        selection = select(snapshot, None, as_list(under))
        members = find_clusters(snapshot, selection, count, self._store.progress)
        if page:
            write_gallery(page, "Clusters", cluster_sections(members), members.notices)
        return members
