"""From format 1: the index. Its columns were all FAISS files that end with their rows."""

import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from cbir_index.arrays import Array, Mask
from cbir_index.extractors.learned import ModelChoice
from cbir_index.extractors.metadata import SIDECARS, metadata_columns
from cbir_index.store.files import write_checked
from cbir_index.store.folder import CollectionFolder
from cbir_index.store.index.columns import ROWS_AT_ONCE, write_column
from cbir_index.store.index.entries import ENTRIES, ENTRY, PATHS, new_entries
from cbir_index.store.index.fits import write_fit
from cbir_index.store.index.manifest import Manifest
from cbir_index.store.layout import VECTORS
from cbir_index.store.migrations.format_1_state import migrate_state
from cbir_index.store.migrations.format_2 import STEP, converted, is_sound, live_rows

_ENTRY = np.dtype(
    {
        "names": "serial image_id hash key path_key path_start path_length bytes modified_ns "  # noqa: SIM905
        "width height taken_at models".split(),
        "formats": "<i8 <i8 S32 <i8 <i8 <i8 <i4 <i4 <i8 <i4 <i4 <M8[s] <i8".split(),  # noqa: SIM905
    }
)
_EXTRACTORS = {"paper": ("color", "edges", "counts", "codes"), "classic": ("features",)}
_METRICS = dict.fromkeys(("color", "classic", "learned"), "l2")
_METRICS |= dict.fromkeys(("edges", "codes"), "hamming")
_OBSOLETE = (
    *("catalog.duckdb", "catalog.duckdb.wal", "journal.log", "journal.lock"),
    *("feedback.lookup", "feedback.mark", "findings.mark"),
)


def migrate(
    folder: str, old: dict[str, Any], store: CollectionFolder, notes: list[str] | None
) -> Manifest:
    store.progress(STEP, 0, 1)
    migrate_state(folder, store, notes)
    index = _Index(os.path.join(folder, VECTORS), store.path(VECTORS), old, notes)
    segments: list[list[Any]] = []
    sizes = [sum(file[0][1] for file in columns.values()) for columns, _, _ in old["segments"]]
    for number, (columns, _, dead) in enumerate(old["segments"]):
        segments += index.segments(columns, dead)
        store.progress(STEP, sum(sizes[: number + 1]), sum(sizes))
    skipped = index.read(old["skipped"])
    as_format_2 = old | {
        "changes": old["changed_since_fit"],
        "segments": segments,
        "fits": index.fits,
        "words": None,
        "skipped": skipped and write_checked(index.target, "skipped", lambda f: f.write(skipped)),
        "waiting": 0,
        "mending": index.lost,
        "obsolete": _OBSOLETE,
    }
    return converted(as_format_2, index.target, notes)


def files(old: dict[str, Any]) -> set[str]:
    seals = [old["spaces"], old["skipped"]]
    for columns, shortlists, _ in old["segments"]:
        seals += [*(file[0] for file in columns.values()), *shortlists.values()]
    return {seal[0] for seal in seals if seal}


class _Index:
    def __init__(self, source: str, target: str, old: dict[str, Any], notes: list[str] | None):
        self._source, self.target, self._old, self._notes = source, target, old, notes
        self.lost: set[str] = set()  # extractors, some of whose files were damaged
        self.fits = self._fits(io.BytesIO(data)) if (data := self.read(old["spaces"])) else {}

    def read(self, seal: list[Any] | None) -> bytes | None:
        return Path(self._source, seal[0]).read_bytes() if seal and self._sound(seal) else None

    def segments(self, columns: dict[str, Any], dead: str) -> Iterator[list[Any]]:
        """Rows that a model had not described held zeros, so they now part from the others."""
        sound = {name: file for name, file in columns.items() if self._sound(file[0])}
        if not {"entries", "paths"} <= sound.keys():
            assert self._notes is not None
            self._notes.append("some images have left the index; index your folders again")
            return
        count = sound["entries"][0][1] // _ENTRY.itemsize  # The header is shorter than a row.
        old = np.concatenate([*self._rows(sound["entries"], np.ones(count, bool), _ENTRY)])
        text = Path(self._source, sound["paths"][0][0]).read_bytes()[-old["path_length"].sum() :]
        live = live_rows(dead, count)
        for bits in np.unique(old["models"][live]).tolist():
            wanted = live & (old["models"] == bits)
            yield self._segment(sound, old[wanted], text, wanted, bits)

    def _segment(
        self, sound: dict[str, Any], old: Array, text: bytes, wanted: Mask, bits: int
    ) -> list[Any]:
        models = [f"model-{it}" for n, it in enumerate(self._old["fingerprints"]) if bits >> n & 1]
        made = _EXTRACTORS | {name: (name,) for name in models}
        extractors = {key: (1, it) for key, it in made.items() if {*it} <= sound.keys()}
        self.lost |= made.keys() - extractors.keys()
        names = [name for each in extractors.values() for name in each[1]]
        for space, fit in self.fits.items():
            names += [space] * (space in sound and {*fit[1]} <= {*names})
        columns: dict[str, Any] = {name: self._rows(sound[name], wanted) for name in names}
        bounds = old[["path_start", "path_length"]].tolist()
        columns[PATHS] = [np.array([text[start : start + size] for start, size in bounds], object)]
        # As version 0, so that the dates serve until `index` has read all the metadata.
        metadata = metadata_columns([{"taken_at": each} for each in old["taken_at"]])
        metadata[SIDECARS] = np.zeros(len(old), np.int64)
        extractors["metadata"] = 0, tuple(metadata)
        columns |= {name: [rows] for name, rows in metadata.items()}
        entries = new_entries(len(old))
        for name in {*(ENTRY.names or ())} & {*(_ENTRY.names or ())}:
            entries[name] = old[name]
        entries["added"] = 1
        written = {
            name: [None, write_column(self.target, name, chunks, _METRICS.get(name))]
            for name, chunks in (columns | {ENTRIES: [entries]}).items()
        }
        return [written, extractors, {}, "", False]

    def _rows(self, file: list[Any], wanted: Mask, row: Any = None) -> Iterator[Array]:
        seal, dtype, width = file
        row = np.dtype(row or (dtype, (width,)))
        with open(os.path.join(self._source, seal[0]), "rb") as opened:
            opened.seek(-len(wanted) * row.itemsize, os.SEEK_END)
            for start in range(0, len(wanted), ROWS_AT_ONCE):
                part = wanted[start : start + ROWS_AT_ONCE]
                yield np.fromfile(opened, row, len(part))[part]

    def _fits(self, file: io.BytesIO) -> dict[str, list[Any]]:
        def fitted(space: str, sources: tuple[str, ...], fit: dict[str, Array]) -> list[Any]:
            return [write_fit(self.target, space, fit), sources, 1, self._old["fitted_on"], 0]

        model, share = str(np.load(file)), np.load(file)
        classic = {name: np.load(file) for name in ("mean", "matrix")}
        fits = {"classic": fitted("classic", ("features",), classic)}
        if model and self._old["model"] and model == ModelChoice(*self._old["model"]).column:
            learned = {f"{model}.{name}": np.load(file) for name in ("mean", "matrix")}
            fits["learned"] = fitted(
                "learned", (model, "classic"), learned | {"classic_share": share}
            )
        return fits

    def _sound(self, seal: list[Any]) -> bool:
        return is_sound(self._source, seal, self._notes, thorough=True)
