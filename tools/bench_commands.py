"""Every command through the command line, the library and HTTP, at 100 and at 100,000 images.

Usage: python tools/bench_commands.py FOLDER [100] [100000] [updates]

FOLDER is that of tools/bench_scale.py. Times are medians in ms, of repeated calls.
"""

import json
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from augment import write_variants
from bench_scale import hundred_thousand
from bench_web import Client, serving
from draw_samples import draw, draw_library
from harness import CBIR, data, photos, scratch, seconds, show

from cbir_index import Collection


def command_line(collection, *words):
    options = [] if words[0] in ("compare", "--help") else ["-c", collection.path]
    done = subprocess.run([CBIR, *map(str, words), *options], capture_output=True)
    assert done.returncode == 0 or words[0] == "compare", done.stderr


def row(name, *calls):
    cells = []
    for call in calls:
        first = call and seconds(call)
        cells.append(f"{1e3 * seconds(call, 1 if first > 1 else 7):,.1f}" if call else "")
    print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


def time_commands(photo_set, images, port):
    query, folder = photos("caltech25")[0], sorted(images.iterdir())[0]
    one, other = photo_set.browse(limit=2).images
    found, count = photo_set.search(query).search_id, "select count(*) from images"

    def cli(*words):
        return lambda: command_line(photo_set, *words)

    def call(*request):
        with closing(Client(port)) as client:
            return client.call(*request)

    def http(method, path, body=None):
        kind = "application/json" if isinstance(body, str) else "application/octet-stream"
        return lambda: call(method, path, body, kind)

    def job(path):
        return lambda: call("GET", f"/jobs/{call('POST', path)['job_id']}?wait=60")

    def search(name, words, options, address=None):
        over_http = address is not None and http("POST", "/search" + address, query.read_bytes())
        row(
            name,
            cli("search", query, *words),
            lambda: photo_set.search(query, **options),
            over_http,
        )

    row("--help", cli("--help"), None, None)
    row("index, unchanged", cli("index", images), lambda: photo_set.index(images), None)
    search("search", [], {}, "")
    for method in ("paper", "shape"):
        search(
            f"search --method {method}",
            ["--method", method],
            {"method": method},
            f"?method={method}",
        )
    search("search --under", ["--under", folder], {"under": folder})
    search("search --where", ["--where", "width > 150"], {"where": "width > 150"})
    search("search --copies", ["--copies"], {"copies": True}, "?copies=true")
    marking = http("POST", f"/searches/{found}/select", json.dumps({"ranks": [1]}))
    row("select", cli("select", found, 1), lambda: photo_set.select(found, 1), marking)
    refining = http("POST", f"/search?refine={found}")
    row(
        "search --refine",
        cli("search", "--refine", found),
        lambda: photo_set.search(refine=found),
        refining,
    )
    row("sql", cli("sql", count), lambda: photo_set.sql(count), None)
    row("report", cli("report"), photo_set.report, job("/report"))
    row(
        "evaluate, 100 queries",
        cli("evaluate", "--queries", 100),
        lambda: photo_set.evaluate(queries=100),
        None,
    )
    row("info", cli("info"), photo_set.info, http("GET", "/collection"))
    row("check", cli("check"), photo_set.check, None)
    comparing = http("GET", f"/compare?first={one.image_id}&second={other.image_id}")
    row(
        "compare",
        cli("compare", one.path, other.path),
        lambda: photo_set.compare(one.path, other.path),
        comparing,
    )
    row("browse", None, photo_set.browse, http("GET", "/images"))
    removal = seconds(lambda: photo_set.remove(other.path)), seconds(cli("remove", one.path))
    print(f"| `remove`, once | {removal[1] * 1e3:,.1f} | {removal[0] * 1e3:,.1f} |  |")

    photo_set.teach_folder("object", data("objects") / "teach", defer=True)
    teaching = cli("teach", "concept", "sky", query, "--defer")
    row(
        "teach --defer",
        teaching,
        lambda: photo_set.teach("concept", "sky", query, defer=True),
        None,
    )
    recognizing = http("POST", "/recognize", query.read_bytes())
    row("recognize", cli("recognize", query), lambda: photo_set.recognize(query), recognizing)


def time_size(folder, size):
    with scratch() as temporary:
        images = hundred_thousand(folder) if size == 100_000 else temporary / "images"
        if size == 100:
            write_variants(images, range(5), every=500)
        (collection := Collection(temporary / "c")).index(images)
        print(f"\n| {size:,} images | Command line | Library | HTTP |\n|---|--:|--:|--:|")
        with serving(collection.path) as (_, port):
            time_commands(collection, images, port)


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
