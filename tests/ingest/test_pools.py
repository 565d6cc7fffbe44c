import os
import subprocess
import sys

import pytest
from faults import not_on_windows

from cbir_index.errors import CbirError
from cbir_index.workers import pools, worker_pool
from cbir_index.workers.pools import local_pool, map_batches


def test_an_item_that_kills_its_process_is_singled_out():
    def double(items):
        if 123 in items:
            os._exit(1)
        return [2 * item for item in items]

    crashed = []
    with local_pool(400) as pool:
        batches = list(map_batches(pool, double, range(400), crashed=crashed.append))
    assert crashed == [123]
    assert sorted(each for _, result in batches for each in result) == [
        2 * item for item in range(400) if item != 123
    ]


def test_workers_that_cannot_start_blame_no_file(empty, few, monkeypatch):
    monkeypatch.setattr(worker_pool, "processes_from", lambda: 1)
    with monkeypatch.context() as patch:
        patch.setitem(pools._WORKER_ENVIRONMENT, "PYTHONHOME", "/nowhere")
        with pytest.raises(CbirError, match="cannot start"):
            empty.index(few)
    assert empty.sql("from skipped_files") == []


@not_on_windows("fork")
def test_workers_ignore_the_current_folder_and_a_daemon_needs_none(few, tmp_path):
    for name in ("random", "signal"):
        (few / f"{name}.py").write_text("raise SystemExit('imported from the current folder')")
    (script := tmp_path / "script.py").write_text("""
import multiprocessing
from cbir_index import Collection
from cbir_index.workers import worker_pool

def index(name):
    return Collection(name).index(".").added

worker_pool.processes_from = lambda: 1
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply(index, ["../one"]), index("../other"))
""")
    done = subprocess.run([sys.executable, script], cwd=few, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("8 8\n", "")


CRASHING = """
import os, sys
from cbir_index import Collection
from cbir_index.extractors.extractor import Extractor

def describe(items):
    if any(item.path.endswith("city-2.jpg") for item in items):
        os._exit(9)
    return {"ones": [1] * len(items)}

report = Collection("../c", extractors=[Extractor("fatal", 1, ("ones",), describe)]).index(".")
print(report.added + report.unchanged, *(each.reason for each in report.skipped))
"""


def test_a_file_that_ended_a_small_run_is_singled_out_by_the_next(few):
    command = [sys.executable, "-c", CRASHING]
    runs = [subprocess.run(command, cwd=few, capture_output=True, text=True) for _ in range(2)]
    assert [(each.returncode, each.stdout) for each in runs] == [
        (9, ""),
        (0, "7 it crashed the worker that read it\n"),
    ]
    assert not (few.parent / "c/reading.mark").exists()
