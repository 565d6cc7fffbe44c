"""The publishers' weights, from Hugging Face or from a local folder."""

import hashlib
import os
from pathlib import Path

from cbir_index.errors import ModelError
from cbir_index.extractors.models.extra import gist, require
from cbir_index.extractors.models.recipes import Recipe

_FILE = "model.safetensors"


def read_weights(recipe: Recipe) -> bytes:
    """The recipe's safetensors file, once its checksum is right."""
    folder = os.environ.get("CBIR_MODEL_DIR")
    return _from_folder(recipe, Path(folder).expanduser()) if folder else _from_hub(recipe)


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
    where = {"repo_id": recipe.repository, "filename": _FILE, "revision": recipe.commit}
    fix = f"or save {_address(recipe)} as $CBIR_MODEL_DIR/{recipe.repository}/{_FILE}"
    try:
        if isinstance(kept := hub.try_to_load_from_cache(**where), str):
            if _is_published(content := Path(kept).read_bytes(), recipe):
                return content
            Path(kept).unlink()  # Even a forced download can leave this link to a bad file.
        # Without a connection this fails at once and says why; the download would retry for
        # half a minute, logging each try.
        hub.get_hf_file_metadata(hub.hf_hub_url(**where), timeout=hub.constants.HF_HUB_ETAG_TIMEOUT)
        content = Path(hub.hf_hub_download(**where, force_download=True)).read_bytes()
    except Exception as error:  # The hub and its HTTP client share no base error.
        raise ModelError(
            f"cannot download the model {recipe.name} ({gist(error)}); check the connection, {fix}"
        ) from error
    if not _is_published(content, recipe):
        raise ModelError(
            f"the download of the model {recipe.name} has the wrong checksum; "
            f"check any proxy or HF_ENDPOINT, {fix}"
        )
    return content


def _is_published(content: bytes, recipe: Recipe) -> bool:
    return hashlib.sha256(content).hexdigest() == recipe.sha256


def _address(recipe: Recipe) -> str:
    return f"https://huggingface.co/{recipe.repository}/resolve/{recipe.commit}/{_FILE}"
