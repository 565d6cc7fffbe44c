"""The part of copies.py that measures reductions, enlargements and faint edits by four programs.

It needs `ffmpeg` and ImageMagick's `convert`. No limit was set on the photos that it reads.
"""

import itertools
from collections import Counter, defaultdict

import numpy as np
from PIL import Image

from cbir_index import Collection
from tools.benchmarks.copies_spares import has_color, with_camera_tags
from tools.benchmarks.harness import data, show
from tools.samples.copy_kinds import FAINT_EDITS
from tools.samples.edits import one_of
from tools.samples.resizers import RESIZERS

SETS = "scenes/images", "objects", "products/shelf", "writing/street"
REDUCED, ENLARGED, EDITED = "reductions", "enlargements", "edits"


def _make(kind, resize, source, target, rng):
    """Resize a photo, at the program's own quality, at 75, or at any from 55 to 92."""
    with Image.open(source) as opened:
        image = opened.convert("RGB")
    factor = one_of(rng, [0.5, rng.uniform(0.3, 0.5), rng.uniform(0.5, 0.85)])
    if kind == ENLARGED:
        factor = one_of(rng, [1.1, 1.25, 1.5, 2])
    elif kind == EDITED:
        source, factor = target.parents[1] / "edited.jpg", rng.uniform(0.4, 0.85)
        one_of(rng, [*FAINT_EDITS.values()])(image, rng).save(source, quality=98)
    quality = one_of(rng, [None, 75, int(rng.integers(55, 93))])
    resize(source, target, [round(side * factor) for side in image.size], quality)
    if kind == ENLARGED and target.suffix == ".jpg" and rng.integers(2):
        target.write_bytes(with_camera_tags(target.read_bytes(), int(rng.integers(5000))))


def resized(folder, options):
    """Each photo gets one copy: for each program and format, as many of each kind."""
    rng, made = np.random.default_rng(options.seed), {}
    paths = sorted(path for name in SETS for path in data(name).rglob("*.jpg"))
    chosen = filter(has_color, rng.permutation(paths))
    (library := folder / "library").mkdir()
    for kind, share in (REDUCED, 3), (ENLARGED, 1), (EDITED, 2):
        for program, suffix in itertools.product(RESIZERS, (".jpg", ".webp")):
            filters = dict(RESIZERS[program])
            for name in ("thumbnail", "halved first") if kind == ENLARGED else ():
                filters.pop(name, None)  # These only shrink.
            for resize in itertools.islice(
                itertools.cycle(filters.values()), share * options.pairs
            ):
                source, copy = (library / f"{len(made)}{end}" for end in (".jpg", f" b{suffix}"))
                source.write_bytes(next(chosen).read_bytes())
                _make(kind, resize, source, copy, rng)
                made[str(copy)] = kind, f"{program}, {suffix}", str(source)
    collection = Collection(folder / "resized.cbir")
    collection.index(library)
    _grade({x.path: x for group in collection.duplicates() for x in group.files}, made)


def _grade(files, made):
    offered = {path for path, file in files.items() if not file.best}
    shares, outcomes = defaultdict(list), defaultdict(Counter)
    for copy, (kind, maker, source) in made.items():
        relations = [files[x].relation if x in files else "no group" for x in (source, copy)]
        outcomes[kind][" and ".join(relations)] += 1
        for key in (maker, "all") if kind == REDUCED else ():
            shares[key].append(copy in offered)
    for key, found in shares.items():
        label = f"reductions, {key}: % offered, of {len(found)}"
        show(label, 100 * np.mean(found), at_least=90 if key == "all" else None)
    for kind, counts in outcomes.items():
        for relations, count in counts.most_common():
            show(f"{kind}, source and copy: {relations}", count)
    lost = [files[path] for path in offered if made.get(path, [None])[0] != REDUCED]
    lost = [file for file in lost if file.relation != "exact copy"]  # The sets share some files.
    for file in lost:
        print(f"offered: {made.get(file.path, 'an original')}, {file}")
    show(f"originals, enlargements and edits offered, of {len(made)} pairs", len(lost), at_most=0)
