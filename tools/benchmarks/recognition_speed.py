"""How long teaching takes: the first labelling of Corel-10K, one more example, and a loop.

python -m tools.benchmarks.recognition_speed [classic] [fast] [best] [--kept FOLDER]

With --kept, the indexed collections stay in that folder for the next run.
"""

import argparse
import shutil
from pathlib import Path

from PIL import Image

from cbir_index import Collection
from tools.benchmarks.harness import CBIR, data, run, scratch, seconds, show
from tools.benchmarks.recognition import cell_box, cells, teach_cells
from tools.benchmarks.recognition_few import CHOICES, MODELS, scene_library


def untaught_copy(kept, library, name, copy):
    original = kept / f"{library.name}-{name}.cbir"
    if not original.exists():
        with Collection(original) as collection:
            collection.index(library, **MODELS[name])
    return Collection(shutil.copytree(original, copy))


def one_more(name, collection):
    taught = [cell for cell in cells("teach") if cell[3] in CHOICES[0]]
    spare = iter(taught[:6])

    def search():
        return collection.search(has="sky:20")

    def in_shell():
        photo, row, column, label = next(spare)
        with Image.open(photo) as image:
            box = ",".join(map(str, cell_box(image.size, row, column)))
        run(CBIR, "teach", "concept", label, photo, "--box", box, "-c", collection.path)
        run(CBIR, "search", "--has", "sky:20", "-c", collection.path)

    teach_cells(collection, taught[6:], defer=True)
    first, images = seconds(search), collection.info().images
    show(f"{name}: the first labelling of {images:,} images, seconds", first)
    in_python = seconds(lambda: (teach_cells(collection, [next(spare)]), search()), 3)
    for where, later in (("Python", in_python), ("the shell", seconds(in_shell, 3))):
        show(f"{name}: one more example and a search, from {where}, seconds", later, at_most=2)
        show(f"{name}: times faster than the first labelling", first / later, at_least=5)
    collection.close()
    size = sum(
        each.stat().st_size for each in Path(collection.path).glob("vectors/*region-features*")
    )
    show(f"{name}: features, kB an image", size / images / 1000)


def loop(collection, defer):
    with collection:
        teach_cells(collection, cells("teach"), defer=defer)
        collection.search(has="sky:20")


def main(names, kept):
    with scratch() as folder:
        kept = kept or folder
        kept.mkdir(parents=True, exist_ok=True)
        if not (kept / "scenes").exists():
            scene_library(kept / "scenes")
        for name in names:
            one_more(name, untaught_copy(kept, data("corel10k"), name, folder / name))
            times = []
            for defer in (True, False):
                copy = untaught_copy(kept, kept / "scenes", name, folder / f"{name}-{defer}")
                times.append(seconds(lambda: loop(copy, defer)))  # noqa: B023
            show(f"{name}: 350 lessons and a search in 250 photos, seconds", times[1])
            show(f"{name}: the same, relative to `defer`", times[1] / times[0], at_most=2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["classic", "fast"])
    parser.add_argument("--kept", type=lambda name: Path(name).resolve())
    main(**vars(parser.parse_args()))
