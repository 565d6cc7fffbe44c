"""Which files the reading models are: those in RapidOCR's package, or in a user's folder."""

import hashlib
from pathlib import Path
from typing import NamedTuple

from cbir_index.advice import install_line
from cbir_index.errors import ModelError
from cbir_index.extractors.models.extra import require

DEFAULT = "default"  # in place of a folder
_PACKAGED = (
    "PP-OCRv6_det_small.onnx",
    "ch_ppocr_mobile_v2.0_cls_mobile.onnx",
    "PP-OCRv6_rec_small.onnx",
)


class ModelFiles(NamedTuple):
    detector: Path
    classifier: Path  # tells whether a line is upside down
    recognizer: Path
    characters: Path | None = None  # for a recognizer that does not list its own

    def fingerprint(self) -> str:
        return hashlib.sha256(b"".join(each.read_bytes() for each in self if each)).hexdigest()[:16]


def model_files(folder: str) -> ModelFiles:
    """The models in a folder, and RapidOCR's own for those that it lacks."""
    try:
        require("onnxruntime")
        package = Path(str(require("rapidocr").__file__)).parent
    except ModelError as error:
        raise ModelError(
            f"reading the writing in pictures needs extra packages; run {install_line('ocr')}, "
            "or index with `ocr=False`"
        ) from error
    own = ModelFiles(*(package / "models" / name for name in _PACKAGED))
    if folder == DEFAULT:
        return own
    if not (recognizer := _only(Path(folder), "*rec*.onnx")):
        raise ModelError(
            f"{folder} has no model that reads lines; give `ocr_models=` a folder with a "
            f"*rec*.onnx, or {DEFAULT}"
        )
    detector = _only(Path(folder), "*det*.onnx") or own.detector
    return ModelFiles(detector, own.classifier, recognizer, _only(Path(folder), "*dict*.txt"))


def _only(folder: Path, pattern: str) -> Path | None:
    found = sorted(folder.glob(pattern))
    if len(found) > 1:
        raise ModelError(f"{folder} has both {found[0].name} and {found[1].name}; keep one there")
    return found[0] if found else None
