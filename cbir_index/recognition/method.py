"""The three methods, and which of them a collection uses."""

from typing import TYPE_CHECKING, NamedTuple

from cbir_index.arrays import Pixels
from cbir_index.errors import UsageError
from cbir_index.extractors.learned import ModelChoice, choose_model, load_chosen
from cbir_index.media.source import PathLike
from cbir_index.recognition.options import METHODS, PaperOptions, check_choice
from cbir_index.recognition.schema import FEATURES_VERSION
from cbir_index.store.index.manifest import Manifest

if TYPE_CHECKING:
    from cbir_index.recognition.appearance import Embedding


class Method(NamedTuple):
    """`paper` with its options, `learned` with its model, or `classic` with neither."""

    model: ModelChoice | None = None
    paper: PaperOptions | None = None

    @property
    def name(self) -> str:
        return "paper" if self.paper else "learned" if self.model else "classic"

    @property
    def describer(self) -> str:
        """Names all that decides a picture's features."""
        return f"{FEATURES_VERSION} {self.model.fingerprint if self.model else self.name}"

    def embed(self, pixels: Pixels) -> "Embedding":
        from cbir_index.recognition.appearance import NO_MODEL, Embedding

        return Embedding.of(*load_chosen(self.model).features(pixels)) if self.model else NO_MODEL


def default_method(manifest: Manifest) -> Method:
    """The words model recognizes better than `fast`, and about as well as the quicker `best`."""
    model = manifest.models.get("model")
    return Method(
        model if model and model.name != "fast" else manifest.models.get("words") or model
    )


def choose_method(
    manifest: Manifest, name: str | None, model: PathLike | None, paper: PaperOptions | None
) -> Method:
    default = default_method(manifest)
    name = name or ("paper" if paper else "learned" if model else default.name)
    check_choice("method", name, METHODS)
    if (paper and name != "paper") or (model and name != "learned"):
        raise UsageError(
            f"these options are for another method than {name}; see `cbir recognize -h`"
        )
    if name != "learned":
        return Method(paper=paper or PaperOptions()) if name == "paper" else Method()
    if model:
        return Method(choose_model(model))
    if not default.model:
        raise UsageError("`learned` needs a model; add --model fast or --model best")
    return default
