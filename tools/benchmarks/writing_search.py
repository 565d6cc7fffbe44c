"""Searching the writing in pictures: whether the right one leads, and how soon.

Usage: python -m tools.benchmarks.writing_search FOLDER [PART]...

The parts are found, things and scale. FOLDER keeps the collections between runs.
"""

import csv
import shutil
import sys
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

import numpy as np

from cbir_index import Collection
from cbir_index.extractors.extractor import BOX, ITEM
from cbir_index.extractors.writing.extractor import (
    LINE_CONFIDENCE,
    LINE_TEXT,
    OCR,
    choose_ocr,
    writing_extractor,
)
from cbir_index.store.index.entries import Batch, content_key, new_entries
from tools.benchmarks.harness import data, seconds, show
from tools.benchmarks.writing import squeezed, timed, true_words
from tools.samples.writing import lettered, made_up_words

THINGS = "dog", "cat", "pizza", "car", "bus", "cake", "bottle", "chair"
PICTURES, LINES = 100_000, 20


def mixed(folder):
    """`clutter` and `writing`, and for each of `THINGS` a receipt that mentions it."""
    (receipts := folder / "receipts").mkdir(parents=True, exist_ok=True)
    for thing in THINGS:
        if not (path := receipts / f"{THINGS.index(thing)}.png").exists():
            lettered(["CORNER SHOP", f"1 {thing} 4.50", "TOTAL 4.50"], (400, 700)).save(path)
    collection = Collection(folder / "mixed.cbir")
    collection.index(data("clutter/images"), data("writing"), receipts, words="fast", ocr=True)
    return collection


def paths(collection, text, k):
    return [Path(hit.path) for hit in collection.search(text=text, k=k, record=False).hits]


def found(folder):
    """Each transcribed word that was read in its picture, and in no other."""
    with_words, alone = mixed(folder), Collection(folder / "without-words.cbir")
    shutil.rmtree(alone.path, ignore_errors=True)
    shutil.copytree(with_words.path, alone.path)
    alone.index(words="none")
    lines = "select path, string_agg(text, '') from writing join images using (image_id) group by 1"
    read = {Path(path): squeezed(text) for path, text in alone.sql_table(lines)[1]}
    asked = [
        (path, word)
        for path, words in true_words().items()
        for word in {*words}
        if [each for each in read if word in read[each]] == [path]
    ]
    show("Words that one picture alone has, and that were read", len(asked))
    for name, collection in ("without", alone), ("with", with_words):
        missed = [word for path, word in asked if path not in paths(collection, word, 5)]
        show(f"  in the top 5, {name} the words model", 1 - len(missed) / len(asked), at_least=0.98)
        print("  missed:", *sorted(missed))


def things(folder):
    collection, shown = mixed(folder), defaultdict(set)
    with data("clutter/boxes.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            shown[row["label"]].add(Path(row["image"]).name)
    for number, thing in enumerate(THINGS):
        names = [each.name for each in paths(collection, thing, 200)]
        show(f"{thing}: photos of it among the first 5", len(shown[thing] & {*names[:5]}))
        show("  the rank of the receipt that mentions it", names.index(f"{number}.png") + 1)


def build(path, real):
    """Only the lines are stored: real ones, half of them with a made-up word or code."""
    rng, store, choice = np.random.default_rng(0), Collection(path)._store, choose_ocr()
    extractor, words = writing_extractor(choice), made_up_words(rng, 200_000)
    store.create()
    with store.writer() as writer:
        writer.update(models={OCR: choice})
        for start in range(0, PICTURES, 10_000):
            count = 10_000 * LINES
            picks = rng.integers([len(real), len(words)], size=(count, 2)).tolist()
            texts = [f"{real[a]} {words[b]}" if b % 2 else real[a] for a, b in picks]
            columns = {
                ITEM: np.arange(count) // LINES,
                LINE_TEXT: np.array([each.encode() for each in texts], object),
                LINE_CONFIDENCE: np.ones(count, np.float32),
                BOX: rng.random((count, 4), np.float32) / 2,
            }
            entries = new_entries(10_000)
            entries["hash"] = [rng.bytes(16).hex() for _ in entries]
            entries["key"] = [content_key(each) for each in entries["hash"]]
            entries["width"] = entries["height"] = 1000
            names = [f"/made/{start + number}.png" for number in range(10_000)]
            writer.append(
                Batch(entries, names, {extractor.name: extractor.checked(columns, 10_000)})
            )


def scale(folder):
    with data("writing/words.csv").open(encoding="utf-8") as file:
        real = [row["text"] for row in csv.DictReader(file)]
    if not (path := folder / "100000.cbir").exists():
        shutil.rmtree(unfinished := folder / "unfinished", ignore_errors=True)
        build(unfinished, real)
        unfinished.rename(path)
    collection = Collection(path)
    show(
        "The first search, which indexes any new lines, s",
        seconds(lambda: paths(collection, "x", 1)),
    )
    counts = Counter(word for line in real for word in line.lower().split() if word.isalpha())
    own = [each.text.split()[-1] for n in range(1, 40) for each in collection.writing(n)]
    rare = [each for each in own if each.islower() and len(each) >= 6][:10]
    queries = {
        "the commonest words": [word for word, _ in counts.most_common(5)],
        "rare words": rare,
        "parts of them": [word[1:] for word in rare],
        "with a wrong letter": [f"{word[:2]}x{word[3:]}" for word in rare],
        "codes and numbers": [each for each in own if not each.isalpha()][:10],
        "whole lines": real[-200::20],
        "quoted lines": [f'"{line}"' for line in real[-200::20]],
    }
    for name, texts in queries.items():
        runs = [[timed(partial(paths, collection, x, 20))[1] for _ in range(3)] for x in texts]
        clock, processor = 1e3 * np.median(runs, axis=1).T
        show(f"A warm search for {name}: median ms", np.median(clock), at_most=50)
        show("  of the processor", np.median(processor))
        show("  the slowest, of the processor", processor.max())


if __name__ == "__main__":
    parts = {each.__name__: each for each in (found, things, scale)}
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]).resolve())
