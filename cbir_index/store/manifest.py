"""The manifest names the files that make up the index. Swapping it is the commit."""

import json
import os
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

from cbir_index.errors import DamageError, StorageError
from cbir_index.media.find import is_under
from cbir_index.store.files import Seal, replacing, sync_folder
from cbir_index.store.layout import MANIFEST, MANIFEST_COPY

FORMAT = 1


class ColumnFile(NamedTuple):
    seal: Seal
    dtype: str  # of one value
    width: int  # values a row; 0 for a row that is one value


class SegmentFiles(NamedTuple):
    columns: dict[str, ColumnFile]
    shortlists: dict[str, Seal]
    dead: str  # a compressed bitmap of the deleted rows, in hex; empty if there are none


class ModelChoice(NamedTuple):
    name: str
    fingerprint: str


class Manifest(NamedTuple):
    generation: int = 0
    next_serial: int = 1
    segments: tuple[SegmentFiles, ...] = ()
    spaces: Seal | None = None
    fitted_on: int = 0  # images in the collection when the spaces were fitted
    changed_since_fit: int = 0
    model: ModelChoice | None = None
    fingerprints: tuple[str, ...] = ()  # of each model used so far; entries hold a bit for each
    unembedded: int = 0  # images that `model` has not described
    skipped: Seal | None = None
    folders: tuple[str, ...] = ()  # that have been named in a run
    mounts: tuple[str, ...] = ()  # below those, where another drive was mounted
    links: tuple[tuple[str, str], ...] = ()  # below those, to folders elsewhere: link and target

    def reach(self, paths: Sequence[str]) -> list[str]:
        """These paths, and the folders that links below them lead to."""
        reached = list(paths)
        for path in reached:
            reached += {to for link, to in self.links if is_under(link, path)} - set(reached)
        return reached

    def seals(self) -> list[Seal]:
        files = [each for each in (self.spaces, self.skipped) if each]
        for segment in self.segments:
            files += [column.seal for column in segment.columns.values()]
            files += segment.shortlists.values()
        return files

    def with_seals(self, seals: dict[str, Seal]) -> "Manifest":
        """The same files under newer seals, which `seals` gives by name."""
        segments = tuple(
            SegmentFiles(
                {key: file._replace(seal=seals[file.seal.name]) for key, file in columns.items()},
                {key: seals[seal.name] for key, seal in shortlists.items()},
                dead,
            )
            for columns, shortlists, dead in self.segments
        )
        spaces, skipped = (each and seals[each.name] for each in (self.spaces, self.skipped))
        return self._replace(segments=segments, spaces=spaces, skipped=skipped)

    def model_bit(self) -> int:
        return 1 << self.fingerprints.index(self.model.fingerprint) if self.model else 0


def _checksum(contents: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(contents).encode())


def write_manifest(folder: str, manifest: Manifest) -> None:
    contents = manifest._asdict()
    document = {"format": FORMAT, "checksum": _checksum(contents), "contents": contents}
    for name in (MANIFEST_COPY, MANIFEST):  # The copy serves to repair a lost manifest.
        with replacing(os.path.join(folder, name)) as file:
            file.write(json.dumps(document).encode())
    sync_folder(folder)


def read_manifest(folder: str, name: str = MANIFEST) -> Manifest:
    path = os.path.join(folder, name)
    try:
        with open(path, "rb") as file:
            document = json.load(file)
        if document["format"] > FORMAT:
            raise StorageError(
                f"{path} has format {document['format']}, and this cbir-index reads only up to "
                f"{FORMAT}; upgrade cbir-index"
            )
        contents = document["contents"]
        if document["checksum"] != _checksum(contents):
            raise DamageError(f"{path} has been altered")
    except FileNotFoundError:
        raise DamageError(f"{path} is missing") from None
    except (ValueError, KeyError, TypeError):
        raise DamageError(f"{path} is cut short or altered") from None
    raw = Manifest(**contents)
    return raw._replace(
        segments=tuple(
            SegmentFiles(
                {name: ColumnFile(Seal(*seal), *row) for name, (seal, *row) in columns.items()},
                {name: Seal(*seal) for name, seal in shortlists.items()},
                dead,
            )
            for columns, shortlists, dead in contents["segments"]
        ),
        spaces=raw.spaces and Seal(*raw.spaces),
        skipped=raw.skipped and Seal(*raw.skipped),
        model=raw.model and ModelChoice(*raw.model),
        fingerprints=tuple(raw.fingerprints),
        folders=tuple(raw.folders),
        mounts=tuple(raw.mounts),
        links=tuple((link, target) for link, target in raw.links),
    )
