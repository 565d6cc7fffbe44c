"""Search quality on Corel-10K and caltech25, every image being a query.

Usage: python -m tools.benchmarks.search [classic] [fast] [best]
       python -m tools.benchmarks.search peer PEER_PYTHON
"""

import statistics
import sys
from pathlib import Path

import numpy as np

from cbir_index import Collection
from cbir_index.arrays import unit_length
from tools.benchmarks.harness import data, photos, run, scratch, show

TARGETS = {
    ("classic", "corel10k"): {20: 0.55, 100: 0.36},
    ("classic", "caltech25"): {20: 0.21},
    ("fast", "corel10k"): {20: 0.83},
    ("fast", "caltech25"): {20: 0.83},
    ("best", "corel10k"): {20: 0.94, 60: 0.90, 100: 0.82},
    ("best", "caltech25"): {20: 0.96},
}


def scores(collection, method=None, **options):
    return {
        each.metric: each.value for each in collection.evaluate(method, [20, 60, 100], **options)
    }


def show_scores(title, measured, targets):
    for k in (20, 60, 100):
        show(f"{title}: P@{k}", measured[f"precision@{k}"], at_least=targets.get(k))
    show(f"{title}: mAP@100", measured["map@100"])


def overlap_with_exhaustive(collection, queries, k, **options):
    """The share of the exhaustive search's hits that the ordinary search returns."""
    shares = []
    for query in queries:
        quick, exact = (
            {
                hit.path
                for hit in collection.search(
                    query, k, exhaustive=each, record=False, **options
                ).hits
            }
            for each in (False, True)
        )
        shares.append(len(quick & exact) / len(exact) if exact else float(not quick))
    return statistics.mean(shares)


def the_papers_methods(collection, name):
    for method in ("paper", "color", "shape"):
        show_scores(f"{name}, {method}", scores(collection, method), {})
    if name == "corel10k":
        queries = photos(name)[::50] + photos("caltech25")[::15]
        for method, shape in [("color", "matched")] + [
            (m, s) for m in ("paper", "shape") for s in ("matched", "aligned")
        ]:
            overlap = overlap_with_exhaustive(collection, queries, 100, method=method, shape=shape)
            show(
                f"{name}, {method} ({shape}): share of the exhaustive top 100",
                overlap,
                at_least=0.99,
            )


def growth(folder, at_once):
    grown, classes = Collection(folder / "grown"), sorted(data("corel10k").iterdir())
    for start in range(0, 100, 10):
        grown.index(classes[start : start + 10])
    difference = abs(scores(grown)["precision@20"] - at_once["precision@20"])
    show("corel10k, classic: P@20 grown in ten steps against at once", difference, at_most=0.01)


def peer(folder, python):
    for name in ("corel10k", "caltech25"):
        run(
            python,
            Path(__file__).parent / "peers/imagededup_peer.py",
            "encode",
            data(name),
            folder / "peer.npz",
        )
        encoded = np.load(folder / "peer.npz")
        classes = np.array([Path(path).parent.name for path in encoded["paths"]])
        vectors = unit_length(encoded["vectors"])
        similarity = vectors @ vectors.T
        np.fill_diagonal(similarity, -np.inf)
        right = classes[np.argsort(-similarity)[:, :100]] == classes[:, None]
        for k in (20, 60, 100):
            show(f"{name}, peer: P@{k}", right[:, :k].mean())


def main(folder, kinds):
    if kinds[0] == "peer":
        peer(folder, kinds[1])
    for (kind, name), targets in TARGETS.items():
        if kind in kinds:
            collection = Collection(folder / f"{kind}-{name}")
            collection.index(data(name), model=None if kind == "classic" else kind)
            show_scores(f"{name}, {kind}", measured := scores(collection), targets)
            if kind == "classic":
                the_papers_methods(collection, name)
            if (kind, name) == ("classic", "corel10k"):
                growth(folder, measured)


if __name__ == "__main__":
    with scratch() as root:
        main(root, sys.argv[1:] or ["classic", "fast", "best"])
