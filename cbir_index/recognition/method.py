"""The three methods, and which of them a collection uses."""

from collections.abc import Mapping
from typing import NamedTuple

from cbir_index.arrays import Pixels
from cbir_index.errors import UsageError
from cbir_index.extractors.learned import ModelChoice, choose_model, load_chosen
from cbir_index.extractors.region_features.extractor import VERSION
from cbir_index.extractors.region_features.record import NO_MODEL, ModelOutput
from cbir_index.recognition.options import METHODS, PaperOptions, RecognitionOptions, check_choice


class RecognitionMethod(NamedTuple):
    """`paper` with its options, `learned` with its model, or `classic` with neither."""

    model: ModelChoice | None = None
    paper: PaperOptions | None = None

    @property
    def name(self) -> str:
        return "paper" if self.paper else "learned" if self.model else "classic"

    @property
    def describer(self) -> str:
        """Names all that decides a picture's features."""
        return f"{VERSION} {self.model.fingerprint if self.model else self.name}"

    def run_model(self, pixels: Pixels) -> ModelOutput:
        return load_chosen(self.model).features(pixels) if self.model else NO_MODEL


def default_method(models: Mapping[str, ModelChoice]) -> RecognitionMethod:
    """The method of a collection with these models."""
    # The words model recognizes better than `fast`, and about as well as the quicker `best`.
    model = models.get("model")
    return RecognitionMethod(
        model if model and model.name != "fast" else models.get("words", model)
    )


def choose_method(
    models: Mapping[str, ModelChoice], options: RecognitionOptions
) -> RecognitionMethod:
    default, model, paper = default_method(models), options.get("model"), options.get("paper")
    name = options.get("method") or ("paper" if paper else "learned" if model else default.name)
    check_choice("method", name, METHODS)
    if (paper and name != "paper") or (model and name != "learned"):
        raise UsageError(
            f"these options are for another method than {name}; see `cbir recognize -h`"
        )
    if name != "learned":
        return (
            RecognitionMethod(paper=paper or PaperOptions())
            if name == "paper"
            else RecognitionMethod()
        )
    if model:
        return RecognitionMethod(choose_model(model))
    if not default.model:
        raise UsageError('`learned` needs a model; add `model="fast"` or `model="best"`')
    return default
