"""Compare the built ONNX graphs with timm and Transformers.

Run it from the repository's root in the environment that `peer.py` describes:

    peer/bin/pip install onnx onnxruntime opencv-python-headless
    PYTHONPATH=.:tests peer/bin/python tools/check_models.py [--write] [PHOTO...]

`--write` saves the outputs of timm and Transformers for the drawn picture, which the tests then
hold the graphs to.
"""

import argparse
import sys
from collections.abc import Callable

import numpy as np
import timm
import torch
import transformers
from learned_reference import LEAST_COSINE, REFERENCE_FILE, cosines, draw_picture, sample_patches
from PIL import Image

from cbir_index.arrays import Array
from cbir_index.extractors.models import load_model
from cbir_index.extractors.models.model import prepare
from cbir_index.extractors.models.recipes import RECIPES, Recipe

# A prepared image to its vector and its rows × columns × depth patches.
Original = Callable[[torch.Tensor], tuple[torch.Tensor, torch.Tensor]]


def original_fast(recipe: Recipe) -> Original:
    network = timm.create_model(f"hf_hub:{recipe.downloads[0].repository}", pretrained=True).eval()
    norm = network.norm_head
    gain = norm.weight / (norm.running_var + norm.eps).sqrt()
    head = network.conv_head.weight.flatten(1) * gain[:, None]
    # The graph gives the head's 1,280 values in an orthonormal basis of the space that they span.
    basis, triangle = torch.linalg.qr(head.double())
    basis = (basis * triangle.diagonal().sign()).float()

    def run(image: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        patches = network.forward_features(image)[0].permute(1, 2, 0)
        return head @ patches.square().mean(dim=(0, 1)).sqrt() @ basis, patches

    return run


def original_best(recipe: Recipe) -> Original:
    network = transformers.AutoModel.from_pretrained(recipe.downloads[0].repository).eval()
    grid = recipe.side // network.config.patch_size

    def run(image: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        tokens = network(pixel_values=image).last_hidden_state[0]
        return tokens[0], tokens[1:].reshape(grid, grid, -1)

    return run


def compare(recipe: Recipe, original: Original, pixels: Array) -> tuple[Array, Array, Array]:
    """The original's vector and patches, and the graph's mean cosine to each of the two."""
    prepared = torch.from_numpy(prepare(pixels, (recipe.side, recipe.side)))
    vector, patches = (output.numpy() for output in original(prepared))
    our_vector, our_patches = load_model(recipe.name).features(pixels)
    agreement = [cosines(our_vector, vector), cosines(our_patches, patches).mean()]
    return vector, patches, np.array(agreement)


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--write", action="store_true", help="save the tests' reference outputs")
    parser.add_argument("photos", nargs="*", help="more pictures to compare on")
    arguments = parser.parse_args()
    pictures = [draw_picture()]
    pictures += [np.asarray(Image.open(path).convert("RGB")) for path in arguments.photos]

    reference, passed = {}, True
    for name, load in (("fast", original_fast), ("best", original_best)):
        original = load(RECIPES[name])
        vectors, patches, agreement = zip(
            *(compare(RECIPES[name], original, pixels) for pixels in pictures), strict=True
        )
        reference[f"{name}_fingerprint"] = RECIPES[name].fingerprint
        reference[f"{name}_vector"] = vectors[0].astype(np.float16)
        reference[f"{name}_patches"] = sample_patches(patches[0]).astype(np.float16)
        for output, values in zip(("vector", "patches"), np.transpose(agreement), strict=True):
            print(
                f"{name} {output}: cosine {values.mean():.5f} on average and {values.min():.5f} "
                f"at least over {len(pictures)} pictures (target {LEAST_COSINE[name]})"
            )
            passed &= values.min() >= LEAST_COSINE[name]
    if not passed:
        sys.exit("a graph differs from its original")
    if arguments.write:
        np.savez_compressed(REFERENCE_FILE, **reference)


if __name__ == "__main__":
    main()
