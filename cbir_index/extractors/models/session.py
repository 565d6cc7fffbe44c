"""Starting ONNX Runtime."""

import os
from pathlib import Path
from typing import Any

from cbir_index.extractors.models.extra import require

_ONLY_FATAL = 4  # ONNX Runtime would also write each error to stderr.


def start_session(
    graph: bytes | Path, threads: int = 1, *, any_shape: bool = False, **settings: str
) -> Any:
    """Only a graph that is given by its path may keep its weights in a second file."""
    runtime = require("onnxruntime")
    runtime.disable_telemetry_events()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = not any_shape  # A plan for each shape doubles the memory.
    options.log_severity_level = _ONLY_FATAL
    settings["intra_op.allow_spinning"] = "0"
    if isinstance(graph, bytes):  # Weights in a second file would escape its fingerprint.
        settings["model_external_initializers_file_folder_path"] = os.devnull
    for name, value in settings.items():
        options.add_session_config_entry(f"session.{name}", value)
    return runtime.InferenceSession(
        graph, options, providers=["CPUExecutionProvider"], enable_fallback=False
    )
