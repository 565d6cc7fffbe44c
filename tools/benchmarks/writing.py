"""Reading the writing in pictures: its speed and the words found, beside RapidOCR's defaults.

Usage: python -m tools.benchmarks.writing FOLDER [PART]...

The parts are library, street, receipts, screenshots and limits. FOLDER keeps the pictures that are
made, and the collections that `writing_search` searches. Both readers get all cores of the process.
"""

import csv
import re
import shutil
import sys
import time
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from rapidocr import RapidOCR

from cbir_index import Collection
from cbir_index.extractors.writing.extractor import choose_ocr
from cbir_index.workers.pools import core_count
from tools.benchmarks.harness import CBIR, data, photos, run, scratch, show
from tools.samples.writing import lettered, made_up_words, screenshot

# Size, font size, lines, words a line, and dark mode.
SCREENS = {
    "phone": ((1170, 2532), 40, 20, 4, False),
    "phone-dark": ((1080, 2400), 30, 20, 5, True),
    "laptop": ((1366, 768), 12, 20, 6, False),
    "desktop-dark": ((1920, 1080), 13, 20, 6, True),
    "retina": ((2880, 1800), 26, 20, 6, False),
    "4k": ((3840, 2160), 13, 20, 6, False),
    "long": ((1080, 21600), 32, 60, 4, False),
}


def squeezed(text):
    return re.sub(r"[\W_]", "", text.lower())


def true_words():
    """By path, the transcribed words of four or more letters or digits."""
    words = defaultdict(list)
    with data("writing/words.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            own = map(squeezed, row["text"].split())
            words[data("writing") / row["image"]] += [each for each in own if len(each) >= 4]
    return words


def timed(work):
    """What a call returns, and its seconds: by the clock, and of the processor."""
    started = np.array([time.perf_counter(), time.process_time()])
    return work(), [time.perf_counter(), time.process_time()] - started


def beside_peer(name, folder, pictures, words, *, times_as_fast=None, share=None):
    """Index a folder of fewer than 300 pictures, which keeps all work in this process."""
    paths = sorted(pictures.iterdir())
    threads = {"EngineConfig.onnxruntime.intra_op_num_threads": core_count()}
    peer = RapidOCR(params={"Global.log_level": "error", **threads})
    peer(np.asarray(lettered(["Both load their models first"])))
    choose_ocr()
    shutil.rmtree(folder / f"{name}.cbir", ignore_errors=True)
    with Collection(folder / f"{name}.cbir") as collection:
        _, own_seconds = timed(lambda: collection.index(pictures, ocr=True))
        ours = [[line.text for line in collection.writing(path)] for path in paths]
    theirs, peer_seconds = timed(lambda: [peer(path).txts or () for path in paths])

    def found(read):
        texts = (squeezed("".join(lines)) for lines in read)
        return np.mean([w in text for x, text in zip(paths, texts, strict=True) for w in words[x]])

    show(f"{name}: processor seconds a picture, all of `index`", own_seconds[1] / len(paths))
    show("  RapidOCR's", peer_seconds[1] / len(paths))
    for label, ratio in zip(("clock", "processor"), peer_seconds / own_seconds, strict=True):
        show(f"  times as fast, by the {label}", ratio, at_least=times_as_fast)
    show("  words found", found(ours))
    show("  RapidOCR's", found(theirs))
    show("  as a share of RapidOCR's", found(ours) / found(theirs), at_least=share)


def library(folder):
    """40 photos of 12 megapixels: 4 street scenes, 4 receipts on a lawn, and 32 without writing."""
    (pictures := folder / "library").mkdir(parents=True, exist_ok=True)
    rng, truth, words = np.random.default_rng(0), true_words(), defaultdict(list)
    cameras = sorted(data("camera").iterdir())
    plain = cameras * 4 + photos("caltech25")[7::62][:12] + photos("corel10k")[7::830][:12]
    streets = [data(f"writing/street/{n}.jpg") for n in (45, 55, 65, 75)]
    receipts = [data(f"writing/receipts/{n}.jpg") for n in (150, 165, 180, 195)]
    for number, source in enumerate(plain + streets + receipts):
        words[path := pictures / f"{number}.jpg"] = truth[source]
        if not path.exists():
            image = Image.open(cameras[0] if source in receipts else source).convert("RGB")
            image = image.resize((4000, 3000), Image.Resampling.BICUBIC)
            if source in receipts:
                paper = Image.open(source).convert("RGB")
                image.paste(paper.resize((paper.width * 2800 // paper.height, 2800)), (1200, 100))
            grainy = np.asarray(image) + rng.normal(0, 3, (3000, 4000, 1)).astype(np.float32)
            Image.fromarray(grainy.clip(0, 255).astype(np.uint8)).save(path, quality=92)
    beside_peer("library", folder, pictures, words, times_as_fast=4)


def street(folder):
    beside_peer("street", folder, data("writing/street"), true_words(), times_as_fast=1, share=0.9)


def receipts(folder):
    pictures = data("writing/receipts")
    beside_peer("receipts", folder, pictures, true_words(), times_as_fast=1, share=0.95)


def screenshots(folder):
    (pictures := folder / "screenshots").mkdir(parents=True, exist_ok=True)
    words = {}
    for seed, (name, looks) in enumerate(SCREENS.items(), 100):
        image, written = screenshot(seed, *looks)
        image.save(pictures / f"{name}.png")
        words[pictures / f"{name}.png"] = [*map(squeezed, written)]
    beside_peer("screenshots", folder, pictures, words, share=0.95)


def limits(_):
    """The worst pictures, each in a command of its own. It needs GNU time."""
    rng = np.random.default_rng(0)
    scribbles = np.full((1500, 2000, 3), 255, np.uint8)
    for corner in np.mgrid[5:1990:9, 5:1490:18].reshape(2, -1).T:
        cv2.polylines(scribbles, [np.int32(rng.random((4, 2)) * (7, 10) + corner)], False, 0)
    lines = [" ".join(made_up_words(rng, 48)) for _ in range(1900)]
    worst = {
        "a texture of scribbles": Image.fromarray(scribbles),
        "a page of 80,000 letters": lettered(lines[:230], (2480, 3508), 13, 15),
        "a long screenshot of 450,000": lettered(lines, (1500, 30000), 13, 15),
    }
    for name, image in worst.items():
        with scratch() as folder:
            image.save(folder / "worst.png")
            command = CBIR, "index", folder / "worst.png", "--ocr", "-c", folder / "c"
            run("/usr/bin/time", "-o", folder / "used", "-f", "%U %S %M", *command)
            user, system, kilobytes = map(float, (folder / "used").read_text().split())
            show(f"{name}: processor seconds", user + system)
            show("  peak memory, MB", kilobytes / 1024)
            read = Collection(folder / "c").writing(folder / "worst.png")
            show("  letters read", sum(len(each.text) for each in read))


if __name__ == "__main__":
    parts = {each.__name__: each for each in (library, street, receipts, screenshots, limits)}
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]).resolve())
