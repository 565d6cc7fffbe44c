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
from cbir_index.store.entries import Extracted
from cbir_index.store.files import Seal, replacing
from cbir_index.store.layout import MANIFEST, MANIFEST_COPY
from cbir_index.system import once_free, sync_folder

FORMAT = 2


class OlderFormatError(StorageError):
    """The manifest is sound, and needs a migration."""


class ColumnFiles(NamedTuple):
    kind: str  # a key of `columns.KINDS`
    seals: tuple[Seal, ...]


class SegmentFiles(NamedTuple):
    """Every row has every column. An item that lacks an extractor lies in another segment."""

    columns: dict[str, ColumnFiles]
    extractors: dict[str, Extracted]
    shortlists: dict[str, Seal]
    dead: str = ""  # a compressed bitmap of the deleted rows, in hex; empty if there are none
    has_frames: bool = False

    def without(self, names: set[str]) -> "SegmentFiles":
        return self._replace(
            columns={name: each for name, each in self.columns.items() if name not in names},
            shortlists={name: each for name, each in self.shortlists.items() if name not in names},
        )


class FitFile(NamedTuple):
    seal: Seal
    sources: tuple[str, ...]
    version: int
    rows: int  # that the space held when it was fitted
    changes: int  # the manifest's, then


class Manifest(NamedTuple):
    generation: int = 0
    next_serial: int = 1
    changes: int = 0  # rows ever written or deleted
    segments: tuple[SegmentFiles, ...] = ()
    fits: dict[str, FitFile] = {}  # noqa: RUF012  Replaced, and never changed.
    model: ModelChoice | None = None
    words: ModelChoice | None = None
    skipped: Seal | None = None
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

    def seals(self) -> list[Seal]:
        found: list[Seal] = []
        self.with_seals(lambda seal: found.append(seal) or seal)  # type: ignore[func-returns-value]
        return found

    def with_seals(self, change: Callable[[Any], Seal]) -> "Manifest":
        """The manifest with each seal passed through a function. It also decodes JSON's lists."""
        segments = tuple(
            SegmentFiles(
                {
                    name: ColumnFiles(kind, tuple(map(change, seals)))
                    for name, (kind, seals) in columns.items()
                },
                {name: Extracted(each[0], tuple(each[1])) for name, each in extractors.items()},
                {name: change(seal) for name, seal in shortlists.items()},
                dead,
                has_frames,
            )
            for columns, extractors, shortlists, dead, has_frames in self.segments
        )
        fits = {
            name: FitFile(change(seal), tuple(sources), *rest)
            for name, (seal, sources, *rest) in self.fits.items()
        }
        skipped = change(self.skipped) if self.skipped else None
        return self._replace(segments=segments, fits=fits, skipped=skipped)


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
    raw = Manifest(**contents).with_seals(lambda values: Seal(*values))
    return raw._replace(
        model=raw.model and ModelChoice(*raw.model),
        words=raw.words and ModelChoice(*raw.words),
        folders=tuple(raw.folders),
        mounts=tuple(raw.mounts),
        links=tuple((link, target) for link, target in raw.links),
        mending=tuple(raw.mending),
        obsolete=tuple(raw.obsolete),
    )
