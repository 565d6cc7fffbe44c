"""Things inside cluttered photos: how well they are found, and how fast among many images.

Usage: python -m tools.benchmarks.regions FOLDER [PART]...

The parts are fast, best, wordings, boxes, panoramas, thousands and million. FOLDER keeps the
collections between runs; that of a million takes 10 GB.
"""

import csv
import shutil
import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

from cbir_index import Collection
from cbir_index.extractors.extractor import ITEM
from cbir_index.extractors.learned import model_extractor
from cbir_index.extractors.regions import REGION_COUNT, regions_extractor
from cbir_index.store.index.entries import Batch, content_key, new_entries
from tools.benchmarks.harness import data, scratch, show
from tools.benchmarks.scale import median_ms
from tools.benchmarks.words import hits, indexed
from tools.benchmarks.words_phrases import GERMAN
from tools.samples.augment import blended

SMALL, LARGE = 0.02, 0.1  # shares of a photo
NEAR = 0.03  # of a photo's sides


class Clutter:
    """The labels with at least three photos, and by photo their boxes as fractions."""

    def __init__(self):
        self.sizes = {each: Image.open(each).size for each in data("clutter/images").iterdir()}
        boxes = defaultdict(lambda: defaultdict(list))
        with data("clutter/boxes.csv").open() as file:
            for row in csv.DictReader(file):
                path = data("clutter/images") / row["image"]
                box = np.divide([float(row[each]) for each in "xywh"], self.sizes[path] * 2)
                boxes[row["label"]][str(path)].append(box)
        self.boxes = {x: boxes[x] for x in sorted(boxes) if x != "person" and len(boxes[x]) >= 3}

    def largest(self, label, path):
        return max(self.boxes[label].get(path, [np.zeros(4)]), key=area)

    def in_pixels(self, box, path):
        return tuple(np.rint(box * (self.sizes[Path(path)] * 2)).astype(int).tolist())


def area(box):
    return box[2] * box[3]


def average_precision(right):
    return (np.cumsum(right) / np.arange(1, len(right) + 1))[right].mean()


def centre_is_on(hit, boxes, slack=0.0):
    centre = np.add(hit.box[:2], np.divide(hit.box[2:], 2)) / (hit.width, hit.height)
    return any((abs(centre - x[:2] - x[2:] / 2) <= x[2:] / 2 + slack).all() for x in boxes)


def quality(folder, size, targets):
    collection, clutter = indexed(folder, "clutter/images", size), Clutter()
    values = defaultdict(lambda: ([], []))  # for the labels at even and at odd places
    for number, (label, boxes) in enumerate(clutter.boxes.items()):
        found = hits(collection, len(clutter.sizes), text=label)
        right = np.array([hit.path in boxes for hit in found])
        areas = np.array([area(clutter.largest(label, hit.path)) for hit in found])
        likely, small = np.array([hit.likely for hit in found]), right[areas <= SMALL]
        shown = [hit for hit in found if hit.path in boxes]
        for name, more in {
            "mAP": [average_precision(right)],
            "mAP for small things": [average_precision(small)] if small.sum() >= 3 else [],
            "likely: precision": right[likely],
            "likely: recall of large things": likely[areas > LARGE],
            "centre on the thing": [centre_is_on(x, boxes[x.path]) for x in shown],
            "centre within 3% of it": [centre_is_on(x, boxes[x.path], NEAR) for x in shown],
            "centre on it, in the first 20 hits": [
                centre_is_on(x, boxes[x.path]) for x in shown if x.rank <= 20
            ],
        }.items():
            values[name][number % 2].extend(more)
    for (name, halves), target in zip(values.items(), targets, strict=True):
        means = " and ".join(f"{np.mean(each):.3f}" for each in halves)
        show(f"{size}: {name} (halves {means})", np.mean(np.hstack(halves)), at_least=target)
    stored = sum(each.stat().st_size for each in Path(collection.path).glob("vectors/*regions-*"))
    show("  bytes an image, with 16 for its owner", stored / len(clutter.sizes) + 16, at_most=8000)


def fast(folder):
    quality(folder, "fast", (0.73, 0.43, 0.82, 0.7, 0.6, 0.6, 0.6))


def best(folder):
    quality(folder, "best", (0.78, 0.48, 0.82, 0.7, 0.6, 0.6, 0.6))


def wordings(folder):
    def likely(text):
        return {hit.path for hit in hits(collection, 405, text=text, only_likely=True)}

    def plural(label):
        irregular = {"knife": "knives", "mouse": "mice"}
        same = label in ("skis", "scissors", "sheep", "broccoli")
        ending = "es" if label.endswith(("s", "ch", "sh")) else "s"
        return irregular.get(label, label if same else label + ending)

    collection, labels = indexed(folder, "clutter/images"), Clutter().boxes
    for name, phrases in {
        "an article": {x: f"{'an' if x[0] in 'aeiou' else 'a'} {x}" for x in labels},
        "the plural": {x: plural(x) for x in labels},
        "German": GERMAN,
    }.items():
        pairs = [(likely(label), likely(phrase)) for label, phrase in phrases.items()]
        shared = sum(len(a & b) for a, b in pairs) / sum(len(a | b) for a, b in pairs)
        show(f"likely with {name} or with the bare name: the share that is with both", shared)


def boxed_things(clutter, count, least, most):
    """Labels with over ten photos, each beside a photo and its largest box there."""
    things = [
        (label, path, box)
        for label, boxes in clutter.boxes.items()
        for path in boxes
        if len(boxes) > 10 and least <= area(box := clutter.largest(label, path)) <= most
    ]
    return [things[at] for at in np.random.default_rng(1).permutation(len(things))[:count]]


def boxes(folder):
    collection, clutter = indexed(folder, "clutter/images"), Clutter()
    right = [
        hit.path in clutter.boxes[label]
        for label, path, box in boxed_things(clutter, 150, SMALL, 0.25)
        for hit in hits(collection, 10, path, box=clutter.in_pixels(box, path))
    ]
    show("--box around a thing: P@10 for its label", np.mean(right), at_least=0.55)


def panoramas(folder):
    """A photo with a large thing, among five without, joined across or down."""
    clutter, random, joined = Clutter(), np.random.default_rng(0), {}
    with scratch() as work:
        shutil.copytree(indexed(folder, "clutter/images").path, work / "collection")
        for number, (label, path, _) in enumerate(boxed_things(clutter, 24, LARGE, 1)):
            others = sorted({*map(str, clutter.sizes)} - clutter.boxes[label].keys())
            photos = [*random.choice(others, 5)]
            photos.insert(place := number % 6, path)
            pixels = [np.asarray(Image.open(x).convert("RGB").resize((600, 600))) for x in photos]
            name = str(work / f"{number}.jpg")
            Image.fromarray(np.concatenate(pixels, number % 2)).save(name)
            absent = [x for x, boxes in clutter.boxes.items() if boxes.keys().isdisjoint(photos)]
            joined[name] = label, place, number % 2, absent
        (collection := Collection(work / "collection")).index([*joined])
        likely, placed, mistaken = [], [], []
        for name, (label, place, axis, absent) in joined.items():
            [hit] = hits(collection, 1, text=label, under=name)
            likely.append(hit.likely)
            placed.append((hit.box[1 - axis] + hit.box[3 - axis] / 2) // 600 == place)
            mistaken += [hits(collection, 1, text=x, under=name)[0].likely for x in absent[::4]]
    show("Six photos end to end: a large thing in one is likely", np.mean(likely))
    show("  an absent thing is likely", np.mean(mistaken))
    show("  the large thing's box is in that photo", np.mean(placed))


def build(path, source, count):
    """Blends of real vectors, with regions of the same photos, an eighth of whose bits flip."""
    snapshot, random = source._store.snapshot(), np.random.default_rng(0)
    words, store = snapshot.manifest.models["words"], Collection(path)._store
    tower, regions = model_extractor(words), regions_extractor(words)
    rows = np.flatnonzero(snapshot.live)
    real = snapshot.take(words.column, rows).astype(np.float32)
    own = snapshot.table(regions.name).copy_of(rows).columns
    flips = np.bitwise_and.reduce(random.integers(256, size=(3, 4096, 96), dtype=np.uint8))
    store.create()
    with store.writer() as writer:
        writer.update(models={"words": words})
        for start in range(0, count, size := 25_000):
            first, second, _ = np.random.default_rng(start).integers(len(real), size=(3, size))
            vectors = blended(real, size, np.random.default_rng(start))
            from_first = random.random((size, REGION_COUNT)) < 1 / 1.6
            photos = np.where(from_first, first[:, None], second[:, None])
            taken = (photos * REGION_COUNT + np.arange(REGION_COUNT)).ravel()
            columns = {name: each[taken] for name, each in own.items()}
            columns[regions.name] ^= flips[random.integers(len(flips), size=len(taken))]
            columns[ITEM] = np.arange(size).repeat(REGION_COUNT)
            entries = new_entries(size)
            entries["hash"] = [random.bytes(16).hex() for _ in range(size)]
            entries["key"] = [content_key(each) for each in entries["hash"]]
            entries["width"], entries["height"] = 640, 480
            tables = {
                tower.name: tower.checked({words.column: vectors}, size),
                regions.name: regions.checked(columns, size),
            }
            writer.append(Batch(entries, [f"/made/{start + x}.jpg" for x in range(size)], tables))


def among(folder, count, checked, most_ms=None):
    if not (path := folder / f"regions-{count}").exists():
        shutil.rmtree(unfinished := folder / "unfinished", ignore_errors=True)
        build(unfinished, indexed(folder, "clutter/images"), count)
        unfinished.rename(path)
    collection, phrases = Collection(path), [*Clutter().boxes][::3]

    def found(phrase, **options):
        return {hit.path for hit in hits(collection, 20, text=phrase, **options)}

    # The first round encodes each phrase, and the process remembers it.
    show(f"{count:,} images: a warm search, ms", median_ms(found, phrases), at_most=most_ms)
    started = time.process_time()
    quick = [*map(found, phrases)]
    show("  of CPU", 1e3 * (time.process_time() - started) / len(phrases))
    memory = psutil.Process().memory_info()
    show("  MB of the process's own memory", (memory.rss - getattr(memory, "shared", 0)) / 1e6)
    show("  MB with the mapped files that it has read", memory.rss / 1e6)
    step = len(phrases) // checked
    pairs = zip(phrases[::step], quick[::step], strict=True)
    shared = [len(own & found(phrase, exhaustive=True)) / 20 for phrase, own in pairs]
    show("  its share of the exhaustive top 20", np.mean(shared), at_least=0.9)


def thousands(folder):
    among(folder, 100_000, checked=13, most_ms=50)


def million(folder):
    among(folder, 1_000_000, checked=3)


if __name__ == "__main__":
    parts = {x.__name__: x for x in (fast, best, wordings, boxes, panoramas, thousands, million)}
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]))
