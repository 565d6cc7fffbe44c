"""The cost of HTTP beside the library, and the server under 16 clients. All on 127.0.0.1.

Usage: CBIR_DATA=... python tools/bench_web.py [--seconds 60] [--collection COPY_THIS]
"""

import argparse
import http.client
import json
import random
import shutil
import signal
import statistics
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from harness import CBIR, data, run, scratch, seconds, show

from cbir_index import Collection

CLIENTS = 16
QUERIES = 200
CLICKED_SHARE = 0.25


class Client:
    def __init__(self, port):
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)

    def call(self, method, path, body=None, kind="application/octet-stream"):
        self.connection.request(method, "/api" + path, body, {"content-type": kind})
        response = self.connection.getresponse()
        reply = json.load(response)
        if response.status >= 300:
            raise http.client.HTTPException(reply["error"])
        return reply

    def close(self):
        self.connection.close()


@contextmanager
def serving(path):
    command = [CBIR, "serve", "--port", "0", "-c", path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.pid, urlsplit(server.stdout.readline()).port
        finally:
            server.send_signal(signal.SIGINT)


def resident_mb(pid):
    return int(run("ps", "-o", "rss=", "-p", pid)) / 1000


def overhead(collection, port, images):
    """Library and HTTP take turns on the same query, so that both see the same machine."""
    with closing(Client(port)) as client:

        def by_id(image):
            return image.path, f"/search?image={image.image_id}", None

        def by_upload(image):
            unseen = Path(image.path).read_bytes() + b"\0"  # new bytes, so they must be decoded
            return unseen, "/search", unseen

        def both(source, path, body):
            return (
                1000 * seconds(lambda: collection.search(source)),
                1000 * seconds(lambda: client.call("POST", path, body)),
            )

        for name, query in (("indexed image", by_id), ("uploaded image", by_upload)):
            times = [both(*query(image)) for image in images[:QUERIES]]
            library, over_http = map(statistics.median, zip(*times, strict=True))
            show(f"{name}: library, median ms", library)
            show(f"{name}: HTTP, median ms", over_http)
            show(f"{name}: cost of HTTP, ms", over_http - library, at_most=5)


def keep_searching(port, images, seed, stop):
    """One client's search times, acknowledged clicks and errors."""
    rng, times, clicks, errors = random.Random(seed), [], set(), []
    with closing(Client(port)) as client:
        while not stop.is_set():
            try:
                started = time.perf_counter()
                result = client.call("POST", f"/search?image={rng.choice(images).image_id}")
                times.append(time.perf_counter() - started)
                if rng.random() < CLICKED_SHARE:
                    hit, search_id = rng.choice(result["hits"]), result["search_id"]
                    marking = json.dumps({"ranks": [hit["rank"]]})
                    client.call(
                        "POST", f"/searches/{search_id}/select", marking, "application/json"
                    )
                    clicks.add((search_id, hit["image_id"]))
            except (OSError, http.client.HTTPException) as error:
                errors.append(error)
                client.close()
    return times, clicks, errors


def load(collection, pid, port, images, duration):
    stop, memory, started = threading.Event(), [], time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(keep_searching, port, images, n, stop) for n in range(CLIENTS)]
        try:
            while time.perf_counter() - started < duration:
                time.sleep(0.5)
                memory.append(resident_mb(pid))
        finally:
            stop.set()
        times, clicks, errors = (
            [each for part in parts for each in part]
            for parts in zip(*(client.result() for client in clients), strict=True)
        )
    rate = len(times) / (time.perf_counter() - started)
    show(f"{CLIENTS} clients for {duration:g} s: searches a second", rate, at_least=100)
    show("median ms", 1000 * statistics.median(times))
    show("95th percentile ms", 1000 * statistics.quantiles(times, n=20)[-1])
    show("errors", len(errors), at_most=0)
    query = "select search_id, image_id from judgments where relevant"
    logged = json.loads(run(CBIR, "sql", query, "--format", "json", "-c", collection.path))
    lost = set(clicks) - {(row["search_id"], row["image_id"]) for row in logged}
    show(f"clicks lost of {len(clicks):,}, by `cbir sql` beside the server", len(lost), at_most=0)
    quarter = len(memory) // 4
    medians = [statistics.median(memory[n * quarter : (n + 1) * quarter]) for n in range(4)]
    for number, median in enumerate(medians, start=1):
        show(f"server memory in quarter {number}, median MB", median)
    show(
        "growth from the second quarter to the last, %",
        100 * (medians[3] / medians[1] - 1),
        at_most=5,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--collection", help="a collection to copy, in place of indexing corel10k")
    options = parser.parse_args()
    with scratch() as folder, Collection(folder / "web.cbir") as collection:
        if options.collection:
            shutil.copytree(options.collection, collection.path)
        else:
            collection.index(data("corel10k"))
        images = collection.browse(limit=collection.info().images).images
        random.Random(0).shuffle(images)
        show("images", len(images))
        with serving(collection.path) as (pid, port):
            overhead(collection, port, images)
            load(collection, pid, port, images, options.seconds)


if __name__ == "__main__":
    main()
