"""Audits, clusters, batches and the export of vectors.

Usage: python -m tools.benchmarks.datasets FOLDER [PART]...

The parts are faults, one_subject, groups, batches, growth and export.

FOLDER keeps the collections between runs. It may be that of scale.py, whose 100,000
files and million descriptors serve here too.
"""

import shutil
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

from cbir_index import Collection
from cbir_index.ingest.on_demand import drop_tables
from tools.benchmarks.harness import CBIR, data, photos, run, scratch, seconds, show
from tools.benchmarks.scale import hundred_thousand, watched
from tools.samples.augment import build_described

SWAPPED_SHARE = 0.03
FLAGS_A_FAULT = 1.5
SEEDS = 3


def kept(folder, name, images, model=None):
    """A collection that is made on the first run."""
    collection = Collection(folder / f"{name}.cbir")
    if not Path(collection.path).exists():
        collection.index(images(), model=model)
    collection.flush()
    return collection


def of_set(folder, name, model):
    return kept(folder, f"{name}-{model}", lambda: data(name), model)


def copy_of(collection, folder):
    return Collection(shutil.copytree(collection.path, folder / "copy.cbir"))


def found(flags, problem, planted):
    first = [each.path for each in flags if each.problem == problem]
    return len(set(first[: round(FLAGS_A_FAULT * len(planted))]) & set(planted)) / len(planted)


def swap_labels(collection, folder, random):
    """Attach the folders' names as the column `label`, some of them wrong. Returns those."""
    labels = {path: Path(path).parent.name for path in sorted(collection.vectors().paths)}
    names = sorted(set(labels.values()))
    originals = [path for path in labels if folder not in Path(path).parents]
    swapped = {}
    for path in random.choice(originals, round(SWAPPED_SHARE * len(originals)), replace=False):
        swapped[str(path)] = labels[path]
        labels[path] = random.choice([name for name in names if name != labels[path]])
    (folder / "labels.csv").write_text("path,label\n" + "\n".join(map(",".join, labels.items())))
    collection.attach(folder / "labels.csv")
    return swapped


def plant(name, folder, random):
    """Save spoiled and foreign images in folders that are named like the set's."""
    own = photos(name)
    count, planted = max(15, len(own) // 200), {"blurred": [], "blank": [], "outlier": []}
    sources = [
        photos("caltech25" if name == "corel10k" else "corel10k"),
        sorted(data("scenes").glob("images/*")),
        sorted(data("captions").glob("images/*")),
    ]
    for number in range(count):
        model, source = own[random.integers(len(own))], sources[number % len(sources)]
        photo = Image.open(model).convert("RGB")
        noise = random.normal(0, number % 4, (photo.height, photo.width, 3))
        spoiled = {
            "blurred": photo.filter(ImageFilter.GaussianBlur(random.uniform(1.5, 6))),
            "blank": Image.fromarray(
                (random.integers(0, 256, 3) + noise).clip(0, 255).astype("u1")
            ),
            "outlier": Image.open(source[random.integers(len(source))]).convert("RGB"),
        }
        for problem, image in spoiled.items():
            path = folder / model.parent.name / f"{problem}-{number}.jpg"
            path.parent.mkdir(parents=True, exist_ok=True)
            image.save(path, quality=90)
            planted[problem].append(str(path))
    return planted


def faults(folder):
    for name, target in (("caltech25", 0.85), ("corel10k", 0.75)):
        clean, trials = of_set(folder, name, "fast"), []
        flags, count = clean.audit(), clean.info().images
        for problem in ("mislabelled", "outlier", "blurred", "blank"):
            share = sum(each.problem == problem for each in flags) / count
            show(f"{name} as it is: share flagged as {problem}", share)
        for seed in range(SEEDS):
            random = np.random.default_rng(seed)
            with scratch() as temporary, copy_of(clean, temporary) as collection:
                swapped = swap_labels(collection, temporary, random)
                flags = collection.audit(by="label")
                right = [
                    x.suggestion == swapped[x.path]
                    for x in flags
                    if x.suggestion and x.path in swapped
                ]
                trial = [found(flags, "mislabelled", swapped), np.mean(right)]
                planted = plant(name, temporary / "planted", random)
                collection.index(temporary / "planted")
                flags = collection.audit()
                trial += [found(flags, problem, paths) for problem, paths in planted.items()]
                swapped = swap_labels(collection, temporary, random)
                flags = collection.audit(by="label")
                trial += [
                    found(flags, "mislabelled", swapped),
                    found(flags, "outlier", planted["outlier"]),
                ]
                alone = found(collection.audit(by="none"), "outlier", planted["outlier"])
                trials.append([*trial, alone])
        targets = {
            "swapped labels found": target,
            "  share of those with the right suggestion": None,
            "blurred images found": 0.9,
            "blank images found": 1,
            "foreign images found": 0.7,
            "with all faults at once, swapped labels found": None,
            "with all faults at once, foreign images found": None,
            "without labels, foreign images found": None,
        }
        for (title, least), value in zip(targets.items(), np.mean(trials, axis=0), strict=True):
            show(f"{name}: {title}", value, at_least=least)


def one_subject(folder):
    """Five foreign images among the 100 of one class, without labels."""
    random, shares = np.random.default_rng(0), []
    with (
        scratch() as temporary,
        copy_of(of_set(folder, "corel10k", "fast"), temporary) as collection,
    ):
        foreign = [str(each) for each in random.choice(photos("caltech25"), 100, replace=False)]
        collection.index(foreign)
        for number, subject in enumerate(sorted(data("corel10k").iterdir())[::5]):
            planted = foreign[5 * number : 5 * number + 5]
            flags = collection.audit(by="none", under=[subject, *planted])
            shares.append(found(flags, "outlier", planted))
    show("One class of corel10k without labels: foreign images found", np.mean(shares))


def normalized_mutual_information(first, second):
    """Over the mean of the two entropies, as scikit-learn has it."""

    def entropy(values):
        shares = np.unique(values, return_counts=True, axis=0)[1] / len(values)
        return -np.sum(shares * np.log(shares))

    return 2 - 2 * entropy(np.c_[first, second]) / (entropy(first) + entropy(second))


def groups(folder):
    for name, model, count, target in (
        ("corel10k", "best", 100, 0.88),
        ("corel10k", "fast", 100, None),
        ("caltech25", "fast", 25, None),
    ):
        members = of_set(folder, name, model).clusters(count)
        pairs = [(str(each.cluster), Path(each.path).parent.name) for each in members]
        information = normalized_mutual_information(*np.array(pairs).T)
        show(f"{name}, {model}: normalized mutual information", information, at_least=target)


def batches(folder):
    with scratch() as temporary:
        collection = copy_of(of_set(folder, "corel10k", "fast"), temporary)
        new = [*photos("caltech25"), *sorted(data("scenes").glob("images/*"))][:1000]
        for name, queries in (("indexed", photos("corel10k")[::10]), ("new", new)):
            collection.search(queries[0])
            command = CBIR, "search", *queries, "--each", "--format", "json", "-c", collection.path
            loop = seconds(lambda some=queries: [collection.search(each) for each in some])
            many = seconds(lambda some=queries: collection.search_many(some))
            each = seconds(lambda words=command: run(*words))
            one = seconds(lambda words=command: run(*words[:3], *words[-4:]), repeat=5)
            show(f"1,000 {name} queries, a loop of `search` in Python, seconds", loop)
            show("  `search_many` is faster by", loop / many, at_least=2)
            show("  `cbir search --each`, with its start and JSON, by", loop / each, at_least=2)
            show("  which beats a loop of `cbir search` by", 1000 * one / each, at_least=2)


def growth(folder):
    collections = (
        kept(folder, "10000", lambda: hundred_thousand(folder) / "0"),
        kept(folder, "100000", lambda: hundred_thousand(folder)),
    )
    for each in collections:
        drop_tables(each._store, "quality")
    for title, *command in (
        ("The first audit", "audit"),
        ("A later audit", "audit"),
        ("clusters -n 100", "clusters", "-n", 100),
    ):
        small, large = (watched(CBIR, *command, "-c", each.path) for each in collections)
        times = f"{large[0]:.1f} s and {small[0]:.1f} s"
        show(f"{title} of 100,000 over 10,000: {times}", large[0] / small[0], at_most=15)
        show("  private memory at 100,000, MB", large[1])


def export(folder):
    if not (folder / "million").exists():
        build_described(folder / "million", 100)
    show("Images", Collection(folder / "million").info().images)
    for name, space in (("a.parquet", "learned"), ("a.npz", "learned"), ("a.parquet", "model")):
        with scratch() as temporary:
            command = "vectors", "--output", temporary / name, "--space", space
            took, private, _ = watched(CBIR, *command, "-c", folder / "million")
            show(f"`{space}` to {name} in {took:.0f} s, private MB", private, at_most=500)


if __name__ == "__main__":
    for part in (faults, one_subject, groups, batches, growth, export):
        if part.__name__ in (sys.argv[2:] or [part.__name__]):
            part(Path(sys.argv[1]).resolve())
