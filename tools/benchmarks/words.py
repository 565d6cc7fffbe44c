"""Search by words and by sketch: its quality, and its speed beside rclip and at a million images.

Usage: python -m tools.benchmarks.words FOLDER [PART]...

The parts are captions, objects, products, corel, rclip and million.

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
from cbir_index.extractors.learned import model_extractor
from cbir_index.extractors.words import choose_words, text_vectors
from cbir_index.store.index.entries import Batch, content_key, new_entries
from tools.benchmarks.harness import CBIR, data, photos, run, scratch, seconds, show
from tools.benchmarks.scale import median_ms
from tools.benchmarks.words_phrases import ABSENT, LANGUAGES, NAMES
from tools.samples.augment import blended

MILLION = 1_000_000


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


def build_million(path, real, count):
    """Only the vectors are stored."""
    words, random, store = choose_words("fast"), np.random.default_rng(0), Collection(path)._store
    tower = model_extractor(words)
    store.create()
    with store.writer() as writer:
        writer.update(models={"words": words})
        for start in range(0, count, 50_000):
            numbers = range(start, min(start + 50_000, count))
            vectors = blended(real, len(numbers), random)
            entries = new_entries(len(numbers))
            entries["hash"] = [random.bytes(16).hex() for _ in numbers]
            entries["key"] = [content_key(each) for each in entries["hash"]]
            paths = [f"/made/{number}.jpg" for number in numbers]
            writer.append(
                Batch(
                    entries, paths, {tower.name: tower.checked({words.column: vectors}, len(paths))}
                )
            )


def million(folder):
    if not (path := folder / "million").exists():
        sets = "caltech25", "captions/images", "products/shelf"
        real = np.vstack([indexed(folder, each).vectors("words").vectors for each in sets])
        shutil.rmtree(unfinished := folder / "unfinished", ignore_errors=True)
        build_million(unfinished, real, MILLION)
        unfinished.rename(path)
    collection = Collection(path)
    phrases = [row["caption"] for row in read_captions()[::40]] + [
        each[0] for each in NAMES.values()
    ]
    show("Images", collection.info().images)
    # The first round encodes each phrase, and the process remembers it.
    warm = median_ms(lambda phrase: hits(collection, 20, text=phrase), phrases)
    show("A warm search after the text is encoded, ms", warm, at_most=20)
    show("  its share of the exhaustive top 20", _overlap(collection, phrases), at_least=0.95)


def _overlap(collection, phrases):
    """One pass over the stored vectors serves all phrases, where `exhaustive` takes one each."""
    snapshot, targets = collection._store.snapshot(), text_vectors(phrases)
    parts = np.array_split(np.arange(snapshot.rows), 1 + snapshot.rows // 10_000)
    column = snapshot.spaces["words"].column
    cosines = np.hstack([targets @ snapshot.take(column, rows).astype("f4").T for rows in parts])
    best = [snapshot.paths(np.argpartition(each, -20)[-20:]) for each in cosines]
    return np.mean(
        [
            hit.path in paths
            for phrase, paths in zip(phrases, best, strict=True)
            for hit in hits(collection, 20, text=phrase)
        ]
    )


if __name__ == "__main__":
    parts = {each.__name__: each for each in (captions, objects, products, corel, rclip, million)}
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]))
