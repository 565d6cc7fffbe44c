"""The publishers' weights, from Hugging Face or from a local folder."""

import hashlib
import os
from pathlib import Path

from cbir_index.arrays import Array
from cbir_index.descriptors.learned.extra import gist, require
from cbir_index.descriptors.learned.recipes import Recipe
from cbir_index.errors import ModelError

_FILE = "model.safetensors"


def load_weights(recipe: Recipe) -> dict[str, Array]:
    """The recipe's tensors by name, once their checksum is right."""
    parse = require("safetensors.numpy").load
    folder = os.environ.get("CBIR_MODEL_DIR")
    return parse(_from_folder(recipe, Path(folder).expanduser()) if folder else _from_hub(recipe))


def _from_folder(recipe: Recipe, folder: Path) -> bytes:
    path = folder / recipe.repository / _FILE
    fix = f"save {_address(recipe)} there, or unset CBIR_MODEL_DIR"
    try:
        content = path.read_bytes()
    except OSError as error:
        raise ModelError(f"cannot read {path} ({error.strerror}); {fix}") from error
    if not _is_published(content, recipe):
        raise ModelError(f"{path} has the wrong checksum; {fix}")
    return content


def _from_hub(recipe: Recipe) -> bytes:
    hub = require("huggingface_hub")
    fix = f"or save {_address(recipe)} as $CBIR_MODEL_DIR/{recipe.repository}/{_FILE}"
    # The second try replaces a damaged copy in the hub's own cache.
    for afresh in (False, True):
        try:
            path = hub.hf_hub_download(
                recipe.repository, _FILE, revision=recipe.commit, force_download=afresh
            )
            content = Path(path).read_bytes()
        except Exception as error:  # The hub and its HTTP clients share no base error.
            raise ModelError(
                f"cannot download the model {recipe.name} ({gist(error)}); "
                f"check the connection, {fix}"
            ) from error
        if _is_published(content, recipe):
            return content
    raise ModelError(
        f"the download of the model {recipe.name} has the wrong checksum; "
        f"check any proxy or HF_ENDPOINT, {fix}"
    )


def _is_published(content: bytes, recipe: Recipe) -> bool:
    return hashlib.sha256(content).hexdigest() == recipe.sha256


def _address(recipe: Recipe) -> str:
    return f"https://huggingface.co/{recipe.repository}/resolve/{recipe.commit}/{_FILE}"
