"""Recognition against its targets.

python -m tools.benchmarks.recognition [classic] [fast] [best] [words-fast]
"""

import csv
import sys
from collections import defaultdict

import numpy as np
from PIL import Image

from cbir_index import Collection
from tools.benchmarks.harness import data, scratch, show

TARGETS = {
    "classic": {"cells": 0.83, "per concept": 0.75, "top-1": 0.77, "alarms": 0.15},
    "fast": {},
    "words-fast": {},
    "best": {"cells": 0.95, "remaining": 0.95, "top-1": 0.95, "alarms": 0.05, "boxes": 0.7},
}


def cells(split):
    """The labelled cells of the 6×6 grid, as (photo, row, column, label)."""
    with open(data("scenes") / "cells.csv", newline="") as file:
        return [
            (data("scenes") / "images" / x["image"], int(x["row"]), int(x["column"]), x["label"])
            for x in csv.DictReader(file)
            if x["split"] == split
        ]


def cell_box(size, row, column, grid=6):
    left, right = (step * size[0] // grid for step in (column, column + 1))
    top, bottom = (step * size[1] // grid for step in (row, row + 1))
    return left, top, right - left, bottom - top


def teach_cells(collection, taught, **options):
    for photo, row, column, label in taught:
        with Image.open(photo) as image:
            box = cell_box(image.size, row, column)
        collection.teach("concept", label, photo, box=box, **options)


def cell_hits(collection, tested, **options):
    """For each concept, whether each of its cells was named rightly. Unknown is wrong."""
    photos = sorted({cell[0] for cell in tested})
    results = dict(zip(photos, collection.recognize(photos, **options), strict=True))
    hits = defaultdict(list)
    for photo, row, column, label in tested:
        hits[label].append(results[photo].grid[row][column] == label)
    return hits


def accuracy(hits):
    return np.concatenate(list(hits.values())).mean()


def object_photos(split):
    return sorted((data("objects") / split).rglob("*.jpg"))


def first_objects(collection, photos, **options):
    results = collection.recognize(photos, **options)
    return [result.objects[0] if result.objects else None for result in results]


def top_one(photos, firsts):
    pairs = zip(photos, firsts, strict=True)
    return np.mean([bool(first) and first.label == photo.parent.name for photo, first in pairs])


def overlap(box, photo):
    """IoU of a box with the bounds of the photo's mask."""
    with Image.open(photo.with_suffix(".mask.png")) as mask:
        left, top, right, bottom = mask.getbbox()
    x, y, width, height = box
    across, down = min(x + width, right) - max(x, left), min(y + height, bottom) - max(y, top)
    shared = max(across, 0) * max(down, 0)
    return shared / (width * height + (right - left) * (bottom - top) - shared)


def concept_figures(collection, **options):
    hits = cell_hits(collection, cells("test"), **options)
    return {"cells": accuracy(hits), "per concept": np.mean([*map(np.mean, hits.values())])}


def object_figures(collection, **options):
    photos = object_photos("test")
    firsts = first_objects(collection, photos, min_probability=0, **options)
    present = [first if first and first.probability >= 50 else None for first in firsts]
    boxes = [
        bool(x) and overlap(x.box, photo) >= 0.5 for photo, x in zip(photos, firsts, strict=True)
    ]
    return {
        "top-1": top_one(photos, firsts),
        "remaining": top_one(photos, present),
        "alarms": np.mean(
            [*map(bool, first_objects(collection, object_photos("none"), **options))]
        ),
        "boxes": np.mean(boxes),
    }


def show_figures(name, figures, targets):
    titles = {
        "cells": "cell accuracy",
        "per concept": "cell accuracy, mean per concept",
        "top-1": "object top-1 before the absent rule",
        "remaining": "object top-1 with the absent rule",
        "alarms": "alarms on photos without a taught object",
        "boxes": "boxes with IoU ≥ 0.5",
    }
    for key, value in figures.items():
        side = "at_most" if key == "alarms" else "at_least"
        show(f"{name}: {titles[key]}", value, **{side: targets.get(key)})


def main(names):
    with (
        scratch() as folder,
        Collection(folder / "a") as scenes,
        Collection(folder / "b") as things,
    ):
        teach_cells(scenes, cells("teach"))
        things.teach_folder("object", data("objects") / "teach")
        for name in names:
            options = {"method": name} if name == "classic" else {"model": name}
            figures = concept_figures(scenes, **options) | object_figures(things, **options)
            show_figures(name, figures, TARGETS[name])


if __name__ == "__main__":
    main(sys.argv[1:] or [*TARGETS])
