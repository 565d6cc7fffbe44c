"""Search by words and by sketch: its quality, and its speed beside rclip.

Usage: python -m tools.benchmarks.words FOLDER [PART]...

The parts are captions, objects, products, corel and rclip.

FOLDER keeps the collections between runs. `rclip` needs that program on PATH or in `RCLIP`, and its
model in `RCLIP_DATADIR`; see `rclip_stand_in.py`.
"""

import csv
import os
import shutil
import statistics
import sys
from pathlib import Path

import numpy as np

from cbir_index import Collection
from cbir_index.extractors.words import choose_words
from tools.benchmarks.harness import CBIR, data, photos, run, scratch, seconds, show
from tools.benchmarks.words_phrases import ABSENT, LANGUAGES, NAMES


def indexed(folder, images, words="fast"):
    collection = Collection(folder / f"{images.replace('/', '-')}-{words}")
    collection.index(data(images), words=words)
    return collection


def hits(collection, k, *images, **query):
    """Words go by the pictures alone, since names and folders may give the answers away."""
    method = "words" if "text" in query else None
    return collection.search(list(images), k, method=method, record=False, **query).hits


def right(found, folder_name):
    return [Path(hit.path).parent.name == folder_name for hit in found]


def read_captions():
    with data("captions/captions.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def captions(folder):
    for size, target in ("fast", 0.73), ("best", 0.78):
        collection, first, tenth, likely = indexed(folder, "captions/images", size), [], [], []
        for row in read_captions():
            found = hits(collection, 10, text=row["caption"])
            own = [hit for hit in found if Path(hit.path).name == row["image"]]
            first.append(own == found[:1])
            tenth.append(bool(own))
            likely += [hit.likely for hit in own]
        show(f"captions, {size}: R@1", np.mean(first), at_least=target)
        show("  R@10", np.mean(tenth))
        show("  of those, the share that is likely", np.mean(likely))


def objects(folder):
    collection, precisions = indexed(folder, "caltech25"), []
    for place, language in enumerate(LANGUAGES):
        found = [right(hits(collection, 20, text=NAMES[name][place]), name) for name in NAMES]
        precisions.append(np.mean(found))
        target = 0.9 if place else 0.97
        show(f"caltech25 by class name, {language}: P@20", precisions[-1], at_least=target)
    show("  the five other languages", np.mean(precisions[1:]), at_least=0.9)

    likely = [
        each
        for name in NAMES
        for each in right(hits(collection, 750, text=NAMES[name][0], only_likely=True), name)
    ]
    show("likely: recall", sum(likely) / len(photos("caltech25")), at_least=0.95)
    show("  precision", np.mean(likely), at_least=0.85)
    silent = [not hits(collection, 1, text=name, only_likely=True) for name in ABSENT]
    show("  absent things with no likely hit", np.mean(silent), at_least=0.8)

    sketches = sorted(data("sketches").glob("*/*.png"))
    found = [right(hits(collection, 10, sketch=path), path.parent.name) for path in sketches]
    show("sketches to caltech25: P@10", np.mean(found), at_least=0.55)


def products(folder):
    collection, queries = indexed(folder, "products/shelf"), data("products/catalogue").iterdir()
    found = [right(hits(collection, 5, path), path.stem) for path in queries]
    show("products, catalogue to shelf: P@5", np.mean(found), at_least=0.65)


def corel(folder):
    alone = indexed(folder, "corel10k")
    if not (path := folder / "corel10k-both").exists():
        shutil.copytree(alone.path, path)
    both = Collection(path)
    both.index(data("corel10k"), model="best")
    for name, collection, target in ("words alone", alone, 0.92), ("with `best`", both, 0.95):
        [found] = (
            each for each in collection.evaluate("learned", 20) if each.metric == "precision@20"
        )
        show(f"Corel-10K by example, {name}: P@20", found.value, at_least=target)


def rclip(_):
    program, models = os.environ.get("RCLIP", "rclip"), Path(os.environ["RCLIP_DATADIR"])
    choose_words("fast")
    sets = {
        "camera-size JPEGs": (sorted(data("camera").glob("*.[jJ]*")) * 40, 2),
        "small photos": (photos("caltech25")[::2], 1.25),
    }
    for name, (files, target) in sets.items():
        with scratch() as folder:
            pictures, theirs, ours = folder / "pictures", folder / "rclip", folder / "cbir"
            for each in pictures, theirs:
                each.mkdir()
            for number, path in enumerate(files):  # Distinct bytes, so that no copy is reused.
                (pictures / f"{number}.jpg").write_bytes(path.read_bytes() + b"%d" % number)
            for each in filter(Path.is_dir, models.iterdir()):
                (theirs / each.name).symlink_to(each.resolve())
            peer = "env", "-C", pictures, f"RCLIP_DATADIR={theirs}", program
            _compare(
                f"Indexing {len(files)} {name}",
                [[*peer, "a photo"]],
                [[CBIR, "index", pictures, "--words", "fast", "-c", ours]],
                target,
            )
            if target < 2:
                phrases = [row["caption"] for row in read_captions()[:18:2]]
                _compare(
                    "A search for new words from the shell",
                    [[*peer, "-n", phrase] for phrase in phrases],
                    [[CBIR, "search", phrase, "-c", ours] for phrase in phrases],
                    2,
                )


def _compare(name, theirs, ours, target):
    """The median seconds of each side's commands, which take turns."""
    pairs = zip(theirs, ours, strict=True)
    times = [[seconds(lambda each=each: run(*each)) for each in pair] for pair in pairs]
    peer, own = map(statistics.median, zip(*times, strict=True))
    show(f"{name}: {own:.2f} s, and rclip {peer:.2f} s; ratio", peer / own, at_least=target)


if __name__ == "__main__":
    parts = {each.__name__: each for each in (captions, objects, products, corel, rclip)}
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]))
