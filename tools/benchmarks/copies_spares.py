"""The parts of copies.py that measure which files are offered, and pages on one template."""

import itertools
import os
from collections import Counter

import numpy as np
from PIL import Image, ImageOps

from cbir_index import Collection
from tools.benchmarks.harness import data, photos, seconds, show
from tools.samples.copy_kinds import FINALS, REDUCTIONS, RESAVES, camera_tags
from tools.samples.pages import page

EXACT = "exact copy"
KINDS = {EXACT: None, **REDUCTIONS, **RESAVES, **FINALS}
SUFFIXES = {b"\xff": ".jpg", b"\x89": ".png", b"G": ".gif", b"R": ".webp"}


def with_camera_tags(jpeg, day):
    """The same compressed picture, as a camera would have labelled it."""
    block = camera_tags(f"{2000 + day // 336}:{day // 28 % 12 + 1:02}:{day % 28 + 1:02} 10:00:00")
    block = block.tobytes()
    return jpeg[:2] + b"\xff\xe1" + (len(block) + 2).to_bytes(2) + block + jpeg[2:]


def has_color(path):
    """A grey photo would come through the edits of color unchanged."""
    with Image.open(path) as image:
        return np.ptp(np.asarray(image.convert("RGB")), axis=2).mean() > 12


def add_copies(original, kinds, rng):
    """Returns the kind of each new file, by path."""
    with Image.open(original) as opened:
        image = ImageOps.exif_transpose(opened).convert("RGB")
    image.info, made = {}, {}
    for number, kind in enumerate(kinds):
        contents = KINDS[kind](image, rng) if KINDS[kind] else original.read_bytes()
        path = original.with_name(f"{original.stem} ({number}){SUFFIXES[contents[:1]]}")
        path.write_bytes(contents)
        made[str(path)] = kind
    return made


def spares(name, folder, options):
    """Each photo of a set gets one copy, and every other one a camera's tags."""
    rng, kinds = np.random.default_rng(options.seed), {}
    chosen = filter(has_color, rng.permutation(photos(name)))
    (library := folder / "library").mkdir()
    wanted = [kind for kind in KINDS for _ in range(options.pairs)]
    for number, (kind, path) in enumerate(zip(wanted, chosen, strict=False)):
        original, contents = library / f"{number:05}.jpg", path.read_bytes()
        original.write_bytes(with_camera_tags(contents, number) if number % 2 else contents)
        kinds |= add_copies(original, [kind], rng)
    grade_spares(name, library, kinds)


def camera_spares(folder, options):
    """Each camera photo gets every kind of copy at once."""
    rng, kinds = np.random.default_rng(options.seed), {}
    (library := folder / "library").mkdir()
    for path in sorted(data("camera").iterdir()):
        (original := library / path.name).write_bytes(path.read_bytes())
        kinds |= add_copies(original, KINDS, rng)
    grade_spares("camera", library, kinds)


def grade_spares(name, library, kinds):
    collection = Collection(library.with_name("spares.cbir"))
    collection.index(library)
    groups = collection.duplicates()
    offered = [file for group in groups for file in group.files if not file.best]
    made, found = Counter(kinds.values()), Counter(kinds.get(file.path) for file in offered)
    wanted = [EXACT, *REDUCTIONS]
    for kind in [*wanted, *RESAVES]:
        show(f"{name}, {kind}: % offered, of {made[kind]}", 100 * found[kind] / max(1, made[kind]))
    lost = [file for file in offered if kinds.get(file.path) in (None, *FINALS)]
    for file in lost:
        print(f"offered: {kinds.get(file.path, 'original')}, {file}")
    label = f"{name}: originals and edits offered, of {len(kinds)} pairs of {len(made)} kinds"
    show(label, len(lost), at_most=0)
    share = sum(found[kind] for kind in wanted) / sum(made[kind] for kind in wanted)
    show(f"{name}: % of exact copies and reductions offered", 100 * share, at_least=95)
    firsts = [group.paths[0] not in kinds for group in groups]
    show(f"{name}: % of {len(groups)} groups with the original first", 100 * np.mean(firsts))


def pages(folder, options):
    """Half of the pages have words of their own, and half differ from each other only in a sum."""
    drawn, times = options.page_folder or folder, []
    for count in options.page_counts:
        (library := drawn / f"pages-{count}").mkdir(parents=True, exist_ok=True)
        for number in range(len(os.listdir(library)), count):
            page(number * (number % 2), f"{1000 + number:,}.00").save(library / f"{number}.png")
        collection = Collection(folder / f"{count}.cbir")
        collection.index(library)
        before = sum(os.times()[:4])
        times.append(seconds(collection.duplicates))
        show(f"{count:,} pages: seconds", times[-1], at_most=30 if count == 200 else None)
        show(f"{count:,} pages: seconds of CPU", sum(os.times()[:4]) - before)
        show(f"{count:,} pages: groups", len(collection.duplicates()), at_most=0)
    for small, large in itertools.pairwise(times):
        show("pages: time at ten times as many", large / small, at_most=12)
