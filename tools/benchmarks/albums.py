"""What `diverse=True` covers and merges, and how long it takes.

Usage: python -m tools.benchmarks.albums FOLDER [LARGE_COLLECTION]

FOLDER keeps the collections that it makes from the photos in CBIR_DATA.
"""

import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance

from cbir_index import Collection
from tools.benchmarks.harness import data
from tools.samples.media import exif_block

SOURCES, DRAWS = 40, 10


def cropped(image, left, top, share):
    width, height = image.size
    return image.crop((left * width, top * height, (left + share) * width, (top + share) * height))


# The bursts are simulated: the camera has moved, and nothing in the picture has.
VARIANTS = {
    "half size": lambda image: image.reduce(2),
    "brighter": lambda image: ImageEnhance.Brightness(image).enhance(1.15),
    "cropped by a tenth": lambda image: cropped(image, 0.05, 0.05, 0.9),
    "burst, panned a tenth": lambda image: cropped(image, 0.1, 0.05, 0.9),
    "burst, tilted and closer": lambda image: cropped(image.rotate(4), 0.12, 0.08, 0.8),
}


def classes(hits):
    return len({Path(hit.path).parent for hit in hits})


def coverage(folder):
    collection = Collection(folder / "caltech")
    collection.index(data("caltech25"), model="fast")
    picks = collection.search(k=25, diverse=True, record=False)
    print(f"caltech25: 25 picks cover {classes(picks)} classes")
    wheres = [f"hash(content_hash, {draw}) % 3 > 0" for draw in range(DRAWS)]
    found = [classes(collection.search(k=25, diverse=True, where=x, record=False)) for x in wheres]
    print(f"  of {DRAWS} random two thirds: {min(found)} to {max(found)}, mean {np.mean(found)}")


def write_variants(folder):
    folder.mkdir(parents=True)
    for number, path in enumerate(sorted(data("clutter").rglob("*.jpg"))[: 5 * SOURCES]):
        image, day = Image.open(path).convert("RGB"), np.datetime64("2020-01-01") + number
        variants = {"source": lambda image: image} | (VARIANTS if number < SOURCES else {})
        for second, (kind, change) in enumerate(variants.items()):
            taken = {36867: f"{day} 12:00:0{second}".replace("-", ":")}
            exif = exif_block(photo=taken) if kind.startswith(("source", "burst")) else b""
            change(image).save(folder / f"{number}_{kind}.jpg", exif=exif)


def merging(folder):
    """Each variant's source is the query's best hit, so a variant that stays was not merged."""
    if not (photos := folder / "variants").exists():
        write_variants(photos)
    for model in ("fast", "none"):
        collection, left = Collection(folder / f"variants-{model}"), defaultdict(int)
        collection.index(photos, model=model)
        for number in range(SOURCES):
            query = (photos / f"{number}_source.jpg").read_bytes()
            for hit in collection.search(query, diverse=True, record=False):
                left[Path(hit.path).stem.removeprefix(f"{number}_")] += 1
        print(f"model {model}, merged of {SOURCES}:", {x: SOURCES - left[x] for x in VARIANTS})
        others = collection.search(k=1000, diverse=True, where="name like '%source%'", record=False)
        print(f"  {len(others)} of {5 * SOURCES} different photos stay")


def speed(path):
    collection = Collection(path)
    query = collection.browse(limit=1).images[0].image_id
    cases = {f"cover, k={k}": {"k": k, "diverse": True} for k in (25, 200, 5000)}
    cases |= {"plain search": {"images": query}, "diverse": {"images": query, "diverse": True}}
    collection.search(query, record=False)
    for name, options in cases.items():
        started = time.process_time()
        hits = collection.search(record=False, **options)
        print(f"{name}: {len(hits)} hits in {time.process_time() - started:.3f} s of CPU")


if __name__ == "__main__":
    if sys.argv[2:]:
        speed(sys.argv[2])
    else:
        for measure in (coverage, merging):
            measure(Path(sys.argv[1]))
