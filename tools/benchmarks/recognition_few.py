"""Recognition when only a few labels are taught, and what marks add.

python -m tools.benchmarks.recognition_few [classic] [fast] [best] [words]
"""

import shutil
import sys
from collections import defaultdict

import numpy as np
from PIL import Image

from cbir_index import Collection
from tools.benchmarks.harness import data, scratch, show
from tools.benchmarks.recognition import cells, first_objects, object_photos, teach_cells, top_one

SURFACES = ["sky", "tree", "road", "grass", "water", "building", "mountain"]  # as in `labels/`
CHOICES = [
    ("sky", "grass", "water"),
    ("sky", "grass"),
    ("tree", "road"),
    ("water", "building"),
    ("sky", "tree", "building"),
    ("road", "grass", "water"),
    ("road", "building"),
    ("sky", "water"),
]
RARE = ("sky", "mountain")
MODELS = {
    "classic": {},
    "fast": {"model": "fast"},
    "best": {"model": "best"},
    "words": {"words": "fast"},
}


def scene_library(folder):
    """Copies of 250 photos that teach nothing, and each one's share of every surface."""
    taught = {cell[0] for cell in cells("teach")}
    others = sorted({*(data("scenes") / "images").glob("*.jpg")} - taught)
    folder.mkdir()
    truth = {}
    for photo in np.random.default_rng(16).permutation(others)[:250]:
        with Image.open(data("scenes") / "labels" / f"{photo.stem}.png") as labels:
            shares = np.bincount(np.ravel(labels), minlength=256) / (labels.width * labels.height)
        truth[str(shutil.copy(photo, folder))] = dict(zip(SURFACES, shares, strict=False))
    return truth


def forget_all(collection, kind):
    """A label of the other kind keeps the images' features, which go with the last label."""
    collection.teach("object" if kind == "concept" else "concept", "grey", Image.new("L", (32, 32)))
    for each in collection.labels():
        if each.kind == kind:
            collection.forget(each.label)


def teach_only(collection, labels, examples=50):
    forget_all(collection, "concept")
    for label in labels:
        teach_cells(collection, [cell for cell in cells("teach") if cell[3] == label][:examples])


def hits(collection, label):
    return collection.search(has=f"{label}:20", k=250)


def precision_and_recall(collection, truth, label):
    """A hit is right with 5% of the label. Recall is over the photos with 30%."""
    found = {hit.path for hit in hits(collection, label).hits}
    right = [truth[path][label] >= 0.05 for path in found]
    return np.mean(right or 0), np.mean([p in found for p in truth if truth[p][label] >= 0.3])


def marked_and_undone(collection, truth, label, choose):
    """The unmarked wrong hits and right hits, before and after the chosen ones are marked."""
    before = hits(collection, label)
    right = {path: shares[label] >= 0.05 for path, shares in truth.items()}
    chosen = choose([hit.path for hit in before.hits], right)

    def mark(**options):
        for path in chosen:
            (collection.select if right[path] else collection.reject)(
                before.search_id, path, **options
            )

    mark()
    after = hits(collection, label)
    mark(undo=True)
    rest = [[right[h.path] for h in each.hits if h.path not in chosen] for each in (before, after)]
    return np.array([[each.count(value) for each in rest] for value in (False, True)])


def first_ten(paths, right):
    return paths[:10]


def any_ten(paths, right):
    return [*np.random.default_rng(0).permutation(paths)[:10]]


def mistakes_first(paths, right):
    """The first five wrong hits, but at most half of them, and the first right ones."""
    wrong = [path for path in paths if not right[path]]
    return (wrong[: min(5, len(wrong) // 2)] + [path for path in paths if right[path]])[:10]


def concepts(name, folder, truth):
    with Collection(folder / f"{name}-scenes") as collection:
        collection.index(folder / "scenes", **MODELS[name])
        targets = (0.75, 0.70, 0.60) if name == "classic" else (0.85, 0.80, 0.80)
        for examples in (50, 5):
            figures, marks = [], defaultdict(int)
            for labels in CHOICES:
                teach_only(collection, labels, examples)
                figures += [precision_and_recall(collection, truth, label) for label in labels]
                for label, (precision, _) in zip(labels, figures[-len(labels) :], strict=True):
                    for choose in (mistakes_first, any_ten, first_ten) if precision < 0.95 else ():
                        marks[choose] += marked_and_undone(collection, truth, label, choose)
            values = *np.mean(figures, axis=0), np.min(figures, axis=0)[0]
            titles = "mean precision", "mean recall", "worst precision"
            for title, value, target in zip(titles, values, targets, strict=True):
                least = target if examples == 50 else None
                show(f"{name}, {examples} examples: {title}", value, at_least=least)
            for choose, (wrong, right) in marks.items():
                title = f"{name}, {examples} examples, marks on {choose.__name__}"
                least = 1 / 3 if choose is mistakes_first else None
                show(
                    f"{title}: cut of {wrong[0]} wrong hits",
                    1 - wrong[1] / wrong[0],
                    at_least=least,
                )
                show(f"{title}: loss of right hits", 1 - right[1] / right[0])
        teach_only(collection, RARE)
        precision, recall = precision_and_recall(collection, truth, "mountain")
        show(f"{name}: mountain, precision", precision)
        show(f"{name}: mountain, recall", recall)


def objects(name, folder):
    """One to three of the ten classes are taught, and the photos of all ten and of none indexed."""
    classes = sorted(each.name for each in (data("objects") / "teach").iterdir())
    figures = []
    with Collection(folder / f"{name}-objects") as collection:
        for split in ("test", "none"):
            collection.index(data("objects") / split, exclude="*.mask.png", **MODELS[name])
        for seed in range(9):
            labels = np.random.default_rng(seed).permutation(classes)[: 1 + seed % 3].tolist()
            for label in labels:
                collection.teach("object", label, [*(data("objects") / "teach" / label).iterdir()])
            for label in labels:
                own = {str(photo) for photo in object_photos("test") if photo.parent.name == label}
                found = {hit.path for hit in collection.search(has=label, k=250).hits}
                figures.append((len(own & found) / max(len(found), 1), len(own & found) / len(own)))
            forget_all(collection, "object")
    precision, recall = np.mean(figures, axis=0)
    show(f"{name}: one to three objects, mean precision", precision)
    show(f"{name}: one to three objects, mean recall", recall)


def whole_photos(folder):
    """Ten classes of caltech25 by 20 photos each: the first ten, then four random choices."""
    classes = sorted(data("caltech25").iterdir())
    figures = []
    for seed in range(5):
        chosen = np.random.default_rng(seed).permutation(classes)[:10] if seed else classes[:10]
        with Collection(folder / f"whole-{seed}") as collection:
            tested = []
            for each in chosen:
                photos = sorted(each.glob("*.jpg"))
                collection.teach("object", each.name, photos[:20])
                tested += photos[20:]
            alarms = np.mean([*map(bool, first_objects(collection, object_photos("none")))])
            figures.append((top_one(tested, first_objects(collection, tested)), alarms))
    right, alarms = np.array(figures).T
    show("classic, whole photos: named rightly", right.mean(), at_least=0.4)
    show("classic, whole photos: the same, for the worst choice", right.min())
    show("classic, whole photos: alarms", alarms.mean(), at_most=0.15)
    show("classic, whole photos: the same, for the worst choice", alarms.max())


def main(names):
    with scratch() as folder:
        truth = scene_library(folder / "scenes")
        for name in names:
            concepts(name, folder, truth)
            objects(name, folder)
        if "classic" in names:
            whole_photos(folder)


if __name__ == "__main__":
    main(sys.argv[1:] or [*MODELS])
