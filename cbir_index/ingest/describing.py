"""The batch functions that threads, processes and Dask workers all run. They write nothing."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cbir_index.arrays import Pixels
from cbir_index.errors import ImageError, ModelError
from cbir_index.extractors.description import Description, describe, model_column
from cbir_index.images.decode import decode_stream
from cbir_index.media.formats import RAW_REASON, is_raw
from cbir_index.media.source import PathLike, content_hash, hash_stream, open_bytes
from cbir_index.store.entries import ENTRY, Batch, content_key
from cbir_index.store.manifest import ModelChoice

if TYPE_CHECKING:
    from cbir_index.extractors.models import Model


class Described(NamedTuple):
    """`batch` has what a file's contents tell; the caller adds its id, size and time."""

    batch: Batch
    failures: dict[str, ImageError]


def describe_files(
    paths: Sequence[str], *, model: ModelChoice | None = None, model_only: bool = False
) -> Described:
    entries = np.zeros(len(paths), ENTRY)
    pictures, failures = [], {}
    done: list[str] = []
    for path in paths:
        try:
            if is_raw(path):
                raise ImageError(RAW_REASON)
            with open_bytes(path) as stream:
                digest, picture = hash_stream(stream), decode_stream(stream)
        except ImageError as error:
            failures[path] = error
            continue
        entry = entries[len(done)]
        entry["hash"], entry["key"] = digest, content_key(digest)
        entry["width"], entry["height"] = picture.width, picture.height
        entry["taken_at"] = picture.taken_at
        pictures.append(picture.pixels)
        done.append(path)
    columns = describe_pictures(pictures, model, model_only=model_only) if done else {}
    return Described(Batch(entries[: len(done)], done, columns), failures)


def describe_pictures(
    pictures: Sequence[Pixels], model: ModelChoice | None, *, model_only: bool = False
) -> Description:
    """Each column, with a row for each working image."""
    columns: Description = {}
    if model:
        columns[model_column(model.fingerprint)] = load_chosen(model).embed(pictures).astype("f2")
    if not model_only:
        rows = [describe(pixels) for pixels in pictures]
        columns |= {name: np.stack([each[name] for each in rows]) for name in rows[0]}
    return columns


def choose_model(name: PathLike) -> ModelChoice:
    """Load a model now, so that a failure comes before any work."""
    from cbir_index.extractors.models import load_model

    model = load_model(os.fspath(name))
    return ModelChoice(model.name, model.fingerprint)


def load_chosen(choice: ModelChoice) -> "Model":
    """The collection's model, which must still be the one that described its images."""
    from cbir_index.extractors.models import load_model

    model = load_model(choice.name)
    if model.fingerprint != choice.fingerprint:
        raise ModelError(
            f"the model {choice.name} is not the one that described the collection; "
            f"update it with `cbir index FOLDER --model {choice.name}`"
        )
    return model


def hash_files(paths: Sequence[str]) -> dict[str, str]:
    """The content hash of each file that can be read."""
    hashes = {}
    for path in paths:
        with suppress(ImageError):
            hashes[path] = content_hash(path)
    return hashes
