"""Feedback on Corel-10K with simulated clicks.

Usage: python -m tools.benchmarks.feedback [quality] [busy] [long]
"""

import random
import statistics
import subprocess
import sys
from pathlib import Path

from cbir_index import Collection
from tools.benchmarks.harness import CBIR, data, photos, run, scratch, seconds, show

CLICKER = """
import sys, threading
from cbir_index import Collection
collection = Collection(sys.argv[1])
def click():
    result = collection.search(sys.argv[2])
    collection.select(result.search_id, 1, 2)
    return result.search_id
print(click(), flush=True)
ids = [click()]
stop = threading.Event()
threading.Thread(target=lambda: (input(), stop.set())).start()
while not stop.wait(0.01):
    ids.append(click())
print(*ids)
"""


def is_right(hit, query):
    return Path(hit.path).parent == query.parent


def precision(hits, query):
    return sum(is_right(hit, query) for hit in hits[:20]) / 20


def mean_precision(collection, queries, **options):
    results = collection.search_many(queries, record=False, **options)
    return statistics.mean(map(precision, (each.hits for each in results), queries))


def click(collection, queries, rng, wrong_share=0.0):
    """Select the first five right hits of each top 20. A wrong click takes any wrong hit."""
    for query in queries:
        result = collection.search(query)
        right = [hit.rank for hit in result.hits if is_right(hit, query)][:5]
        wrong = [hit.rank for hit in result.hits if not is_right(hit, query)]
        ranks = [
            rng.choice(wrong) if wrong and rng.random() < wrong_share else each for each in right
        ]
        if ranks:
            collection.select(result.search_id, ranks)


def refine_round(collection, query):
    """P@20 after refining; and among unmarked images, before and after."""
    plain = collection.search(query, 40).hits
    result = collection.search(query)
    marks = [
        (action, ranks)
        for action, wanted in ((collection.select, True), (collection.reject, False))
        if (ranks := [hit.rank for hit in result.hits if is_right(hit, query) == wanted])
    ]
    for action, ranks in marks:
        action(result.search_id, ranks)
    refined = collection.search(refine=result.search_id, k=40).hits
    for action, ranks in marks:  # Each query is measured on its own marks alone.
        action(result.search_id, ranks, undo=True)
    marked = {hit.path for hit in result.hits}
    unmarked = [hit for hit in refined if hit.path not in marked]
    return [precision(each, query) for each in (refined, plain[20:], unmarked)]


def clicks_during(collection, query, work, processes):
    """Search and select from other processes while `work` runs, then account for every event."""
    command = [sys.executable, "-c", CLICKER, collection.path, str(query)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    clickers = [subprocess.Popen(command, **pipes) for _ in range(processes)]
    try:
        ids = [each.stdout.readline().strip() for each in clickers]
        work()
    finally:
        outputs = [each.communicate("stop\n")[0] for each in clickers]
    assert [each.returncode for each in clickers] == [0] * processes
    ids += " ".join(outputs).split()
    for table, rows in (("searches", 1), ("impressions", 20), ("judgments", 2)):
        assert sorted(row["search_id"] for row in collection.sql(f"from {table}")) == sorted(
            ids * rows
        )
    return len(ids)


def long_log(fresh, logged, queries, rng):
    click(logged, rng.choices(photos("corel10k"), k=50_000), rng)
    show("Impressions logged", logged.sql("select count(*) as n from impressions")[0]["n"])
    new = photos("caltech25")[:300]
    for name, some in (("indexed", queries[:300]), ("new", new)):
        times = [
            [seconds(lambda c=each, q=q: c.search(q)) for each in (fresh, logged)] for q in some
        ]
        none, long = map(statistics.median, zip(*times, strict=True))
        show(
            f"Warm search for {name} images, with that log over with none ({none * 1e3:.1f} ms)",
            long / none,
            at_most=1.2,
        )
    none, long = (
        seconds(lambda c=each: run(CBIR, "search", new[0], "-c", c.path), 15)
        for each in (fresh, logged)
    )
    show("One-shot search, with that log over with none", long / none, at_most=1.2)
    show(
        "cbir report, seconds",
        seconds(lambda: run(CBIR, "report", "-c", logged.path), 3),
        at_most=3,
    )


def quality(fresh, past, new, rng):
    before = mean_precision(fresh("none"), new)
    show("P@20 of 2,000 new queries, no feedback", before)
    for name, wrong_share, target in (("right", 0, 0.05), ("20% wrong", 0.2, 0)):
        click(collection := fresh(name), past, rng, wrong_share)
        show(
            f"  gain after 2,000 searches, clicks {name}",
            mean_precision(collection, new) - before,
            at_least=target,
        )
        if not wrong_share:
            paper = [
                mean_precision(collection, new, method="paper", feedback=each)
                for each in (False, True)
            ]
            show(f"  the same log under `paper`, from {paper[0]:.3f}", paper[1] - paper[0])

    collection = fresh("refine")
    rounds = [refine_round(collection, query) for query in new[:1000]]
    refined, plain, unmarked = map(statistics.mean, zip(*rounds, strict=True))
    show("P@20 after one --refine round", refined, at_least=0.8)
    show(f"  gain on unmarked images, from {plain:.3f}", unmarked - plain, at_least=0.3)


def busy(collection, query):
    collection.index(data("caltech25"))
    searches = clicks_during(collection, query, lambda: collection.index(data("corel10k")), 8)
    show("Searches by 8 processes during an index run, each in SQL once", searches)


def main(folder, parts):
    def fresh(name):
        (collection := Collection(folder / name)).index(data("corel10k"))
        return collection

    rng = random.Random(7)
    shuffled = rng.sample(photos("corel10k"), 4000)
    past, new = shuffled[:2000], shuffled[2000:]
    if "quality" in parts:
        quality(fresh, past, new, rng)
    if "busy" in parts:
        busy(Collection(folder / "busy"), new[0])
    if "long" in parts:
        long_log(fresh("short"), fresh("long"), new, random.Random(8))


if __name__ == "__main__":
    with scratch() as root:
        main(root, sys.argv[1:] or ["quality", "busy", "long"])
