"""A pretrained model as an extractor. It is loaded only where it runs."""

import os
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cbir_index.errors import ModelError
from cbir_index.extractors.extractor import Columns, Extractor, Item
from cbir_index.media.source import PathLike

if TYPE_CHECKING:
    from cbir_index.extractors.models import Model


class ModelChoice(NamedTuple):
    name: str
    fingerprint: str

    @property
    def column(self) -> str:
        """Named by the fingerprint, so that no other model's vectors are taken for this one's."""
        return f"model-{self.fingerprint}"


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


def model_extractor(choice: ModelChoice) -> Extractor:
    return Extractor(choice.column, 1, (choice.column,), partial(_describe, choice))


def _describe(choice: ModelChoice, items: Sequence[Item]) -> Columns:
    vectors = load_chosen(choice).embed([item.pixels for item in items])
    return {choice.column: vectors.astype(np.float16)}
