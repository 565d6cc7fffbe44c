import json
import os
import queue
import shutil
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from faults import in_namespace, not_on_windows

from cbir_index.ingest import plan, watching
from tools.samples.drawing import draw
from tools.samples.media import saved, xmp_packet

PICTURE = saved(draw("forest", 1, (120, 80)))


@pytest.fixture(params=["notified", "polled"])
def changes(empty, few, monkeypatch, request):
    """Watches `few`. Calling it waits until the reports add up to the given counts."""
    monkeypatch.setenv("WATCHFILES_FORCE_POLLING", str(request.param == "polled"))
    quick = {"_QUIET_SECONDS": 0.2, "_TICK_MS": 30, "_LOOK_AT_DRIVES_SECONDS": 0.2}
    for name, value in {**quick, "_SHORTEST_POLL_SECONDS": 0.1, "_POLLING_SHARE": 0.5}.items():
        monkeypatch.setattr(watching, name, value)
    monkeypatch.setattr(plan, "_STILL_WRITTEN_SECONDS", 0.1)
    stop, reports = threading.Event(), queue.Queue()

    def expect(**wanted):
        total, notices = Counter(), []
        while not total >= Counter(wanted):
            report = reports.get(timeout=60)
            assert not report.skipped
            kinds = ("added", "updated", "moved", "removed", "retagged")
            total += Counter({kind: getattr(report, kind) for kind in kinds})
            notices += report.notices
        assert total == Counter(wanted)
        return notices

    with ThreadPoolExecutor() as threads:
        watch = threads.submit(
            empty.index, few, exclude="private", watch=stop, on_report=reports.put
        )
        try:
            expect(added=8)
            yield expect
        finally:
            stop.set()
            watch.result()


def test_each_change_is_applied_and_nothing_else_is_scanned(changes, empty, few, monkeypatch):
    monkeypatch.delattr(plan, "scan_folders")
    for folder in ("private", ".hidden", "x.lrdata", "new/deep"):
        (few / folder).mkdir(parents=True)
        (few / folder / "a.jpg").write_bytes(PICTURE)
    changes(added=1)
    for folder in ("private", ".hidden", "x.lrdata"):
        (few / folder / "b.jpg").write_bytes(PICTURE)
    (few / "city").rename(few / "town")
    changes(moved=4)
    (few / "new/deep/a.xmp").write_bytes(xmp_packet('xmp:Rating="4"'))
    changes(retagged=1)
    assert empty.sql("select name from images where rating = 4") == [{"name": "a.jpg"}]
    (few / "new/deep/a.xmp").unlink()
    draw("sunset", 1, (120, 80)).save(few / "town/city-1.jpg")
    for path in list((few / "beach").iterdir()):
        path.unlink()
    changes(retagged=1, updated=1, removed=4)
    empty.remove(few / "new")
    (few / "new/b.jpg").write_bytes(PICTURE)
    shutil.rmtree(few / "town")
    changes(removed=4)
    assert empty.info().images == 0


def test_a_file_that_is_still_being_written_is_waited_for(changes, few):
    with open(few / "slow.jpg", "wb", buffering=0) as file:
        file.write(PICTURE[:1500])
        shutil.copy(few / "city/city-1.jpg", few / "meanwhile.jpg")
        changes(added=1)
        file.write(PICTURE[1500:])
    changes(added=1)


def test_a_drive_that_goes_and_comes_back(changes, empty, few, tmp_path):
    few.rename(tmp_path / "away")
    (tmp_path / "away/new.jpg").write_bytes(PICTURE)
    threading.Event().wait(0.6)
    (tmp_path / "away").rename(few)
    changes(added=1)
    (few / "later.jpg").write_bytes(PICTURE)
    changes(added=1)


@not_on_windows("such names")
@pytest.mark.parametrize("changes", ["notified"], indirect=True)
def test_a_name_that_is_not_utf_8_does_not_end_the_watch(changes, few):
    (few / os.fsdecode(b"caf\xe9.jpg")).write_bytes(PICTURE)
    assert "watching failed" in changes(added=1)[0]


# The limit is the namespace's own. Without capabilities, its root obeys permissions.
HINDERED = """
echo {watches} > /proc/sys/user/max_inotify_watches
exec setpriv --bounding-set -all "$@"
"""


@pytest.mark.parametrize("from_the_start", [True, False])
@pytest.mark.parametrize(("watches", "mode"), [(5, 0o755), (1000, 0)])
def test_folders_that_cannot_be_watched_hide_no_photo(empty, few, watches, mode, from_the_start):
    def add_folders():
        for number in range(6):
            (few.parent / f"new/{number}/lost+found").mkdir(mode, parents=True)
        (few.parent / "new").rename(few / "new")
        (few / "first.jpg").write_bytes(PICTURE)

    def wait_for(count):
        while count > 0:
            count -= (report := json.loads(watch.stdout.readline()))["added"]
            notices.extend(report["notices"])

    command = [*in_namespace(), "sh", "-ec", HINDERED.format(watches=watches), "-", sys.executable]
    command += ["-m", "cbir_index", "index", few, "--watch", "-c", empty.path, "--format", "json"]
    notices = []
    if from_the_start:
        add_folders()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as watch:
        try:
            wait_for(8 + from_the_start)
            if not from_the_start:
                add_folders()
                wait_for(1)
            for number in range(6):
                (few / f"new/{number}/a.jpg").write_bytes(PICTURE)
            wait_for(6)
        finally:
            watch.terminate()
            for folder in few.glob("new/*/lost+found"):
                folder.chmod(0o755)
    assert "watching failed" in notices[0] and empty.info().images == 15


def test_polling_pauses_by_what_a_scan_costs(empty, few, monkeypatch):
    empty.index(few)
    clock, scans = SimpleNamespace(now=0.0, used=0.0), []

    def wait(seconds):
        clock.now += seconds
        return clock.now > 1000

    def scan(*_, **__):
        clock.used += 0.2
        scans.append(clock.now)
        return watching.Scan()

    fake = SimpleNamespace(monotonic=lambda: clock.now, process_time=lambda: clock.used)
    monkeypatch.setattr(watching, "time", fake)
    monkeypatch.setattr(watching, "scan_folders", scan)
    watch = watching.Watch(None, None, empty._store, SimpleNamespace(wait=wait))
    assert not any(watch._polled([])) and len(scans) == 25
