"""The main jobs from a real shell, in a folder with an awkward name."""

import csv
import io
import json
import shutil
import subprocess
import sys

import pytest

from tools.samples.drawing import draw, draw_library


def test_the_main_jobs(tmp_path):
    photos = tmp_path / "Fotos à 東京"
    draw_library(photos, 3, (60, 40))
    draw("city", 99).save(photos / "città.png")
    shutil.copy(photos / "città.png", photos / "città (1).png")

    def cbir(*words, kind="json"):
        command = [sys.executable, "-m", "cbir_index", *map(str, words), "--format", kind]
        done = subprocess.run(command, cwd=photos, capture_output=True, stdin=subprocess.DEVNULL)
        assert done.returncode == 0, done.stderr.decode(errors="replace")
        return json.loads(done.stdout) if kind == "json" else done.stdout.decode()

    assert cbir("index", ".")["added"] == 20
    hits = cbir("search", "città.png", "-k", 4, "--where", "name like 'cit%'", kind="csv")
    rows = list(csv.DictReader(io.StringIO(hits, newline="")))
    assert len(hits.splitlines()) == 5 and rows[0]["path"] == str(photos / "città (1).png")
    cbir("select", "last", 4)
    assert cbir("search", "--refine", "last")["hits"][1]["path"] == rows[3]["path"]
    assert cbir("sql", "select folder, name from images where name = 'città.png'") == [
        {"folder": str(photos), "name": "città.png"}
    ]

    assert cbir("remove", "beach", "city", "flowers", "forest", "mountains") == {"removed": 15}
    (photos / "sunset").rename(photos / "dusk")
    assert cbir("index")["moved"] == 3
    cbir("teach", "concept", "sky", "dusk/sunset-1.jpg", "--box", "0,0,60,10")
    assert "dusk" in cbir("search", "--has", "sky")["hits"][0]["path"]
    assert cbir("remove", "dusk", "--purge") == {"removed": 3}
    cbir("duplicates", "--move-to", tmp_path / "spares", "--yes")
    assert [each.name for each in photos.glob("*.png")] == ["città.png"]
    assert cbir("check")["ok"] and cbir("info")["images"] == 1


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("dup", "duplicates"),
        ("search --ske", "--sketch"),
        ("index --words b", "best"),
        ("search --method pa", "paper"),
    ],
)
def test_shell_completion(cbir, monkeypatch, typed, offered):
    monkeypatch.setenv("_CBIR_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", f"cbir {typed}")
    monkeypatch.setenv("COMP_CWORD", str(len(typed.split())))
    assert cbir().out.split() == [offered]
