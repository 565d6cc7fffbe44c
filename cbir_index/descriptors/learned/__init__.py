"""Pretrained models on ONNX Runtime: the published `fast` and `best`, or the user's own file."""

from cbir_index.descriptors.learned.model import Model, load_model

__all__ = ["Model", "load_model"]
