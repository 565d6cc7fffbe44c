"""Pretrained models on ONNX Runtime: the published `fast` and `best`, or the user's own file."""
