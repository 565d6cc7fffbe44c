"""An extractor, a space and a stage from outside the package. docs/architecture.md shows them."""

import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np

from cbir_index import Collection
from cbir_index.extractors.extractor import Extractor
from cbir_index.search.similarity import nearest, with_copies
from cbir_index.search.stage import Method
from cbir_index.spaces.space import Space
from tools.samples.drawing import draw


def mean_colors(items):
    return {"mean": np.array([item.pixels.mean(axis=(0, 1)) for item in items])}


def average(sample):
    return {"centre": sample["mean"].mean(axis=0)}


def centred(fit, columns):
    return columns["mean"] - fit["centre"]


def only_wide(search, ranking):
    entries = search.snapshot.entries(ranking.rows)
    return ranking.take(entries["width"] > entries["height"])


TINT = {
    "extractors": [Extractor("mean", 1, ("mean",), mean_colors)],
    "spaces": [Space("tint", ("mean",), project=centred, fit=average)],
    "methods": [Method("tint", "tint", [nearest, with_copies, only_wide])],
}


def test_an_existing_collection_is_backfilled_and_searched(indexed, library):
    draw("forest", 50, (80, 120)).save(library / "tall.jpg")
    indexed.index(library)
    tinted = Collection(indexed.path, **TINT)
    assert tinted.index(library / "city").unchanged == 10
    hits = pickle.loads(pickle.dumps(tinted)).search(library / "tall.jpg", 99, method="tint").hits
    assert len(hits) == 60 and all(Path(hit.path).parent.name == "forest" for hit in hits[:5])
    assert len(tinted.search(draw("forest", 50), 99, method="tint").hits) == 60

    draw("city", 50).save(library / "new.jpg")
    indexed.index(library)  # without them
    assert "1 of 62" in tinted.search(draw("city", 50), method="tint").notices[0]
    tinted.index(library)
    assert tinted.search(draw("city", 50), method="tint").hits[0].path == str(library / "new.jpg")

    newer = Collection(indexed.path, extractors=[replace(TINT["extractors"][0], version=2)])
    assert "62 images still wait for mean" in newer.check().owed[0] and tinted.check().owed == []
