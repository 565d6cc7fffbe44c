"""The published models: where their weights come from and how they are turned into graphs."""

import hashlib
from dataclasses import dataclass

# Raise this when `model.prepare` changes: it is part of every model's fingerprint.
PREPROCESSING_REVISION = 1


def fingerprint(label: str, *settings: object) -> str:
    """A short name for everything that decides a model's vectors."""
    text = " ".join(map(str, (PREPROCESSING_REVISION, *settings)))
    return f"{label}-{hashlib.sha256(text.encode()).hexdigest()[:12]}"


@dataclass(frozen=True)
class Recipe:
    name: str
    repository: str
    commit: str
    sha256: str  # of model.safetensors
    architecture: str  # the module of this package whose `build` makes the graph
    side: int
    revision: int  # Raise this when the graph changes, so that stored vectors are made again.

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.name, self.sha256, self.architecture, self.side, self.revision)


RECIPES = {
    recipe.name: recipe
    for recipe in (
        Recipe(
            name="fast",
            repository="timm/mobilenetv4_conv_small.e2400_r224_in1k",
            commit="331fb803779522b685cf942e15f914fb6741c1eb",
            sha256="7a7102ec18f62bbfb555b6fe829bbb5af749516b84174926c29ffdfdfc03aec4",
            architecture="mobilenet",
            side=160,
            revision=1,
        ),
        Recipe(
            name="best",
            repository="facebook/dinov2-small",
            commit="ed25f3a31f01632728cabb09d1542f84ab7b0056",
            sha256="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
            architecture="dinov2",
            side=168,
            revision=1,
        ),
    )
}
