"""Small runs, a machine that has just started, and a library on a network drive.

Usage: python -m tools.benchmarks.machines FOLDER [step] [cold] [nas]

FOLDER is that of scale.py. `cold` needs Linux, and the million that it leaves there.
"""

import os
import shutil
import statistics
import sys
import time
from itertools import pairwise
from pathlib import Path

from cbir_index import Collection
from tools.benchmarks.harness import CBIR, photos, run, scratch, seconds, show
from tools.benchmarks.scale import hundred_thousand
from tools.checks.slow_drive import slow_drive

COUNTS = 100, 290, 310, 780, 820, 1600


def step(folder):
    """Without a step, the time for an image only falls as there are more."""
    with scratch() as place:
        for count in COUNTS:
            (place / str(count)).mkdir()
            for number, path in enumerate(photos("corel10k")[::3][:count]):
                shutil.copyfile(path, place / str(count) / f"{number}.jpg")

        def index(count, model):
            shutil.rmtree(place / "c", ignore_errors=True)
            command = CBIR, "index", place / str(count), "-c", place / "c", "--model", model
            return seconds(lambda: run(*command))

        for model in ("none", "fast"):
            rounds = [[index(count, model) for count in COUNTS] for _ in range(5)]
            took = [statistics.median(each) for each in zip(*rounds, strict=True)]
            for count, each in zip(COUNTS, took, strict=True):
                show(f"Indexing {count} small photos, model {model}, seconds", each)
            per_image = [each / count for count, each in zip(COUNTS, took, strict=True)]
            rise = max(after / before for before, after in pairwise(per_image))
            show("  largest rise of the time for an image, to the next count", rise, at_most=1.05)


def evict(*folders):
    """Drop these files from the system's cache, as a restart does."""
    os.sync()
    for path in (each for folder in folders for each in Path(folder).rglob("*") if each.is_file()):
        with open(path, "rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def cold(folder):
    images, collections = hundred_thousand(folder), {}
    for count in (49_000, 50_000):  # on either side of where shortlists begin
        collections[count] = Collection(folder / f"{count}.cbir")
        parts = [path for number in range(5) for path in sorted((images / str(number)).iterdir())]
        collections[count].index(parts[: count // 100], model="fast")
        collections[count].close()
    collections[1_000_000] = Collection(folder / "million")
    for count, collection in collections.items():
        for method in ("classic", "learned", "paper"):
            times = {"cold": [], "warm": []}
            for query in photos("caltech25")[::150]:
                command = CBIR, "search", query, "--method", method, "-c", collection.path
                evict(collection.path)
                for each in times.values():
                    each.append(seconds(lambda command=command: run(*command)))
            first, second = map(statistics.median, times.values())
            name = f"{count:,} images, {method}: a cold search, {first:.2f} s, over a warm one"
            show(name, first / second, at_most=3)


def serial_walk(folder):
    with os.scandir(folder) as entries:
        for entry in entries:
            serial_walk(entry.path) if entry.is_dir() else entry.stat()


def nas(folder):
    images = hundred_thousand(folder)
    (collection := Collection(folder / "100000.cbir")).index(images)
    show("An unchanged 100,000 on a local drive, seconds", seconds(collection.index, 3))
    with slow_drive(images, lambda: time.sleep(0.001)):
        ours, serial = seconds(collection.index, 3), seconds(lambda: serial_walk(images))
    name = f"With 1 ms a call, {ours:.1f} s; a serial walk takes so many times that"
    show(name, serial / ours, at_least=5)


if __name__ == "__main__":
    for part in (step, cold, nas):
        if part.__name__ in (sys.argv[2:] or [part.__name__]):
            part(Path(sys.argv[1]).resolve())
