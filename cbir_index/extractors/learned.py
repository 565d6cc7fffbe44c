"""A pretrained model as an extractor. It is loaded only where it runs."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cbir_index.advice import shell_line
from cbir_index.arrays import Floats
from cbir_index.errors import ModelError
from cbir_index.extractors.extractor import Columns, Extractor, Item
from cbir_index.media.source import PathLike
from cbir_index.progress import Progress, no_progress

if TYPE_CHECKING:
    from cbir_index.extractors.models.model import Model

WORDS_PREFIX = "words-"


class ModelChoice(NamedTuple):
    name: str
    fingerprint: str

    @property
    def column(self) -> str:
        """Named by the fingerprint, so that no other model's vectors are taken for this one's."""
        return f"model-{self.fingerprint}"

    @property
    def size(self) -> str:
        """The name as `--model` or `--words` takes it."""
        return self.name.removeprefix(WORDS_PREFIX)

    @property
    def command(self) -> str:
        """The command line that chooses it."""
        return shell_line(
            "cbir", "index", "--model" if self.size == self.name else "--words", self.size
        )


def choose_model(name: PathLike, progress: Progress = no_progress) -> ModelChoice:
    """Load a model now, so that a failure comes before any work."""
    from cbir_index.extractors.models.model import load_model

    model = load_model(os.fspath(name), progress)
    return ModelChoice(model.name, model.fingerprint)


def load_chosen(choice: ModelChoice) -> "Model":
    """The collection's model, which must still be the one that described its images."""
    from cbir_index.extractors.models.model import load_model

    model = load_model(choice.name)
    if model.fingerprint != choice.fingerprint:
        raise ModelError(
            f"the model {choice.name} is not the one that described the collection; "
            f"update it with `{choice.command}`"
        )
    return model


def embedding_models(models: Mapping[str, ModelChoice]) -> list[ModelChoice]:
    """Those of a collection's models that give each picture a vector."""
    return [models[option] for option in ("model", "words") if option in models]


def model_extractor(choice: ModelChoice) -> Extractor:
    return Extractor(choice.column, 1, (choice.column,), partial(_describe, choice))


def model_output(choice: ModelChoice, item: Item) -> tuple[Floats, Floats | None]:
    """The picture's vector, and any patch features. The model runs once for all extractors."""
    return item.shared(lambda pixels: load_chosen(choice).features(pixels), choice)


def _describe(choice: ModelChoice, items: Sequence[Item]) -> Columns:
    return {choice.column: np.array([model_output(choice, x)[0] for x in items], np.float16)}
