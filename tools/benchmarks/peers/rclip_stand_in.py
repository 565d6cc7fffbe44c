"""Untrained weights of rclip's network, for timing it where its own cannot be downloaded.

    peer/bin/pip install open_clip_torch onnx
    peer/bin/python tools/benchmarks/peers/rclip_stand_in.py FOLDER

FOLDER then serves as `RCLIP_DATADIR`. rclip runs at its usual speed, and its answers are noise.
"""

import json
import shutil
import sys
from pathlib import Path

import open_clip.model
import torch

PACKAGE = Path(open_clip.model.__file__).parent


class TextTower(torch.nn.Module):
    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, tokens):
        return self.network.encode_text(tokens)


def main(folder):
    towers, vocabulary = folder / "ViT-B-32-256-datacomp_s34b_b86k", folder / "tokenizer"
    for each in towers, vocabulary:
        each.mkdir(parents=True, exist_ok=True)
    shutil.copy(PACKAGE / "bpe_simple_vocab_16e6.txt.gz", vocabulary)
    settings = json.loads((PACKAGE / "model_configs/ViT-B-32-256.json").read_text())
    network = open_clip.model.CLIP(**settings).eval()
    torch.backends.mha.set_fastpath_enabled(False)  # which ONNX has no operator for
    for name, tower, example in (
        ("visual", network.visual, torch.zeros(2, 3, 256, 256)),
        ("textual", TextTower(network).eval(), torch.ones(2, 77, dtype=torch.long)),
    ):
        torch.onnx.export(
            tower,
            (example,),
            towers / f"{name}.onnx",
            input_names=["input"],
            output_names=["output"],
            dynamic_axes={"input": {0: "batch"}, "output": {0: "batch"}},
            dynamo=False,
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
