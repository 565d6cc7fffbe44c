"""The published models: where their weights come from and how they are turned into graphs."""

import hashlib
from typing import NamedTuple

# Raise this when `model.prepare` changes: it is part of every model's fingerprint.
PREPROCESSING_REVISION = 1


def fingerprint(label: str, *settings: object) -> str:
    """A short name for everything that decides a model's vectors."""
    text = " ".join(map(str, (PREPROCESSING_REVISION, *settings)))
    return f"{label}-{hashlib.sha256(text.encode()).hexdigest()[:12]}"


class Published(NamedTuple):
    """A file on Hugging Face."""

    repository: str
    commit: str
    sha256: str
    size: int
    name: str = "model.safetensors"


class Recipe(NamedTuple):
    name: str
    downloads: tuple[Published, ...]  # the weights first
    architecture: str  # the module of this package whose `build` makes the cached files
    side: int
    revision: int  # Raise this when the graph changes, so that stored vectors are made again.
    suffixes: tuple[str, ...] = (".onnx",)  # of the cached files

    @property
    def fingerprint(self) -> str:
        weights = self.downloads[0].sha256
        return fingerprint(self.name, weights, self.architecture, self.side, self.revision)


_MOBILENET = Published(
    repository="timm/mobilenetv4_conv_small.e2400_r224_in1k",
    commit="331fb803779522b685cf942e15f914fb6741c1eb",
    sha256="7a7102ec18f62bbfb555b6fe829bbb5af749516b84174926c29ffdfdfc03aec4",
    size=15_223_016,
)
_DINOV2 = Published(
    repository="facebook/dinov2-small",
    commit="ed25f3a31f01632728cabb09d1542f84ab7b0056",
    sha256="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    size=88_249_960,
)
_SIGLIP = Published(
    repository="google/siglip2-base-patch16-224",
    commit="75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    sha256="612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b",
    size=1_500_800_904,
)
_SIGLIP_TOKENIZER = _SIGLIP._replace(
    name="tokenizer.model",
    sha256="61a7b147390c64585d6c3543dd6fc636906c9af3865a5548f27f31aee1d4c8e2",
    size=4_241_003,
)
_WORDS = (_SIGLIP, _SIGLIP_TOKENIZER)
_MAPPED = ".onnx", ".weights"  # A large graph loads four times faster with its weights apart.

WORDS_FAST = Recipe("words-fast", _WORDS, "siglip_image", side=144, revision=1, suffixes=_MAPPED)
WORDS_BEST = Recipe("words-best", _WORDS, "siglip_image", side=224, revision=1, suffixes=_MAPPED)
WORDS_TEXT = Recipe(
    "words-text",
    _WORDS,
    "siglip_text",
    side=0,
    revision=1,
    suffixes=(*_MAPPED, ".tokens.npy", ".pieces.npy"),
)
MODELS = ("fast", "best")  # the choices of `--model`
RECIPES = {
    recipe.name: recipe
    for recipe in (
        Recipe("fast", (_MOBILENET,), "mobilenet", side=160, revision=1),
        Recipe("best", (_DINOV2,), "dinov2", side=168, revision=1),
        WORDS_FAST,
        WORDS_BEST,
        WORDS_TEXT,
    )
}
