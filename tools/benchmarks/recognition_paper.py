"""The semantic paper's tables, and the shortlist against the full scan.

python -m tools.benchmarks.recognition_paper [concepts] [objects] [shortlist]
"""

import sys
from collections import Counter
from contextlib import contextmanager
from itertools import cycle, islice, product

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

from cbir_index import Collection
from cbir_index.recognition.options import PaperOptions
from tools.benchmarks.harness import data, scratch, seconds, show
from tools.benchmarks.recognition import (
    accuracy,
    cell_box,
    cell_hits,
    cells,
    concept_figures,
    first_objects,
    object_figures,
    object_photos,
    show_figures,
    teach_cells,
    top_one,
)

CONCEPTS = ["sky", "tree", "road", "grass", "water", "building", "mountain"]  # as in scenes/labels
COLORS = ["hsi", "grey", "rgb"]


@contextmanager
def new_collection():
    with scratch() as folder, Collection(folder / "taught") as collection:
        yield collection


def cells_of_grid(grid):
    """The test photos' cells in which 75% of the pixels have one concept."""
    tested = []
    for photo in sorted({cell[0] for cell in cells("test")}):
        with Image.open(data("scenes") / "labels" / f"{photo.stem}.png") as image:
            truth = np.asarray(image)
        for row, column in product(range(grid), repeat=2):
            x, y, width, height = cell_box(truth.shape[::-1], row, column, grid)
            counts = np.bincount(truth[y : y + height, x : x + width].ravel())
            if counts.max() >= 0.75 * counts.sum() and counts.argmax() < len(CONCEPTS):
                tested.append((photo, row, column, CONCEPTS[counts.argmax()]))
    return tested


def ranked(items, label_of):
    """Each item beside how many of its label came before it."""
    seen = Counter()
    for item in items:
        yield seen[label_of(item)], item
        seen[label_of(item)] += 1


def concept_tables():
    tested, taught = cells("test"), list(ranked(cells("teach"), lambda cell: cell[3]))
    with new_collection() as scenes:
        for count in range(10, 51, 10):
            teach_cells(scenes, [cell for rank, cell in taught if count - 10 <= rank < count])
            hits = cell_hits(scenes, tested, method="paper")
            show(f"Table II(a): {count} examples a concept", accuracy(hits))
        show_figures("paper", concept_figures(scenes, method="paper"), {})
        for grid in range(4, 11):
            hits = cell_hits(scenes, cells_of_grid(grid), method="paper", grid=grid)
            show(f"Table I: {grid}×{grid} grid", accuracy(hits))
        for factor in ("d", "od", "rd"):
            hits = cell_hits(scenes, tested, paper=PaperOptions(factor=factor))
            for label in CONCEPTS:
                show(f"Table V: {factor.upper()}, {label}", np.mean(hits[label]))
            show(f"Table V: {factor.upper()}, all cells", accuracy(hits))
        for count in (7, 5, 1):
            for label in {each.label for each in scenes.labels()} - set(CONCEPTS[:count]):
                scenes.forget(label)
            kept = [cell for cell in tested if cell[3] in CONCEPTS[:count]]
            for colors in COLORS:
                hits = cell_hits(scenes, kept, paper=PaperOptions(colors=colors))
                show(f"Tables II(b) and IV: {count} concepts, {colors}", accuracy(hits))


def object_tables():
    tested, taught = object_photos("test"), list(ranked(object_photos("teach"), lambda x: x.parent))
    with new_collection() as things:
        for count in (1, 3, 7, 10, 15, 20):
            for photo in (photo for rank, photo in taught if rank < count):
                things.teach(
                    "object", photo.parent.name, photo, mask=photo.with_suffix(".mask.png")
                )
            firsts = first_objects(things, tested, method="paper")
            show(f"Table VII(a): up to {count} examples an object", top_one(tested, firsts))
        show_figures("paper", object_figures(things, method="paper"), {})
        for count in (10, 5, 1):
            for each in things.labels()[count:]:
                things.forget(each.label)
            names = {each.label for each in things.labels()}
            kept = [photo for photo in tested if photo.parent.name in names]
            for colors in COLORS:
                firsts = first_objects(things, kept, paper=PaperOptions(colors=colors))
                show(f"Tables VII(b) and IX: {count} objects, {colors}", top_one(kept, firsts))


def write_variants(folder, count):
    """The teaching photos, cropped, mirrored and lit at random until there are `count`."""
    random = np.random.default_rng(0)
    for number, photo in enumerate(islice(cycle(object_photos("teach")), count)):
        with Image.open(photo) as image, Image.open(photo.with_suffix(".mask.png")) as mask:
            margins = (random.uniform(0, 0.12, 4) * np.tile(image.size, 2)).astype(int).tolist()
            pair = [ImageOps.crop(each, tuple(margins)) for each in (image, mask)]
        if random.random() < 0.5:
            pair = [ImageOps.mirror(each) for each in pair]
        target = folder / photo.parent.name
        target.mkdir(exist_ok=True)
        lit = ImageEnhance.Brightness(pair[0]).enhance(random.uniform(0.8, 1.2))
        lit.save(target / f"{number}.jpg", quality=95)
        pair[1].save(target / f"{number}.mask.png")


def shortlist():
    photos = object_photos("test") + object_photos("none")
    with scratch() as folder, new_collection() as things:
        write_variants(folder, 1000)
        show("examples", things.teach_folder("object", folder).added)

        def answers_and_time(options):
            things.recognize(photos[0], paper=options)  # Fitting is not part of the time.
            firsts = []
            taken = seconds(lambda: firsts.extend(first_objects(things, photos, paper=options)))
            return [first and first.label for first in firsts], taken

        short, short_time = answers_and_time(PaperOptions())
        full, full_time = answers_and_time(PaperOptions(exhaustive=True))
    same = np.mean([one == other for one, other in zip(short, full, strict=True)])
    show("shortlist: photos with the full scan's answer", same, at_least=0.95)
    show("full scan: ms a photo", 1000 * full_time / len(photos))
    show("shortlist: ms a photo", 1000 * short_time / len(photos))
    show("shortlist: times faster", full_time / short_time, at_least=10)


if __name__ == "__main__":
    parts = {"concepts": concept_tables, "objects": object_tables, "shortlist": shortlist}
    for part in sys.argv[1:] or parts:
        parts[part]()
