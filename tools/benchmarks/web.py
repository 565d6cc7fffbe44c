"""The web server, on 127.0.0.1: the cost of HTTP and 16 clients, thumbnails, and browsing at scale.

Usage: python -m tools.benchmarks.web [searches] [thumbnails] [browsing] [--keep FOLDER]
"""

import argparse
import http.client
import json
import random
import shutil
import statistics
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from PIL import ExifTags, Image

from cbir_index import Collection
from tools.benchmarks.harness import CBIR, data, run, scratch, seconds, show
from tools.samples.drawing import draw

CLIENTS = 16
QUERIES = 200
CLICKED_SHARE = 0.25
SCREENFUL = 40
BROWSER_CONNECTIONS = 6
BLOCKS_IN_SIGHT_FILLED = """() => {
  const blocks = [...document.querySelectorAll(".wall > .rows")].filter(block => {
    const { top, bottom } = block.getBoundingClientRect();
    return bottom > 0 && top < innerHeight;
  });
  return blocks.length && blocks.every(block => block.firstChild);
}"""


class Client:
    def __init__(self, link):
        self.connection = http.client.HTTPConnection(urlsplit(link).netloc, timeout=60)
        self.authorization = "Bearer " + link.partition("token=")[2]

    def fetch(self, method, path, body=None, kind="application/octet-stream"):
        headers = {"content-type": kind, "authorization": self.authorization}
        self.connection.request(method, "/api" + path, body, headers)
        response = self.connection.getresponse()
        reply = response.read()
        if response.status >= 300:
            raise http.client.HTTPException(reply)
        return reply

    def call(self, *request):
        return json.loads(self.fetch(*request))

    def close(self):
        self.connection.close()


@contextmanager
def serving(path):
    command = [sys.executable, "-m", "cbir_index", "serve", "--port", "0", "-c", path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            link = server.stdout.readline().strip()
            with closing(Client(link)) as client:
                client.call("GET", "/changes")  # It has started.
            yield server.pid, link
        finally:
            server.terminate()


def prepared(folder, name, fill):
    """A collection of the photos that `fill` makes or names, unless an earlier run left it."""
    collection = Collection(folder / f"{name}.cbir")
    if not (ready := folder / f"{name}.ready").exists():
        (folder / name).mkdir(parents=True, exist_ok=True)
        collection.index(fill(folder / name) or folder / name)
        ready.touch()
    return collection


def resident_mb(pid):
    return int(run("ps", "-o", "rss=", "-p", pid)) / 1000


def overhead(collection, link, images):
    """Library and HTTP take turns on the same query, so that both see the same machine."""
    with closing(Client(link)) as client:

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


def keep_searching(link, images, seed, stop):
    """One client's search times, acknowledged clicks and errors."""
    rng, times, clicks, errors = random.Random(seed), [], set(), []
    with closing(Client(link)) as client:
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


def load(collection, pid, link, images, duration):
    stop, memory, started = threading.Event(), [], time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(keep_searching, link, images, n, stop) for n in range(CLIENTS)]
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


def searches(folder, options):
    original = prepared(folder, "corel", lambda _: data("corel10k"))
    with scratch() as copy, Collection(shutil.copytree(original.path, copy / "c")) as collection:
        images = collection.browse(limit=collection.info().images).images
        random.Random(0).shuffle(images)
        show("images", len(images))
        with serving(collection.path) as (pid, link):
            overhead(collection, link, images)
            load(collection, pid, link, images, options.seconds)


def screenful(collection):
    """Seconds for a newly started server to send every thumbnail, asked as a browser asks."""
    ids = [image.image_id for image in collection.browse().images]

    def fetch(part):
        with closing(Client(link)) as client:
            return [client.fetch("GET", f"/images/{each}/thumbnail") for each in part]

    parts = [ids[first::BROWSER_CONNECTIONS] for first in range(BROWSER_CONNECTIONS)]
    with serving(collection.path) as (_, link), ThreadPoolExecutor(len(parts)) as pool:
        return seconds(lambda: list(pool.map(fetch, parts)))


def thumbnails(folder, options):
    def copies(photos):
        photo = data("media/tagged/IMG_2682.heic").read_bytes()
        for number in range(SCREENFUL):  # An empty box at the end makes each a content of its own.
            (photos / f"{number}.heic").write_bytes(photo + b"\0\0\0\x09free" + bytes([number]))

    collection = prepared(folder, "heic", copies)
    shutil.rmtree(Path(collection.path, "thumbnails"), ignore_errors=True)
    show(
        f"{SCREENFUL} thumbnails of 12 MP HEICs, first time, s", screenful(collection), at_most=1.5
    )
    show("the same after a restart, s", screenful(collection), at_most=0.3)


def browsing(folder, options):
    from playwright.sync_api import sync_playwright

    def dated(photos, count):
        """Folders of 1,000, whose files are links to those of the first, over 20 years."""
        for number in range(count):
            path = photos / f"roll {number // 1000}" / f"IMG_{number}.jpg"
            path.parent.mkdir(exist_ok=True)
            if number >= 1000:
                path.hardlink_to(photos / "roll 0" / f"IMG_{number % 1000}.jpg")
                continue
            exif, taken = (
                Image.Exif(),
                f"{2005 + number % 20}:{1 + number // 20 % 12:02}:01 12:00:00",
            )
            exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
            draw("beach", number, (60, 40)).save(path, exif=exif)

    for count in (1000, 100_000):
        collection = prepared(folder, f"dated-{count}", partial(dated, count=count))
        with serving(collection.path) as (_, link), sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.set_default_timeout(120_000)

            def filled_after(script, page=page):
                page.evaluate(script)
                page.wait_for_function(BLOCKS_IN_SIGHT_FILLED)

            page.goto(link + "#/search")
            page.wait_for_selector(".state")
            opening = seconds(partial(filled_after, "location.hash = '#/browse?by=date'"))
            jump = "scrollTo(0, (scrollY + 0.618 * document.body.offsetHeight) % document.body.offsetHeight)"  # noqa: E501
            show(f"{count:,} images: opening the timeline, ms", 1000 * opening)
            show(
                "  a jump in it, median ms", 1000 * seconds(partial(filled_after, jump), repeat=21)
            )
            show("  cards in the page", page.locator(".card").count())
        with Collection(collection.path) as fresh:
            show("  sorting, once after each change, ms", 1000 * seconds(fresh.timeline))


def main():
    parts = {each.__name__: each for each in (searches, thumbnails, browsing)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--keep", type=Path, help="keeps the collections for the next run")
    options = parser.parse_args()
    with scratch() as folder:
        for name in options.parts:
            parts[name](options.keep or folder, options)


if __name__ == "__main__":
    main()
