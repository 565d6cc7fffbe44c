"""The search box: its answers over a made library, and its speed.

Usage: python -m tools.benchmarks.search_box FOLDER [answers|speed|million]...

FOLDER keeps the collections between runs.
"""

import shutil
import sys
import time
from datetime import date
from pathlib import Path

import numpy as np
from PIL import Image

from cbir_index import Collection
from cbir_index.extractors.learned import model_extractor
from cbir_index.extractors.metadata import METADATA, SIDECARS, metadata_columns
from cbir_index.extractors.places.keys import PLACES
from cbir_index.extractors.regions import regions_extractor
from cbir_index.extractors.words import choose_words
from cbir_index.store.index.entries import Batch, content_key, new_entries
from tools.benchmarks.harness import data, show
from tools.benchmarks.scale import median_ms
from tools.samples import family_library
from tools.samples.augment import blended

_PEOPLE = [f"{first} {last}" for first in ("Anna", "Ben", "Chloe") for last in ("Ito", "Okafor")]
_TIMED = (
    *("a panda eating", "IMG_4242", "4242", "holiday", "img", "family holiday", "Paris 2022"),
    *("panda in Tokyo 2019", "Anna with a llama", "holiday without pandas", '"family holiday"'),
)


def queries(today):
    """Each query's set, its text, whether it needs the model, and its right hits' paths."""
    groups, name = family_library.groups(today), ""
    for line in Path(__file__).with_name("search_box_queries.txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            name = line.strip("[]")
        elif line and not line.startswith("#"):
            text, named = line.split(" | ")
            answers = (each.partition("/") for each in named.split() if each != "-")
            right = {path for key, _, n in answers for path in groups[key].paths if n in path[-6:]}
            yield name, text.removeprefix("* "), text.startswith("* "), right


def judged(collection, library, text, right):
    """Whether a right hit is first, and the likely hits that are wrong or missing."""
    hits = collection.search(text=text, k=100, record=False).hits
    paths = [Path(hit.path).relative_to(library).as_posix() for hit in hits]
    likely = {path for path, hit in zip(paths, hits, strict=True) if hit.likely}
    return (bool(paths) and paths[0] in right) if right else not likely, likely ^ right


def _indexed(folder):
    """The library with real photos. It is made anew each day, for the sake of "yesterday"."""
    library, unused = folder / str(date.today()) / "Pictures", {}
    collection = Collection(library.parent / "collection")

    def picture(subject):
        photos = unused.setdefault(subject, iter(sorted(data(f"caltech25/{subject}").iterdir())))
        return Image.open(next(photos)).convert("RGB")

    if not library.exists():
        family_library.write_library(library, picture, date.today())
    collection.index(library, words="fast")
    collection.attach(library / "notes.csv")
    return collection, library


def answers(folder):
    collection, library = _indexed(folder)
    outcomes = {}
    for name, text, _, right in queries(date.today()):
        is_first, errors = judged(collection, library, text, right)
        outcomes.setdefault(name, []).append((is_first, not errors))
        if errors or not is_first:
            print(f"  {text}: {'' if is_first else 'wrong first; '}{sorted(errors)}")
    for name, each in outcomes.items():
        first, exact = np.mean(each, axis=0)
        show(f"{len(each)} {name} queries: a right hit is first", first, at_least=0.95)
        show("  the likely hits are exactly the right ones", exact, at_least=0.9)


def _build(path, small, count, pictures):
    """Files that nearly all say "family holiday", with the places of a small collection.

    With `pictures`, they also have its regions, and blends of its vectors.
    """
    real, lender = small.vectors("words").vectors, small._store.snapshot()
    words, random, store = choose_words("fast"), np.random.default_rng(0), Collection(path)._store
    tower = model_extractor(words)
    store.create()
    with store.writer() as writer:
        writer.update(models={"words": words} if pictures else {}, folders=("/made",))
        for start in range(0, count, 50_000):
            numbers = range(start, min(start + 50_000, count))
            size, entries = len(numbers), new_entries(len(numbers))
            entries["hash"] = [random.bytes(16).hex() for _ in numbers]
            entries["key"] = [content_key(each) for each in entries["hash"]]
            entries["width"], entries["height"] = 4000, 3000
            paths = [f"/made/holiday {n // 500}/IMG_{n:04}.jpg" for n in numbers]
            tags = metadata_columns([*map(_tags, numbers)]) | {SIDECARS: np.zeros(size, np.int64)}
            tables = {METADATA.name: METADATA.checked(tags, size)}
            lent = random.choice(np.flatnonzero(lender.live), size)
            for name in PLACES, *[regions_extractor(words).name] * pictures:
                tables[name] = lender.tables[name].copy_of(lent)
            if pictures:
                vectors = {words.column: blended(real, size, random)}
                tables[tower.name] = tower.checked(vectors, size)
            writer.append(Batch(entries, paths, tables))


def _tags(number):
    return {
        "taken_at": np.datetime64("2005-01-01", "s") + number * 7919 % 7300 * 86_400 + number % 999,
        "caption": f"Day {number % 30} of our family holiday" if number % 10 else None,
        "people": [_PEOPLE[number % 7]] if number % 7 < len(_PEOPLE) else None,
    }


def speed(folder, count=100_000, target=50, pictures=True):
    if not (path := folder / str(count)).exists():
        shutil.rmtree(unfinished := folder / "unfinished", ignore_errors=True)
        _build(unfinished, _indexed(folder)[0], count, pictures)
        unfinished.rename(path)
    collection, started = Collection(path), time.process_time()
    collection._store.refresh(anew=True)
    show(f"{count:,} images: making the full-text index, CPU s", time.process_time() - started)

    def search(text):
        collection.search(text=text, record=False)

    def unasked(text):
        collection._searching.texts._long_answers._keys.clear()
        search(text)

    for text in _TIMED:  # The first round encodes each phrase, and the process remembers it.
        show(f"  a warm search for {text}, ms", median_ms(search, [text] * 5), at_most=target)
        show("    if its words were not looked up lately", median_ms(unasked, [text] * 3))


def million(folder):
    """Without a model, whose own time at this size is in `words`."""
    speed(folder, 1_000_000, None, pictures=False)


if __name__ == "__main__":
    parts = {each.__name__: each for each in (answers, speed, million)}
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]).resolve())
