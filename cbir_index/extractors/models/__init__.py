"""Pretrained models on ONNX Runtime: the published `fast` and `best`, or the user's own file."""

from cbir_index.extractors.models.model import Model, load_model

__all__ = ["Model", "load_model"]
