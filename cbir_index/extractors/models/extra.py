"""The optional packages of the `[models]` extra."""

import importlib
import os
from types import ModuleType

from cbir_index.advice import install_line
from cbir_index.errors import ModelError


def require(module: str) -> ModuleType:
    """Import a module that needs the extra, with the libraries' telemetry off."""
    # Both libraries read these as they are imported.
    os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ModelError(
            f"models need extra packages ({gist(error)}); run {install_line('models')}"
        ) from error


def gist(error: BaseException) -> str:
    """The first line of another library's message, which may run to pages."""
    lines = str(error).strip().splitlines() or [type(error).__name__]
    return lines[0][:200].rstrip(". ")
