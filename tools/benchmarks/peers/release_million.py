"""A million rows in format 2, without files. It runs on the code of commit 023b2a6.

Usage: PYTHONPATH=OLD_CHECKOUT python release_million.py COREL_COLLECTION NEW_COLLECTION

Each row is a blend of a Corel-10K photo's descriptors with those of a random photo, which weighs
from 0 to 45%. That takes a twentieth of the time of describing altered photos.
"""

import hashlib
import sys

import numpy as np
from cbir_index.store.entries import Batch, content_key

from cbir_index.ingest.fitting import derive_spaces
from cbir_index.store.store import Store

BLENDED = ("color", "counts", "features")


def main(source, target):
    photos, store = Store(source).snapshot(), Store(target)
    rows, rng = np.flatnonzero(photos.live), np.random.default_rng(0)
    extractors = photos.segments[0].files.extractors
    names = [name for each in extractors.values() for name in each.columns]
    store.create()
    with store.writer(derive_spaces) as writer:
        writer.update(model=photos.manifest.model)
        for number in range(1_000_000 // len(rows)):
            for part in np.array_split(rows, 5):
                others = rng.choice(rows, len(part))
                weights = rng.uniform(0, 0.45, (len(part), 1)).astype(np.float32)
                columns = {name: photos.take(name, part) for name in names}
                for name in (each for each in names if each in BLENDED or "model" in each):
                    blend = columns[name] * (1 - weights) + photos.take(name, others) * weights
                    columns[name] = blend.astype(columns[name].dtype)
                entries, paths = photos.entries(part), [f"/blends/{number}/{n}.jpg" for n in part]
                entries["hash"] = [hashlib.sha256(each.encode()).hexdigest()[:32] for each in paths]
                entries["key"] = [content_key(each) for each in entries["hash"]]
                entries["image_id"] = 0
                writer.append(Batch(entries, paths, columns, extractors))
    store.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
