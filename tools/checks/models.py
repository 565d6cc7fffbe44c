"""Compare the built ONNX graphs with timm and Transformers.

Run it from the repository's root in the environment that `peer.py` describes:

    peer/bin/pip install onnx onnxruntime opencv-python-headless platformdirs sentencepiece
    PYTHONPATH=tests peer/bin/python -m tools.checks.models [--write] [--only NAME]... [PHOTO...]

`--write` saves the outputs of timm and Transformers for the drawn picture and a few phrases, which
the tests then hold the graphs and the tokenizer to.
"""

import argparse
import sys
from collections.abc import Callable

import numpy as np
import torch
import transformers
from learned_reference import (
    LEAST_COSINE,
    LEAST_PATCH_COSINE,
    PHRASES,
    REFERENCE_FILE,
    cosines,
    draw_picture,
    sample_patches,
)
from PIL import Image

from cbir_index.arrays import Array
from cbir_index.extractors.models.model import (
    IMAGENET_DEVIATION,
    IMAGENET_MEAN,
    load_model,
    prepare,
)
from cbir_index.extractors.models.recipes import RECIPES, WORDS_TEXT, Recipe
from cbir_index.extractors.models.siglip_image import REGISTERS
from cbir_index.extractors.models.text import load_text_tower
from cbir_index.extractors.models.tokenizer import LENGTH, padded

# A prepared image to its vector and its rows × columns × depth patches.
Original = Callable[[torch.Tensor], tuple[torch.Tensor, torch.Tensor]]


def original_fast(recipe: Recipe) -> Original:
    import timm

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


def original_words(recipe: Recipe) -> Original:
    network = transformers.AutoModel.from_pretrained(recipe.downloads[0].repository).eval()
    tower, grid = network.vision_model, recipe.side // 16
    positions = tower.embeddings.position_embedding.weight.reshape(14, 14, -1)

    def on_smaller_grid(pixels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        patches = tower.embeddings.patch_embedding(pixels)[0].permute(1, 2, 0)
        middle = slice((14 - grid) // 2, (14 + grid) // 2)
        tokens = [*(patches + positions[middle, middle]).flatten(0, 1)]
        for row, column in REGISTERS.tolist():
            beneath = patches[round(row / 13 * (grid - 1)), round(column / 13 * (grid - 1))]
            tokens.append(beneath + positions[row, column])
        encoded = tower.post_layernorm(tower.encoder(torch.stack(tokens)[None]).last_hidden_state)
        return encoded, tower.head(encoded)

    def run(image: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        pixels = torch.from_numpy(2 * (image.numpy() * IMAGENET_DEVIATION + IMAGENET_MEAN) - 1)
        tokens, vector = tower(pixels)[:2] if grid == 14 else on_smaller_grid(pixels)
        return vector[0], tokens[0, : grid * grid].reshape(grid, grid, -1)

    return run


ORIGINALS = {
    "fast": original_fast,
    "best": original_best,
    "words-fast": original_words,
    "words-best": original_words,
}


def check_image_model(name: str, pictures: list[Array]) -> tuple[dict, dict[str, Array]]:
    """The tests' reference, and each output's cosines to the original's."""
    recipe, vectors, patches = RECIPES[name], [], []
    original = ORIGINALS[name](recipe)
    for pixels in pictures:
        theirs = original(torch.from_numpy(prepare(pixels, (recipe.side, recipe.side))))
        ours = load_model(name).features(pixels)
        vectors.append((theirs[0].numpy(), ours[0]))
        patches.append((theirs[1].numpy(), ours[1]))
    reference = {
        "fingerprint": recipe.fingerprint,
        "vector": vectors[0][0].astype(np.float16),
        "patches": sample_patches(patches[0][0]).astype(np.float16),
    }
    return reference, {
        output: np.array([cosines(*pair).mean() for pair in pairs])
        for output, pairs in (("vector", vectors), ("patches", patches))
    }


def check_text_model() -> tuple[dict, dict[str, Array]]:
    repository, tower = WORDS_TEXT.downloads[0].repository, load_text_tower()
    tokenizer = transformers.AutoTokenizer.from_pretrained(repository)
    tokens = tokenizer(PHRASES, padding="max_length", max_length=LENGTH)["input_ids"]
    if tokens != [padded(tower.tokenizer.split(phrase)) for phrase in PHRASES]:
        sys.exit("the tokenizer differs from its original")
    network = transformers.AutoModel.from_pretrained(repository).eval()
    vectors = network.text_model(torch.tensor(tokens)).pooler_output.numpy()
    reference = {
        "fingerprint": WORDS_TEXT.fingerprint,
        "tokens": np.array(tokens),
        "vectors": vectors.astype(np.float16),
        "logit": np.array([network.logit_scale.exp().item(), network.logit_bias.item()]),
    }
    return reference, {"vector": cosines(vectors, np.array([*map(tower.embed, PHRASES)]))}


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--write", action="store_true", help="save the tests' reference outputs")
    parser.add_argument("--only", action="append", choices=LEAST_COSINE, help="check this model")
    parser.add_argument("photos", nargs="*", help="more pictures to compare on")
    arguments = parser.parse_args()
    pictures = [draw_picture()]
    pictures += [np.asarray(Image.open(path).convert("RGB")) for path in arguments.photos]

    references, passed = dict(np.load(REFERENCE_FILE)), True
    for name in arguments.only or LEAST_COSINE:
        reference, agreement = (
            check_text_model() if name == "text" else check_image_model(name, pictures)
        )
        references |= {f"{name}_{part}": value for part, value in reference.items()}
        for output, values in agreement.items():
            least = (LEAST_PATCH_COSINE if output == "patches" else LEAST_COSINE)[name]
            print(
                f"{name} {output}: cosine {values.mean():.5f} on average and {values.min():.5f} "
                f"at least over {len(values)} (target {least})"
            )
            passed &= values.min() >= least
    if not passed:
        sys.exit("a graph differs from its original")
    if arguments.write:
        np.savez_compressed(REFERENCE_FILE, **references)


if __name__ == "__main__":
    main()
