"""A million descriptors, 100,000 files, and a Dask cluster. samples/augment.py makes the images.

Usage: python -m tools.benchmarks.scale FOLDER [million] [files] [table] [cluster]

FOLDER keeps the generated inputs between runs, and needs 30 GB.
"""

import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import cv2
import faiss
import numpy as np
import psutil

from cbir_index import Collection, Extractor
from cbir_index.extractors.built_in import built_in_extractors
from cbir_index.images.decode import load_picture
from cbir_index.ingest.describing import describe_files
from cbir_index.ingest.fitting import derive_spaces
from cbir_index.search.hits import make_hits
from cbir_index.search.methods import Methods
from cbir_index.search.query import describe_query
from cbir_index.search.stage import Search
from cbir_index.store.store import Store
from tools.benchmarks.harness import CBIR, data, photos, run, scratch, seconds, show
from tools.benchmarks.search import overlap_with_exhaustive
from tools.checks.cluster import running_cluster
from tools.samples.augment import build_described, variant, write_variants


def watched(*command):
    """A command's seconds, and the peaks in MB of its private and its resident memory.

    Both add up all its processes. Private memory leaves out mapped files.
    """
    started, private, resident = time.perf_counter(), 0, 0
    process = psutil.Popen(
        [*map(str, command)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    while process.poll() is None:
        try:
            usage = [each.memory_info() for each in (process, *process.children())]
        except psutil.NoSuchProcess:
            continue
        private = max(private, sum(each.rss - each.shared for each in usage))
        resident = max(resident, sum(each.rss for each in usage))
        time.sleep(0.002 if time.perf_counter() - started < 1 else 0.1)
    assert process.returncode == 0, command
    return time.perf_counter() - started, private / 1e6, resident / 1e6


def median_ms(work, items):
    for item in items:
        work(item)
    return 1e3 * statistics.median(seconds(lambda item=item: work(item)) for item in items)


def warm_search(store, method, images, limit):
    snapshot, feedback = store.snapshot(), store.feedback()
    ranker = Methods().choose(snapshot, method)
    queries = [describe_query(snapshot, [each], ranker.space) for each in images]

    def search(query):
        asked = Search(snapshot, 20, feedback=feedback, query=query)
        make_hits(asked, ranker.rank(asked), feedback)

    show(
        f"{method}: warm search after the query is described, ms",
        median_ms(search, queries),
        at_most=limit,
    )
    if method == "paper":
        return
    vectors = [query.vectors(snapshot, method)[0] for query in queries]
    flat = faiss.IndexFlatIP(len(vectors[0]))
    flat.add(snapshot.take(method, np.flatnonzero(snapshot.live)))
    scans = []
    for threads in (1, 2):
        faiss.omp_set_num_threads(threads)
        scans.append(median_ms(lambda vector: flat.search(vector[None], 420), vectors[::4]))
    ours = median_ms(lambda vector: snapshot.nearest(method, vector, 420), vectors)
    show(
        f"  candidates in {ours:.1f} ms; a flat scan takes so many times that",
        min(scans) / ours,
        at_least=4,
    )


def million(folder):
    if not (folder / "million").exists():
        build_described(folder / "million", 100)
    collection, originals = (
        Collection(folder / "million"),
        list(enumerate(photos("corel10k")))[37::200],
    )
    queries = {
        "new variants": [
            variant(load_picture(path).pixels, photo, 1000) for photo, path in originals
        ],
        "caltech25": photos("caltech25")[::15],
    }
    show("Images", collection.info().images)
    for method, limit, share in (("classic", 20, 0.98), ("learned", 20, 0.98), ("paper", 50, 0.99)):
        warm_search(
            Store(collection.path),
            method,
            [each for some in queries.values() for each in some],
            limit,
        )
        for name, some in queries.items():
            overlap = overlap_with_exhaustive(collection, some, 20, method=method)
            show(f"  share of the exhaustive top 20, {name}", overlap, at_least=share)
    with scratch() as temporary:
        Collection(temporary / "small").index(data("corel10k"), model="fast")
        for method in ("classic", "learned"):
            small, large = (
                [CBIR, "search", photos("caltech25")[0], "--method", method, "-c", each]
                for each in (temporary / "small", collection.path)
            )
            ratio = seconds(lambda c=large: run(*c), 11) / seconds(lambda c=small: run(*c), 11)
            show(f"{method}: one-shot search, over its time at 10,000", ratio, at_most=1.5)
            show("  private memory, MB", watched(*large)[1], at_most=500)
        write_variants(temporary / "more", [2000], every=100)
        adding = seconds(lambda: run(CBIR, "index", temporary / "more", "-c", collection.path))
        show("Adding 100 images, seconds", adding, at_most=3)
        collection.remove(temporary / "more")


def hundred_thousand(folder):
    """Ten folders, each with one variant of every photo."""
    for number in range(10):
        if not (place := folder / "files" / str(number)).exists():
            write_variants(place, [number])
    return folder / "files"


def files(folder):
    images = hundred_thousand(folder)
    with scratch() as temporary:
        small = np.median(
            [watched(CBIR, "index", images / "0", "-c", temporary / each) for each in "abc"], axis=0
        )
        large = watched(CBIR, "index", images, "-c", temporary / "large")
    names, limits = ("seconds", "private MB", "resident MB"), (11, 1.5, 1.5)
    for name, ours, base, limit in zip(names, large, small, limits, strict=True):
        show(
            f"Indexing 100,000 files over 10,000: {name}, {ours:.1f} and {base:.1f}",
            ours / base,
            at_most=limit,
        )


def miniatures(items):
    small = [cv2.resize(each.pixels, (16, 16)).mean(axis=2, dtype="f4").ravel() for each in items]
    return {"miniature": np.array(small)}


def table(folder):
    """All bytes written to files while an extractor of 1 KB an image is added. Pipes are none."""
    if not (path := folder / "100000").exists():
        Collection(path).index(hundred_thousand(folder))
    with scratch() as temporary:
        added = Extractor("miniature", 1, ("miniature",), miniatures)
        collection = Collection(shutil.copytree(path, temporary / "copy"), extractors=[added])
        Collection(collection.path).index()  # A copy's files are checked once.
        collection.flush()
        size, written = collection.info().disk_bytes, psutil.Process().io_counters().write_bytes
        show("Adding an extractor to 100,000 images, seconds", seconds(collection.index))
        written = psutil.Process().io_counters().write_bytes - written
        own = collection.info().disk_bytes - size
        show(f"  bytes written, over its table's {own / 1e6:.0f} MB", written / own, at_most=1.1)


def cluster(folder):
    def rate(*options):
        shutil.rmtree(temporary / "c", ignore_errors=True)
        return 10_000 / seconds(
            lambda: run(CBIR, "index", data("corel10k"), "-c", temporary / "c", *options)
        )

    with scratch() as temporary:
        local = statistics.median(rate() for _ in range(3))
        with running_cluster(temporary) as (address, _):
            remote = statistics.median(rate("--scheduler", address) for _ in range(3))
        show(
            f"Two Dask workers, {remote:.0f} images a second, over local",
            remote / local,
            at_least=0.8,
        )

        paths = [str(each) for each in photos("corel10k")]
        extractors = [each for each in built_in_extractors({}) if not each.on_demand]
        started = time.perf_counter()
        batches = [
            describe_files(paths[start : start + 250], extractors).batch
            for start in range(0, 10_000, 250)
        ]
        one_worker = 10_000 / (time.perf_counter() - started)
        (store := Store(str(temporary / "writer"))).create()

        def write():
            with store.writer(derive_spaces) as writer:
                for batch in batches * 10:
                    writer.append(batch)
            store.flush()

        show(
            "The writer alone, fit, merge and catalog included, images a second",
            taken := 100_000 / seconds(write),
        )
        show(f"  so many workers at {one_worker:.0f} images a second", taken / one_worker)


if __name__ == "__main__":
    for part in (million, files, table, cluster):
        if part.__name__ in (sys.argv[2:] or [part.__name__]):
            part(Path(sys.argv[1]).resolve())
