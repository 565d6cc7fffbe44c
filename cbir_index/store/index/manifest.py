"""The manifest names the files that make up the index. Swapping it is the commit."""

import json
import os
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cbir_index.errors import DamageError, StorageError
from cbir_index.extractors.learned import ModelChoice
from cbir_index.media.paths import is_under
from cbir_index.spaces.space import projected_column
from cbir_index.store.files import Checksum, replacing
from cbir_index.store.layout import MANIFEST, MANIFEST_COPY
from cbir_index.system import once_free, sync_folder

FORMAT = 3
# The names of the tables that are no extractor's.
ITEMS, SPACE_TABLE = "/items", "/space/{}"


class OlderFormatError(StorageError):
    """The manifest is sound, and needs a migration."""


class SegmentFiles(NamedTuple):
    """The files of one run of a table's rows."""

    owners: Checksum  # whose rows they are
    columns: dict[str, tuple[Checksum, ...]]  # A segment without rows has none.
    indexes: dict[str, Checksum]  # over the columns. They can be made again.
    first_serial: int = 0  # if the owners are an unbroken run of serials, with one row each


class FitFile(NamedTuple):
    file: Checksum
    sources: tuple[str, ...]
    version: int
    items: int  # that the space held when it was fitted
    generation: int  # in which it was; 0 for a rough fit, which is not to last


class Manifest(NamedTuple):
    """One state of the index. Its dictionaries are replaced, and never changed."""

    generation: int = 0  # rises with every commit
    revision: int = 0  # the last generation that did more than fill a table on demand
    ids_revision: int = 0  # of the state's list of image ids, when the index last agreed with it
    next_serial: int = 1
    has_frames: bool = False  # whether any video has ever had more than one item
    tables: dict[str, tuple[SegmentFiles, ...]] = {}  # noqa: RUF012
    fits: dict[str, FitFile] = {}  # noqa: RUF012
    models: dict[str, ModelChoice] = {}  # noqa: RUF012  By the option that chose each.
    skipped: Checksum | None = None
    waiting: int = 0  # files that the last run had found, and not yet reached
    mending: tuple[str, ...] = ()  # extractors that a repair has yet to run again
    folders: tuple[str, ...] = ()  # that have been named in a run
    mounts: tuple[str, ...] = ()  # below those, where another drive was mounted
    links: tuple[tuple[str, str], ...] = ()  # below those, to folders elsewhere: link and target
    obsolete: tuple[str, ...] = ()  # files of an older format that are still to be deleted

    def reach(self, paths: Sequence[str]) -> list[str]:
        """These paths, and the folders that links below them lead to."""
        reached = list(paths)
        for path in reached:
            reached += {to for link, to in self.links if is_under(link, path)} - set(reached)
        return reached

    def files(self) -> list[Checksum]:
        found: list[Checksum] = []
        self.with_files(lambda file: found.append(file) or file)  # type: ignore[func-returns-value]
        return found

    def with_files(self, change: Callable[[Any], Checksum]) -> "Manifest":
        """The manifest with each file passed through a function. It also decodes JSON's lists."""
        tables = {
            table: tuple(
                SegmentFiles(
                    change(owners),
                    {name: tuple(map(change, files)) for name, files in columns.items()},
                    {name: change(file) for name, file in indexes.items()},
                    *rest,
                )
                for owners, columns, indexes, *rest in segments
            )
            for table, segments in self.tables.items()
        }
        fits = {
            name: FitFile(change(file), tuple(sources), *rest)
            for name, (file, sources, *rest) in self.fits.items()
        }
        skipped = change(self.skipped) if self.skipped else None
        return self._replace(tables=tables, fits=fits, skipped=skipped)

    def with_table(self, name: str, segments: Sequence[SegmentFiles]) -> "Manifest":
        tables = self.tables | {name: tuple(segments)}
        return self._replace(tables={name: each for name, each in tables.items() if each})

    def without_space(self, name: str) -> "Manifest":
        """Without a space's fit and vectors, and those of the spaces that draw on it."""
        fits = {other: fit for other, fit in self.fits.items() if other != name}
        manifest = self._replace(fits=fits).with_table(SPACE_TABLE.format(name), ())
        column = projected_column(name, self.fits[name].sources) if name in self.fits else None
        for other in (other for other, fit in fits.items() if column in fit.sources):
            manifest = manifest.without_space(other)
        return manifest


def _checksum(contents: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(contents).encode())


def write_manifest(folder: str, manifest: Manifest) -> None:
    contents = manifest._asdict()
    document = {"format": FORMAT, "checksum": _checksum(contents), "contents": contents}
    for name in (MANIFEST_COPY, MANIFEST):  # The copy serves to repair a lost manifest.
        with replacing(os.path.join(folder, name)) as file:
            file.write(json.dumps(document).encode())
    sync_folder(folder)


def read_document(folder: str, name: str = MANIFEST) -> tuple[int, dict[str, Any]]:
    """The number and the contents of a manifest of any released format."""
    path = os.path.join(folder, name)
    try:
        document = json.loads(once_free(Path(path).read_bytes))
        if document["format"] > FORMAT:
            raise StorageError(
                f"{path} has format {document['format']}, and this cbir-index reads only up to "
                f"{FORMAT}; upgrade cbir-index"
            )
        if document["checksum"] != _checksum(document["contents"]) or document["format"] < 1:
            raise DamageError(f"{path} has been altered")
    except FileNotFoundError:
        raise DamageError(f"{path} is missing") from None
    except (ValueError, KeyError, TypeError):
        raise DamageError(f"{path} is cut short or altered") from None
    return document["format"], document["contents"]


def read_manifest(folder: str, name: str = MANIFEST) -> Manifest:
    number, contents = read_document(folder, name)
    if number < FORMAT:
        raise OlderFormatError(f"{folder} has format {number}")
    return decoded(contents)


def decoded(contents: dict[str, Any]) -> Manifest:
    raw = Manifest(**contents).with_files(Checksum._make)
    return raw._replace(
        models={option: ModelChoice(*each) for option, each in raw.models.items()},
        folders=tuple(raw.folders),
        mounts=tuple(raw.mounts),
        links=tuple((link, target) for link, target in raw.links),
        mending=tuple(raw.mending),
        obsolete=tuple(raw.obsolete),
    )
