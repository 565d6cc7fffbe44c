"""Kill a busy process at seeded moments, and check that nothing acknowledged is lost.

Usage: python -m tools.checks.kills [KILLS]

The victim indexes a changing folder (which refits and merges), teaches, searches, selects,
queries, keeps albums and exports, and prints a line for each step that has returned. Two in three
kills are SIGKILL; the rest are Ctrl-C.
"""

import itertools
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from cbir_index import Collection
from tools.benchmarks.harness import scratch
from tools.samples.drawing import SCENES, draw, draw_library

PICTURE = (120, 80)


def victim(folder, seed):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    collection, rng = Collection(folder / "c"), random.Random(seed)
    library = folder / "library"

    def index():
        for _ in range(rng.randint(1, 8)):
            scene = rng.choice(list(SCENES))
            draw(scene, rng.randrange(10**9), PICTURE).save(folder / "next.jpg")
            os.replace(folder / "next.jpg", library / scene / f"{scene}-{rng.randint(1, 12)}.jpg")
        collection.index(library)

    def click():
        result = collection.search(draw("city", rng.randrange(5), PICTURE))
        print(json.dumps(["searches", result.search_id]), flush=True)
        if result.hits:
            collection.select(result.search_id, 1)
            print(json.dumps(["judgments", result.search_id]), flush=True)

    def teach():
        collection.teach("concept", "sea", [draw("beach", rng.randrange(10**9), PICTURE)])
        print(json.dumps(["examples", ""]), flush=True)

    def collect():
        name, size = f"{rng.random()}", len(images := collection.browse(limit=3).images)
        collection.album_add(f"new {name}", [each.image_id for each in images])
        collection.album_rename(f"new {name}", name)
        print(json.dumps(["albums", [name, size]]), flush=True)
        collection.export(folder / "exports" / name, album=name, xmp=True)

    print(json.dumps(["ready", ""]), flush=True)
    steps = [index, click, click, lambda: collection.sql("select 1"), index, click, teach]
    steps[2:2] = [collect]
    for step in itertools.islice(itertools.cycle(steps), seed and rng.randrange(len(steps)), None):
        step()


def kill_and_check(folder, seed, acknowledged):
    """One kill. `acknowledged` gathers the victims' lines over all kills of this collection."""
    rng = random.Random(seed)
    command = [sys.executable, "-m", "tools.checks.kills", "victim", str(folder), str(seed)]
    with subprocess.Popen(
        command,
        cwd=Path(__file__).parents[2],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        process.stdout.readline()
        if seed % 4 == 3:  # However slow the machine, some kills come after finished work.
            acknowledged.append(json.loads(process.stdout.readline()))
        time.sleep(rng.uniform(0, 0.8))
        assert process.poll() is None, process.stderr.read()
        try:
            for _ in range(3):  # Python drops a Ctrl-C that lands in a finalizer.
                if seed % 3 or os.name == "nt":  # There, Ctrl-C would reach the whole console.
                    process.kill()
                else:
                    process.send_signal(signal.SIGINT)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(5)
            assert process.poll() is not None
        finally:
            process.kill()
        acknowledged += [json.loads(line) for line in process.stdout if line.endswith("\n")]

    collection = Collection(folder / "c")
    if (folder / "c/manifest.json").exists():
        collection.search(draw("city", 0, PICTURE), record=False)
        assert collection.check().problems == []
    collection.index(folder / "library")
    for table in ("searches", "judgments"):
        logged = [row["search_id"] for row in collection.sql(f"select search_id from {table}")]
        assert len(logged) == len(set(logged))
        assert {key for name, key in acknowledged if name == table} <= set(logged)
    taught = sum(label.examples for label in collection.labels())
    assert taught >= sum(name == "examples" for name, _ in acknowledged)
    check_albums(collection, folder, [key for name, key in acknowledged if name == "albums"])
    on_disk = {str(path): path.stat().st_size for path in (folder / "library").glob("*/*")}
    assert {row["path"]: row["bytes"] for row in collection.sql("from images")} == on_disk


def check_albums(collection, folder, acknowledged):
    """Albums are whole, and each export, finished or not, holds whole files and can be resumed."""
    sizes = {each.name: each.images for each in collection.album_list()}
    assert all(sizes[name] == size for name, size in acknowledged)
    for export in (folder / "exports").glob("*"):
        for picture in export.glob("*.jpg"):
            assert picture.read_bytes().endswith(b"\xff\xd9")
        files = collection.export(export, album=export.name, xmp=True)
        assert len(files) == 2 * sizes[export.name]
        assert {each.status for each in files} <= {"copied", "written", "present"}
        assert not [*export.glob(".*")]
        shutil.rmtree(export)


def run_kills(folder, kills):
    """A fresh collection every 20 kills, so that some also hit its creation."""
    events = 0
    for start in range(0, kills, 20):
        place, acknowledged = folder / str(start), []
        draw_library(place / "library", 6, PICTURE)
        for seed in range(min(20, kills - start)):
            kill_and_check(place, seed and start + seed, acknowledged)
        events += len(acknowledged)
    return events


if __name__ == "__main__":
    if sys.argv[1:2] == ["victim"]:
        victim(Path(sys.argv[2]), int(sys.argv[3]))
    count = int(sys.argv[1]) if sys.argv[1:] else 200
    with scratch() as root:
        print(f"{count} kills, {run_kills(root, count)} acknowledged events, none lost or doubled")
