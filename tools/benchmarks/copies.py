"""Measure `search --copies` and `duplicates` on edited photos.

Usage: python -m tools.benchmarks.copies [PART...] [--set NAME] [--peer PYTHON]

`--peer` names the Python of the environment that peer.py describes. Pairs of unedited photos are
counted apart, since the sets hold true duplicates; `--html FOLDER` writes them out for a look.
"""

import argparse
import itertools
import json
import os
import shutil
from pathlib import Path

import cv2
import numpy as np

from cbir_index import Collection
from cbir_index.copies.page import write_duplicates_page
from cbir_index.copies.records import DuplicateFile, DuplicateGroup
from tools.benchmarks.copies_resized import resized
from tools.benchmarks.copies_spares import camera_spares, pages, spares
from tools.benchmarks.harness import data, photos, run, scratch, seconds, show
from tools.samples.edits import DEEP_CROP, EDITS, HALF, STRETCHED, edited

QUERIES, STRANGERS, PLANTED, LARGE = 200, 300, 500, 93


def search(name, folder, options):
    rng, originals = np.random.default_rng(options.seed), photos(name)
    collection = Collection(folder / "search.cbir")
    collection.index(data(name))

    def copies(query):
        return [hit.path for hit in collection.search(query, copies=True, record=False).hits]

    for edit in EDITS:
        first = found = 0
        for path in rng.choice(originals, options.queries, replace=False):
            hits = copies(edited(path, edit, rng))
            first += hits[:1] == [str(path)]
            found += str(path) in hits
        target = 90 if edit in (DEEP_CROP, STRETCHED) else 97
        label = f"{name}, {edit}: % with the original first ({found} of {options.queries} have it)"
        show(label, 100 * first / options.queries, at_least=target)

    strangers = [str(path) for path in rng.choice(originals, STRANGERS, replace=False)]
    collection.remove(strangers)
    answers = []
    elapsed = seconds(lambda: answers.extend([path, *copies(path)] for path in strangers))
    alarms = [paths for paths in answers if len(paths) > 1]
    label = f"{name}: % of absent photos with no copy, true duplicates included"
    show(label, 100 - 100 * len(alarms) / STRANGERS, at_least=99)
    show(f"{name}: ms a search", 1000 * elapsed / STRANGERS)
    write_pairs(options, f"{name}-absent", alarms)


def plant(name, folder, rng):
    """Copy a set and add edits to it. Returns the photo that each file shows, by path."""
    shutil.copytree(data(name), folder, copy_function=shutil.copyfile)
    for each in (folder, *folder.iterdir()):
        each.chmod(0o755)
    originals = sorted(folder.glob("*/*.jpg"))
    shows = {str(path): str(path) for path in originals}
    chosen = rng.choice(originals, PLANTED, replace=False)
    for number, (path, edit) in enumerate(zip(chosen, itertools.cycle(EDITS))):
        target = folder / f"planted-{number}.jpg"
        target.write_bytes(edited(path, edit, rng))
        shows[str(target)] = str(path)
    return shows


def grade(pairs, shows, twins=frozenset()):
    """Precision and recall. Pairs that show the two photos of one of `twins` are left out."""
    shown = [frozenset(shows[path] for path in pair) for pair in pairs]
    right = sum(len(each) == 1 for each in shown)
    return right / max(1, sum(each not in twins for each in shown)), right / PLANTED


def duplicates(name, folder, options):
    library = folder / "planted"
    shows = plant(name, library, np.random.default_rng(options.seed))
    collection = Collection(folder / "planted.cbir")
    collection.index(library)
    before = sum(os.times()[:4])
    show(f"{name}: seconds for `duplicates`", elapsed := seconds(collection.duplicates))
    show(f"{name}: seconds of CPU for it", sum(os.times()[:4]) - before)
    show(f"{name}: seconds for a rerun", seconds(collection.duplicates))
    groups = collection.duplicates()
    pairs = [pair for group in groups for pair in itertools.combinations(group.paths, 2)]
    twins = {frozenset(shows[path] for path in pair) for pair in pairs}
    twins = {each for each in twins if len(each) == 2}
    write_pairs(options, f"{name}-unplanted", sorted(map(sorted, twins)))
    precision, recall = grade(pairs, shows)
    show(f"{name}: pair recall", recall, at_least=0.95)
    found = {path for pair in pairs if len({shows[path] for path in pair}) == 1 for path in pair}
    for first, edit in enumerate(EDITS):
        planted = [library / f"planted-{x}.jpg" for x in range(first, PLANTED, len(EDITS))]
        show(f"{name}, {edit}: % in a group", 100 * np.mean([str(x) in found for x in planted]))
    show(f"{name}: pair precision, with every unplanted pair as an error", precision)
    show(f"{name}: unplanted pairs of photos, to be judged by eye", len(twins))
    if not options.peer:
        return
    for method in ("phash", "encode"):
        out = folder / f"{method}.npz"
        peer = Path(__file__).parent / "peers/imagededup_peer.py"
        report = json.loads(run(options.peer, peer, method, library, out).splitlines()[-1])
        for label, aside in (("as errors", frozenset()), ("left out", twins)):
            best = best_threshold(out, method == "phash", shows, aside)
            for measure, value in zip(("precision", "recall"), best, strict=True):
                show(
                    f"{name}: peer's {method}, best F1, our unplanted pairs {label}: {measure}",
                    value,
                )
    show(
        f"{name}: time of `duplicates` over the CNN's encoding",
        elapsed / report["seconds"],
        at_most=1,
    )


def best_threshold(file, bits, shows, twins):
    """Precision and recall at the threshold that gives the peer its best F1."""
    with np.load(file) as saved:
        paths, vectors = saved["paths"], saved["vectors"].astype(np.float32)
    vectors = vectors * 2 - 1 if bits else vectors
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    similarity = np.triu(vectors @ vectors.T, 1).ravel().round(5)
    nearest = np.argpartition(similarity, -20 * PLANTED)[-20 * PLANTED :]
    pairs, values = paths[np.stack(np.divmod(nearest, len(paths)), axis=1)], similarity[nearest]
    steps = np.unique(np.sort(values)[::-1][: 4 * PLANTED : 5])
    grades = [grade(pairs[values >= step].tolist(), shows, twins) for step in steps]
    return max(grades, key=lambda each: each[0] * each[1] / (sum(each) + 1e-9))


def growth(name, folder, options):
    """A tenth of the set against all of it."""
    originals, times = photos(name), []
    for size, chosen in (("small", originals[: len(originals) // 10]), ("large", originals)):
        collection = Collection(folder / f"{size}.cbir")
        collection.index(sorted({path.parent for path in chosen}))
        times.append(seconds(collection.duplicates))
        show(f"{name}: seconds for {collection.info().images:,} images", times[-1])
    show(f"{name}: time at ten times the images", times[1] / times[0], at_most=15)


def large_search(folder, options):
    """Among photos that are blown up to 12 megapixels, with a sensor's noise."""
    rng = np.random.default_rng(options.seed)
    (library := folder / "large").mkdir()
    noise = rng.integers(0, 12, (3000, 4000, 1), np.uint8)
    for path in rng.choice(photos("corel10k"), LARGE, replace=False):
        large = cv2.resize(cv2.imread(path), (4000, 3000))
        cv2.imwrite(library / path.name, np.minimum(large, 243) + noise)
    collection = Collection(folder / "large.cbir")
    collection.index(library)
    query = edited(library / path.name, HALF, rng)
    for state in ("none", "all"):
        took = seconds(lambda: collection.search(query, copies=True, record=False))
        show(
            f"{LARGE} large photos, {state} of them described: seconds a search", took, at_most=1.5
        )


def write_pairs(options, title, lists):
    if options.html:
        cards = [[DuplicateFile(x, True, "", "", 0, 0, 0, None) for x in paths] for paths in lists]
        groups = [DuplicateGroup("unplanted", [], 0, files) for files in cards]
        write_duplicates_page(options.html / f"{title}.html", groups)


def main():
    by_set = {each.__name__: each for each in (search, duplicates, growth, spares)}
    parts = by_set | {"camera": camera_spares, "pages": pages, "large": large_search}
    parts["resized"] = resized
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--set", action="append", help="default: corel10k and caltech25")
    parser.add_argument("--queries", type=int, default=QUERIES, help="originals for each edit")
    parser.add_argument(
        "--pairs", type=int, default=16, help="for each kind of copy, in `spares` and `resized`"
    )
    parser.add_argument("--page-counts", type=int, nargs="+", default=[200, 2000])
    parser.add_argument("--page-folder", type=Path, help="keeps the drawn pages for the next run")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--peer", type=Path)
    parser.add_argument("--html", type=Path)
    options = parser.parse_args()
    for part in options.parts or parts:
        for names in zip(options.set or ["corel10k", "caltech25"]) if part in by_set else [()]:
            with scratch() as folder:
                parts[part](*names, folder, options)


if __name__ == "__main__":
    main()
