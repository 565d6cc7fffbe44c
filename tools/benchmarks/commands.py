"""Every command through the command line, the library and HTTP, at 100 and at 100,000 images.

Usage: python -m tools.benchmarks.commands FOLDER [100] [100000] [updates]

FOLDER is that of scale.py. Times are medians in ms, of repeated calls. A first call
that has more to do gets a row of its own.
"""

import json
import subprocess
import sys
from contextlib import closing
from functools import partial
from itertools import count
from pathlib import Path
from urllib.parse import urlencode

from cbir_index import Collection
from tools.benchmarks.harness import CBIR, data, photos, scratch, seconds, show
from tools.benchmarks.scale import hundred_thousand
from tools.benchmarks.web import Client, serving
from tools.samples.augment import add_words_and_facts, write_variants
from tools.samples.drawing import draw, draw_library

NUMBERS = count()  # A process remembers the phrases that it has encoded.


class Interfaces:
    """Each method returns a call that is ready to be timed."""

    def __init__(self, collection, link):
        self.library, self._link = collection, link

    def shell(self, *words):
        def call():
            options = [] if words[0] in ("compare", "--help") else ["-c", self.library.path]
            done = subprocess.run([CBIR, *map(str, words), *options], capture_output=True)
            assert done.returncode == 0 or words[0] == "compare", done.stderr

        return call

    def http(self, method, path, body=None):
        def call():
            kind = "application/json" if isinstance(body, str) else "application/octet-stream"
            with closing(Client(self._link)) as client:
                return client.call(method, path, body, kind)

        return call

    def job(self, path):
        def call():
            job = self.http("POST", path)()
            while job["state"] != "done":
                assert job["state"] != "failed", job["error"]
                job = self.http("GET", f"/jobs/{job['job_id']}?wait=30")()

        return call

    def search(self, image=None, *, served=True, **options):
        """The same search through all three."""
        words = [image] if image else []
        for name, value in options.items():
            words += [f"--{name.replace('_', '-')}", *([] if value is True else [value])]
        request = "POST", f"/search?{urlencode(options)}", image and image.read_bytes()
        library = partial(self.library.search, image, **options)
        return self.shell("search", *words), library, self.http(*request) if served else None


def row(name, *calls, once=False):
    cells = []
    for call in (*calls, None, None)[:3]:
        took = call and seconds(call)
        if call and not once:
            took = seconds(call, 1 if took > 1 else 7)
        cells.append(f"{1e3 * took:,.1f}" if call else "")
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def by_example(by, images):
    query, library = photos("caltech25")[0], by.library
    row("`--help`", by.shell("--help"))
    row("`index`, unchanged", by.shell("index", images), library.index)
    row("`search`", *by.search(query))
    row("`search --method paper`", *by.search(query, method="paper"))
    row("`search --under`", *by.search(query, under=sorted(images.iterdir())[0], served=False))
    row("`search --where`", *by.search(query, where="width > 150", served=False))
    row("`search --copies`", *by.search(query, copies=True))
    batch = query.parent
    many = partial(library.search_many, [batch])
    row("`search --each`, 30 images", by.shell("search", batch, "--each"), many)
    found = library.search(query).search_id
    marking = by.http("POST", f"/searches/{found}/select", json.dumps({"ranks": [1]}))
    row("`select`", by.shell("select", found, 1), partial(library.select, found, 1), marking)
    row("`search --refine`", *by.search(refine=found))


def analysis(by, temporary):
    library, query = by.library, "select count(*) from images"
    row("`sql`", by.shell("sql", query), partial(library.sql, query))
    row("`report`", by.shell("report"), library.report, by.job("/report"))
    evaluating = partial(library.evaluate, queries=100)
    row("`evaluate --queries 100`", by.shell("evaluate", "--queries", 100), evaluating)
    for suffix in ("parquet", "npz"):
        file = temporary / f"vectors.{suffix}"
        exporting = partial(library.vectors, output=file)
        row(f"`vectors`, .{suffix}", by.shell("vectors", "--output", file), exporting)
    table = temporary / "table.csv"
    library.sql("select path, image_id % 7 as shelf from images", output=table)
    attaching = partial(library.attach, table, "path")
    row("`attach`", by.shell("attach", table, "--key", "path"), attaching)
    filtered = by.search(photos("caltech25")[0], where="shelf = 3", served=False)
    row("`search --where`, attached", *filtered)
    row("`audit`, the first", by.shell("audit"), once=True)
    row("`audit`", by.shell("audit"), library.audit, by.job("/audit"))
    row("`clusters`", by.shell("clusters"), library.clusters, by.job("/clusters"))


def copies(by, one, other):
    library = by.library
    asking = by.http("GET", f"/compare?first={one.image_id}&second={other.image_id}")
    comparing = partial(library.compare, one.path, other.path)
    row("`compare`", by.shell("compare", one.path, other.path), comparing, asking)
    card = photos("caltech25")[0].parent
    checking = partial(library.duplicates, against=card)
    row("`duplicates --against`, 30 files", by.shell("duplicates", "--against", card), checking)


def upkeep(by, one, other):
    library = by.library
    row("`info`", by.shell("info"), library.info, by.http("GET", "/collection"))
    row("`check`", by.shell("check"), library.check)
    removing = partial(library.remove, other.path)
    row("`remove`", by.shell("remove", one.path), removing, once=True)
    one, other = library.browse(limit=2).images
    purging = partial(library.remove, other.path, purge=True)
    row("`remove --purge`", by.shell("remove", one.path, "--purge"), purging, once=True)


def recognition(by):
    query, library = photos("caltech25")[0], by.library
    library.teach_folder("object", data("objects") / "teach", defer=True)
    teaching = partial(library.teach, "concept", "sky", query, defer=True)
    row("`teach --defer`", by.shell("teach", "concept", "sky", query, "--defer"), teaching)
    row("`labels`", by.shell("labels"), library.labels, by.http("GET", "/labels"))
    row("`examples`", by.shell("examples"), library.examples, by.http("GET", "/examples"))
    asking = by.http("POST", "/recognize", query.read_bytes())
    row("`recognize`", by.shell("recognize", query), partial(library.recognize, query), asking)


def by_words(by):
    library = by.library

    def unseen(place):
        return lambda: by.search(text=f"{next(NUMBERS)} dogs on a beach")[place]()

    row("`search`, new words", *map(unseen, range(3)))
    row("`search --only-likely`, known words", *by.search(text="a tiger", only_likely=True))
    sketch = sorted(data("sketches").glob("*/*.png"))[0]
    upload = by.http("POST", "/uploads", sketch.read_bytes())()["image_id"]
    sketching = by.search(sketch=sketch)[:2]
    row("`search --sketch`", *sketching, by.http("POST", f"/search?sketch={upload}"))
    row("`search` by example, with words", *by.search(photos("caltech25")[0]))
    row("`search --after --before`", *by.search(after="2015", before="2018"))
    row("`search --near`, known words", *by.search(text="a tiger", near="48,2,500"))
    row("`clusters`, named", by.shell("clusters"), library.clusters, by.job("/clusters"))
    row("`browse`", None, library.browse, by.http("GET", "/images"))
    dated = partial(library.browse, by="date")
    row("`browse` by date", None, dated, by.http("GET", "/images?by=date"))
    row("`timeline`", None, library.timeline, by.http("GET", "/timeline"))
    row("`cameras`", None, library.cameras, by.http("GET", "/cameras"))


def time_size(folder, size):
    with scratch() as temporary:
        images = hundred_thousand(folder) if size == 100_000 else temporary / "images"
        if size == 100:
            write_variants(images, range(5), every=500)
        (collection := Collection(temporary / "c")).index(images)
        print(f"\n| {size:,} images | Shell | Library | HTTP |\n|---|--:|--:|--:|")
        with serving(collection.path) as (_, link):
            by, pair = Interfaces(collection, link), collection.browse(limit=2).images
            by_example(by, images)
            analysis(by, temporary)
            copies(by, *pair)
            upkeep(by, *pair)
            add_words_and_facts(collection)
            by_words(by)
            recognition(by)


def updates():
    with scratch() as folder:
        draw_library(folder / "images", 17)
        (collection := Collection(folder / "c")).index(folder / "images")
        fresh, largest = collection.info().disk_bytes, 0
        for seed in range(1000):
            draw("city", 100 + seed).save(folder / f"images/city/city-{seed % 17 + 1}.jpg")
            assert collection.index(folder / "images").updated == 1
            largest = max(largest, collection.info().disk_bytes)
        show(
            "Largest size during 1,000 one-image updates of 102, over the fresh size",
            largest / fresh,
            at_most=2,
        )


if __name__ == "__main__":
    for part in sys.argv[2:] or ["100", "100000", "updates"]:
        updates() if part == "updates" else time_size(Path(sys.argv[1]).resolve(), int(part))
