"""This checkout beside the released one, in one run: each command's time, and search quality.

Usage: python -m tools.benchmarks.release OLD_CHECKOUT FOLDER [100] [100000] [1000000] [quality]

OLD_CHECKOUT is a clone at commit 023b2a6. FOLDER is that of scale.py, and keeps the
large collections between runs. The release writes each, and this checkout upgrades a copy.
"""

import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from tools.benchmarks.harness import data, photos, scratch, seconds, show
from tools.benchmarks.scale import hundred_thousand
from tools.samples.augment import write_variants

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
WARM = """
import statistics, sys, time
from cbir_index import Collection
collection, times = Collection(sys.argv[1]), []
for query in sys.argv[2:] * 3:
    started = time.perf_counter()
    collection.search(query)
    times.append(time.perf_counter() - started)
print(statistics.median(times))
"""


def python(checkout, *words):
    done = subprocess.run(
        [sys.executable, "-P", *map(str, words)],
        env=os.environ | {"PYTHONPATH": str(checkout)},
        capture_output=True,
        text=True,
        stdin=subprocess.DEVNULL,
    )
    assert done.returncode == 0, (words, done.stderr)
    return done.stdout


def cbir(checkout, collection, *words):
    return python(checkout, "-m", "cbir_index", *words, "-c", collection)


def clock():
    """With CBIR_CPU_TIME set, the children's CPU time, which other work disturbs less."""
    if os.environ.get("CBIR_CPU_TIME"):
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    return time.perf_counter()


def compare(sides, name, *words, repeat=11, before=lambda checkout, collection: None):
    """Medians of alternating runs, after one that warms the caches."""
    times = [[], []]
    for _ in range(repeat + 1):
        for side, own in zip(sides, times, strict=True):
            before(*side)
            started = clock()
            cbir(*side, *words)
            own.append(clock() - started)
    report(name, *(statistics.median(each[1:]) for each in times))


def report(name, old, new):
    show(f"  {name}: {old * 1e3:,.1f} ms, now {new * 1e3:,.1f}", new / old, at_most=1.1)


def commands(old, collection, images, folder):
    sides = (old, collection), (ROOT, collection.with_name(collection.name + "-upgraded"))
    if not sides[1][1].exists():
        upgrading = seconds(lambda: cbir(ROOT, collection, "upgrade", sides[1][1]))
        show("  upgrading, seconds", upgrading)
    if images:
        show("  the next index, seconds", seconds(lambda: cbir(*sides[1], "index", images)))
    queries, few = photos("caltech25")[::25], 3 if images != folder / "few" else 7
    query = queries[0]
    compare(sides, "search", "search", query)
    compare(sides, "search --method paper", "search", query, "--method", "paper")
    compare(sides, "search --where", "search", query, "--where", "width > 150", repeat=7)
    compare(sides, "select", "select", "last", 1)
    compare(sides, "search --refine", "search", "--refine", "last")
    compare(sides, "sql", "sql", "select count(*) from images", repeat=7)
    compare(sides, "report", "report", "--replay", 10, repeat=few)
    compare(sides, "info", "info")
    report("warm search", *(float(python(one, "-c", WARM, path, *queries)) for one, path in sides))
    write_variants(folder / "more", [2000], every=100)

    def unindexed(*side):
        if json.loads(cbir(*side, "info", "--format", "json"))["folders"].count(
            str(folder / "more")
        ):
            cbir(*side, "remove", folder / "more")

    compare(sides, "index 100 more", "index", folder / "more", repeat=few, before=unindexed)
    for side in sides:
        unindexed(*side)
    if images:
        compare(sides, "index, unchanged", "index", images, repeat=few)
        compare(sides, "evaluate, 100 queries", "evaluate", "--queries", 100, repeat=few)
        compare(sides, "check", "check", repeat=few)


def at_size(old, folder, size):
    print(f"{size:,} images", flush=True)
    collection, images = folder / f"{size}-old", None
    if size == 100:
        write_variants(images := folder / "few", range(5), every=500)
    elif size == 100_000:
        images = hundred_thousand(folder)
    if not collection.exists() and images:
        cbir(old, collection, "index", images)
    elif not collection.exists():
        with scratch() as corel:
            cbir(old, corel, "index", data("corel10k"), "--model", "fast")
            python(old, HERE / "peers/release_million.py", corel, collection)
    commands(old, collection, images, folder)


def quality(old, models):
    for name in ("corel10k", "caltech25"):
        for model in models:
            with scratch() as folder:
                sides, figures = ((old, folder / "old"), (ROOT, folder / "new")), []
                for side in sides:
                    took = seconds(lambda s=side: cbir(*s, "index", data(name), "--model", model))  # noqa: B023
                    rows = json.loads(
                        cbir(*side, "evaluate", "--queries", 1500, "--format", "json")
                    )
                    figures.append((took, rows[0]["value"]))
                    shutil.rmtree(side[1])
            (old_time, before), (new_time, now) = figures
            show(
                f"{name}, {model}: P@20 {before:.4f}, now {now:.4f}", now - before, at_least=-0.005
            )
            report("index", old_time, new_time)


if __name__ == "__main__":
    release, place = (Path(each).resolve() for each in sys.argv[1:3])
    for checkout in (release, ROOT):  # as installing does
        python(checkout, "-m", "compileall", "-q", checkout / "cbir_index")
    for part in sys.argv[3:] or ["100", "100000", "1000000", "quality"]:
        if part == "quality":
            quality(release, ["none", "fast"])
        else:
            at_size(release, place, int(part))
