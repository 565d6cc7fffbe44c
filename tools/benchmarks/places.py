"""What naming places costs `index` and a search, in CPU time.

    python -m tools.benchmarks.places FOLDER

The collection in FOLDER has only metadata: 100,000 photos, scattered around 300 large towns.
"""

import shutil
import sys
import time
from pathlib import Path

import numpy as np

from cbir_index import Collection
from cbir_index.extractors.metadata import METADATA, tagged_columns
from cbir_index.extractors.places.building import load_gazetteer
from cbir_index.extractors.places.keys import TOWN
from cbir_index.ingest.inferring import infer_metadata
from cbir_index.media.metadata import Metadata
from cbir_index.progress import no_progress
from cbir_index.search.places import photos_in
from cbir_index.store.index.entries import Batch, new_entries

PHOTOS, TOWNS, SCATTER_DEGREES = 100_000, 300, 0.03


def photos():
    random, places = np.random.default_rng(0), load_gazetteer().places
    large = places[(places["kind"] == TOWN) & (places["population"] > 1e6)]
    towns = random.choice(random.choice(large, TOWNS), PHOTOS)
    north, east = (random.normal(towns[x], SCATTER_DEGREES) for x in ("latitude", "longitude"))
    files = [(Metadata(latitude=y, longitude=x), 0) for y, x in zip(north, east, strict=True)]
    entries = new_entries(PHOTOS)
    entries["hash"] = [f"{each:032x}" for each in range(PHOTOS)]
    rows = METADATA.checked(tagged_columns(files), PHOTOS)
    return Batch(entries, [f"/photos/{each}.jpg" for each in range(PHOTOS)], {METADATA.name: rows})


def report(what, work):
    start = time.process_time()
    work()
    print(f"{what}: {1000 * (time.process_time() - start):,.1f} ms")


def main(folder):
    shutil.rmtree(path := folder / "places.cbir", ignore_errors=True)
    (folder / "none").mkdir(parents=True, exist_ok=True)
    with Collection(path) as collection:
        collection.index(folder / "none")
        with collection._store.writer() as writer:
            writer.append(photos())
            report("naming all positions", lambda: infer_metadata(writer, no_progress))
            report("a run with nothing new", lambda: infer_metadata(writer, no_progress))
    with Collection(path) as collection:
        store, snapshot = collection._store, collection._store.snapshot()
        for name in ("China", "China", "Brazil", "Shanghai", "San Jose", "dog"):
            report(f"photos in {name}", lambda name=name: photos_in(store, snapshot, name))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
