"""The peer of the benchmarks: imagededup's CNN and perceptual hash.

It runs in an environment of its own, which also serves `check_models.py`:

    python -m venv peer
    peer/bin/pip install imagededup timm transformers
    peer/bin/python tools/benchmarks/peers/imagededup_peer.py encode FOLDER OUT.npz
    peer/bin/python tools/benchmarks/peers/imagededup_peer.py query OUT.npz IMAGE
    peer/bin/python tools/benchmarks/peers/imagededup_peer.py phash FOLDER OUT.npz

imagededup fetches its MobileNetV3-Small from download.pytorch.org. So that only Hugging Face is
needed, timm's weights for the same architecture go through its `CustomModel` API, with pooled
features and imagededup's own transform. Small batches and channels-last tensors make it faster
than imagededup's defaults. `encode` decodes in worker processes; on small photos
`--workers 0 --threads CORES` can be faster, so a comparison should take the better of the two.
"""

import argparse
import json
import os
import time
from pathlib import Path

import numpy as np
import timm
import torch
from imagededup.methods import CNN, PHash
from imagededup.utils.models import CustomModel, MobilenetV3

WEIGHTS = "mobilenetv3_small_100.lamb_in1k"
RESULTS = 20


class PooledFeatures(torch.nn.Module):
    """The network cut where imagededup cuts its own: after global average pooling."""

    def __init__(self) -> None:
        super().__init__()
        self.network = timm.create_model(WEIGHTS, pretrained=True).eval()
        self.network.to(memory_format=torch.channels_last)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        images = images.contiguous(memory_format=torch.channels_last)
        return self.network.forward_features(images).mean(dim=(2, 3))


def load_encoder() -> CNN:
    config = CustomModel(name=WEIGHTS, model=PooledFeatures(), transform=MobilenetV3.transform)
    return CNN(verbose=False, model_config=config)


def encode(arguments: argparse.Namespace) -> None:
    encoder = load_encoder()
    encoder.batch_size = arguments.batch
    torch.set_num_threads(arguments.threads)
    started = time.perf_counter()
    vectors = encoder.encode_images(
        arguments.folder, recursive=True, num_enc_workers=arguments.workers
    )
    save(arguments, vectors, time.perf_counter() - started)


def phash(arguments: argparse.Namespace) -> None:
    started = time.perf_counter()
    hashes = PHash(verbose=False).encode_images(
        arguments.folder, recursive=True, num_enc_workers=arguments.workers
    )
    seconds = time.perf_counter() - started
    bits = {
        name: np.unpackbits(np.frombuffer(bytes.fromhex(digits), np.uint8))
        for name, digits in hashes.items()
    }
    save(arguments, bits, seconds)


def save(arguments: argparse.Namespace, vectors: dict[str, np.ndarray], seconds: float) -> None:
    """Write `paths` (absolute, sorted) and `vectors`, and report the time of encoding alone."""
    names = sorted(vectors, key=Path)
    paths = [str(arguments.folder.absolute() / name) for name in names]
    np.savez(arguments.out, paths=paths, vectors=[vectors[name] for name in names])
    print(json.dumps({"images": len(names), "seconds": round(seconds, 3)}))


def query(arguments: argparse.Namespace) -> None:
    # imagededup has no search for one image; its measure is the cosine.
    with np.load(arguments.index) as index, torch.no_grad():
        paths, vectors = index["paths"], index["vectors"]
        wanted = load_encoder().encode_image(arguments.image)[0]
    cosines = vectors @ wanted / (np.linalg.norm(vectors, axis=1) * np.linalg.norm(wanted))
    for row in np.argsort(-cosines)[:RESULTS]:
        print(f"{cosines[row]:.4f}\t{paths[row]}")


def main() -> None:
    cores = os.cpu_count() or 1
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(required=True)

    def command(run, summary: str, *paths: str) -> argparse.ArgumentParser:
        subparser = commands.add_parser(run.__name__, help=summary)
        subparser.set_defaults(run=run)
        for path in paths:
            subparser.add_argument(path, type=Path)
        return subparser

    encoding = command(encode, "save the CNN vectors of a folder", "folder", "out")
    encoding.add_argument("--workers", type=int, default=cores, help="decoding processes")
    encoding.add_argument("--threads", type=int, default=max(1, cores // 2), help="for the network")
    encoding.add_argument("--batch", type=int, default=16, help="images in a batch")
    hashing = command(phash, "save the 64 pHash bits of each image of a folder", "folder", "out")
    hashing.add_argument("--workers", type=int, default=cores, help="hashing processes")
    command(query, f"print the {RESULTS} nearest images", "index", "image")
    arguments = parser.parse_args()
    arguments.run(arguments)


if __name__ == "__main__":
    main()
