"""Indexing and search speed, beside imagededup's CNN in the same run.

Usage: python -m tools.benchmarks.speed PEER_PYTHON

PEER_PYTHON is the peer's interpreter; peers/imagededup_peer.py says how to make it.
"""

import json
import os
import shutil
import statistics
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image

from cbir_index import Collection
from tools.benchmarks.harness import CBIR, data, photos, run, scratch, seconds, show
from tools.samples.media import with_preview

PEER = Path(__file__).parent / "peers/imagededup_peer.py"
STARTED = """
import pathlib, sys, tempfile, time
from cbir_index import Collection
images, collection, model = sys.argv[1:]
with tempfile.TemporaryDirectory() as folder, Collection(folder) as first:
    first.index(next(pathlib.Path(images).rglob("*.jpg")), model=model)
started = time.perf_counter()
Collection(collection).index(images, model=model)
print(time.perf_counter() - started)
"""


def camera_photos(count):
    """Distinct crops of 85% to 100% a side of the two camera photos, some mirrored."""
    rng, originals = (
        np.random.default_rng(0),
        [Image.open(each) for each in sorted(data("camera").iterdir())],
    )
    for number in range(count):
        original = originals[number % 2]
        corner = (rng.uniform(0, 0.075, 4) * [1, 1, -1, -1] + [0, 0, 1, 1]) * (original.size * 2)
        crop = original.crop(corner.astype(int).tolist())
        yield crop.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if number % 4 > 1 else crop


def write_camera_photos(plain, previewed, count=120):
    """Each without and with the preview of 1,616 pixels that many cameras embed."""
    plain.mkdir()
    previewed.mkdir()
    for number, photo in enumerate(camera_photos(count)):
        photo.save(plain / f"{number}.jpg", quality=90)
        preview = photo.resize((1616, round(1616 * photo.height / photo.width)), reducing_gap=1)
        (previewed / f"{number}.jpg").write_bytes(with_preview(photo, preview))


def peer_rates(python, images, vectors):
    """Images a second with its better setting: for the whole command, and for encoding alone."""
    rates = []
    for setting in ([], ["--workers", 0, "--threads", os.cpu_count()]):
        started = time.perf_counter()
        report = json.loads(run(python, PEER, "encode", images, vectors, *setting).splitlines()[-1])
        rates.append(
            [report["images"] / each for each in (time.perf_counter() - started, report["seconds"])]
        )
    return np.max(rates, axis=0)


def our_rate(images, collection, model):
    """Images a second for the whole command."""

    def index():
        shutil.rmtree(collection, ignore_errors=True)
        run(CBIR, "index", images, "-c", collection, "--model", model)

    return len(list(images.rglob("*.jpg"))) / seconds(index, 1 if model == "best" else 3)


def describing_rate(images, collection, model):
    """Images a second with Python and the model started, as the peer's encoding is timed."""

    def index():
        shutil.rmtree(collection, ignore_errors=True)
        return float(run(sys.executable, "-c", STARTED, images, collection, model))

    return len(list(images.rglob("*.jpg"))) / statistics.median(index() for _ in range(3))


def indexing(python, folder):
    write_camera_photos(folder / "camera", folder / "previewed")
    for name, images, targets in (
        ("camera", folder / "camera", {"none": 5, "fast": 5}),
        ("camera with previews", folder / "previewed", {"none": 10, "fast": 10}),
        ("corel10k", data("corel10k"), {"none": 6, "fast": 3}),
    ):
        whole, encoding = peer_rates(python, images, folder / "peer.npz")
        show(f"{name}: peer, images a second, whole command", whole)
        show(f"{name}: peer, images a second, encoding alone", encoding)
        for model, target in targets.items():
            show(
                f"{name}: model {model}, images a second",
                rate := our_rate(images, folder / model, model),
            )
            show("  over the peer's whole command", rate / whole, at_least=target)
            show("  over the peer's encoding alone", rate / encoding, at_least=target)
            started = describing_rate(images, folder / model, model)
            show("  the same, without our own start", started / encoding)
    show(
        "corel10k: model best, images a second",
        our_rate(data("corel10k"), folder / "best", "best"),
        at_least=33,
    )
    show(
        "Disk without a model, bytes an image",
        Collection(folder / "none").info().disk_bytes / 10_000,
        at_most=8000,
    )


def searching(python, folder):
    query = photos("caltech25")[0]
    peer = seconds(lambda: run(python, PEER, "query", folder / "peer.npz", query), 3)
    show("One-shot search: peer, seconds", peer)
    commands = {
        model: [CBIR, "search", query, "-c", folder / model] for model in ("none", "fast", "best")
    }
    commands["imports"] = [sys.executable, "-c", "import numpy, faiss, cv2, typer"]
    commands["again"] = [CBIR, "index", data("corel10k"), "-c", folder / "none"]
    rounds = [
        [seconds(lambda each=each: run(*each)) for each in commands.values()] for _ in range(21)
    ]
    took = dict(zip(commands, np.median(rounds, axis=0), strict=True))
    for model, target in (("none", 8), ("fast", 5), ("best", 5)):
        show(
            f"One-shot search, model {model} ({took[model]:.3f} s): times faster",
            peer / took[model],
            at_least=target,
        )
    show(
        f"One-shot search over the bare imports ({took['imports']:.3f} s)",
        took["none"] / took["imports"],
        at_most=1.5,
    )
    show(
        "Indexing an unchanged Corel-10K over a one-shot search",
        took["again"] / took["none"],
        at_most=2,
    )
    for model, target in (("none", 10), ("fast", None), ("best", None)):
        search = Collection(folder / model).search
        times = [
            seconds(lambda each=each, search=search: search(each))
            for each in photos("caltech25")[::3]
        ]
        show(
            f"Warm library search for a new image, model {model}, ms",
            1e3 * statistics.median(times),
            at_most=target,
        )


if __name__ == "__main__":
    with scratch() as root:
        indexing(sys.argv[1], root)
        searching(sys.argv[1], root)
