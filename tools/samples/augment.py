"""Large collections made from Corel-10K by altering its photos.

Variant v of photo p is seeded by (p, v): a crop to between 50% and 100% of each side, a turn of up
to 15°, a mirror half of the time, a gain from 0.75 to 1.25 in brightness and from 0.85 to 1.15 in
each channel, all at the photo's own size.
"""

import hashlib
import sys
from functools import partial

import cv2
import numpy as np
from PIL import Image

from cbir_index import Collection
from cbir_index.arrays import unit_length
from cbir_index.extractors.built_in import built_in_extractors
from cbir_index.extractors.extractor import Item
from cbir_index.extractors.learned import choose_model, model_extractor
from cbir_index.extractors.metadata import METADATA, SIDECARS, metadata_columns
from cbir_index.extractors.words import choose_words
from cbir_index.images.decode import load_picture
from cbir_index.ingest.fitting import derive_spaces
from cbir_index.store.index.entries import Batch, content_key, new_entries
from cbir_index.workers.pools import local_pool, map_batches
from tools.benchmarks.harness import photos


def variant(pixels, photo, number):
    rng = np.random.default_rng([photo, number])
    size = np.array(pixels.shape[1::-1])
    kept = rng.uniform(0.5, 1, 2)
    centre = size * rng.uniform(kept / 2, 1 - kept / 2)
    turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(-15, 15), 1)[:, :2]
    linear = turn * kept * [rng.choice([-1, 1]), 1]
    altered = cv2.warpAffine(
        pixels,
        np.c_[linear, centre - linear @ size / 2],
        size.tolist(),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REFLECT,
    )
    return cv2.transform(altered, np.diag(rng.uniform(0.75, 1.25) * rng.uniform(0.85, 1.15, 3)))


def write_variants(folder, numbers, every=1):
    """Save these variants of every so many photos as JPEG files."""
    for photo, path in list(enumerate(photos("corel10k")))[::every]:
        pixels, place = load_picture(path).pixels, folder / path.parent.name
        place.mkdir(parents=True, exist_ok=True)
        for number in numbers:
            altered = Image.fromarray(variant(pixels, photo, number))
            altered.save(place / f"{path.stem}-{number}.jpg", quality=90)


def describe_variants(originals, model, variants):
    pictures, paths = [], []
    for photo, path in originals:
        pixels = load_picture(path).pixels
        pictures += [variant(pixels, photo, number) for number in range(variants)]
        paths += [f"/variants/{path.parent.name}/{path.stem}-{n}.jpg" for n in range(variants)]
    entries = new_entries(len(pictures))
    entries["hash"] = [hashlib.sha256(each).hexdigest()[:32] for each in pictures]
    entries["key"] = [content_key(each) for each in entries["hash"]]
    entries["height"], entries["width"] = np.array([each.shape[:2] for each in pictures]).T
    items = [Item(load_picture(each)) for each in pictures]
    extractors = (each for each in built_in_extractors({"model": model}) if not each.on_demand)
    return Batch(entries, paths, {each.name: each.rows(items) for each in extractors})


def build_described(folder, variants):
    """A collection with the `fast` model of so many variants of each photo, without files."""
    model = choose_model("fast")
    describe = partial(describe_variants, model=model, variants=variants)
    originals, store = list(enumerate(photos("corel10k"))), Collection(folder)._store
    store.create()
    with store.writer(derive_spaces) as writer, local_pool(len(originals)) as pool:
        writer.update(models={"model": model})
        for _, batch in map_batches(pool, describe, originals, crashed=sys.exit):
            writer.append(batch)
    store.flush()


def blended(real, count, rng):
    """Each is a real photo's vector, plus 0.6 times the difference between two others.

    It lies about as near to the first as photos of one class do.
    """
    first, second, third = real[rng.integers(len(real), size=(3, count))]
    return unit_length(first + 0.6 * (second - third)).astype(np.float16)


def add_words_and_facts(collection):
    """Random dates, places and cameras, and blends of 200 vectors where the model needs hours."""
    words, rng = choose_words("fast"), np.random.default_rng(0)
    tower = model_extractor(words)
    items = [Item(load_picture(each)) for each in photos("corel10k")[::50]]
    real = tower.rows(items).columns[words.column].astype(np.float32)
    with collection._store.writer(derive_spaces) as writer:
        before = writer.snapshot
        writer.update(models=before.manifest.models | {"words": words})
        for rows in np.array_split(np.flatnonzero(before.live), 1 + before.count // 5000):
            vectors = {words.column: blended(real, len(rows), rng)}
            facts = metadata_columns([_random_facts(rng) for _ in rows])
            made = {tower: vectors, METADATA: facts | {SIDECARS: np.zeros(len(rows), np.int64)}}
            tables = {each.name: each.checked(x, len(rows)) for each, x in made.items()}
            writer.add_rows(before.items.serials[rows], tables)
    collection.flush()


def _random_facts(rng):
    return {
        "taken_at": np.datetime64("2005-01-01", "s") + rng.integers(20 * 365 * 86_400),
        "latitude": rng.uniform(35, 60),
        "longitude": rng.uniform(-10, 30),
        "camera": f"Camera {rng.integers(8)}",
    }
