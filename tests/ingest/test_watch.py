import os
import queue
import shutil
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from faults import not_on_windows

from cbir_index.ingest import plan, watching
from tools.samples.drawing import draw
from tools.samples.media import saved, xmp_packet

PICTURE = saved(draw("forest", 1, (120, 80)))


@pytest.fixture
def changes(empty, few, monkeypatch):
    """Watches `few`. Calling it waits until the reports add up to the given counts."""
    for name, value in {"_QUIET_SECONDS": 0.2, "_TICK_MS": 30, "_RESCAN_SECONDS": 0.1}.items():
        monkeypatch.setattr(watching, name, value)
    monkeypatch.setattr(watching, "_LOOK_AT_DRIVES_SECONDS", 0.2)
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
def test_a_name_that_is_not_utf_8_does_not_end_the_watch(changes, few):
    (few / os.fsdecode(b"caf\xe9.jpg")).write_bytes(PICTURE)
    assert "watching failed" in changes(added=1)[0]
