import base64
import csv
import io
import os
import pty
import re
import subprocess
import sys

import pytest
from PIL import Image

from cbir_index.cli import progress
from cbir_index.cli.main import COMMANDS
from tools.samples.drawing import draw

CBIR = [sys.executable, "-m", "cbir_index"]


def imported_by(*arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *CBIR[1:], *map(str, arguments)],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return set(re.findall(r"\| +([\w.]+)$", done.stderr, re.MULTILINE))


def in_terminal(*arguments, **variables):
    ours, theirs = pty.openpty()
    environment = {name: value for name, value in os.environ.items() if name != "TMUX"} | variables
    with subprocess.Popen(
        [*CBIR, *map(str, arguments)], stdout=theirs, stderr=theirs, env=environment
    ):
        os.close(theirs)
        shown = b""
        while True:
            try:
                shown += (block := os.read(ours, 1 << 16))
            except OSError:
                block = b""
            if not block:
                os.close(ours)
                return shown.decode()


def test_the_main_job_in_one_command(cbir, library):
    cbir("index", library / "beach")
    outcome = cbir(
        "search",
        library / "beach/beach-1.jpg",
        "--in",
        library / "city",
        "-k",
        50,
        "--format",
        "json",
    )
    assert {"search_id", "method", "hits"} <= outcome.json.keys()
    hits = outcome.json["hits"]
    assert [hit["rank"] for hit in hits] == list(range(1, 11)) and all(
        "/city/" in hit["path"] for hit in hits
    )
    assert {"score", "shape_agreement", "color_distance", "selection_rate"} <= hits[0].keys()


def test_index_reports_on_stdout_and_warns_on_stderr(cbir, library):
    (library / "bad\x1b[0m.jpg").write_bytes(b"")
    outcome = cbir("index", library, "--format", "json")
    assert outcome.json["added"] == 60 and outcome.json["skipped"][0]["reason"] == "empty file"
    assert "bad\\x1b[0m.jpg: empty file" in outcome.err and "--model fast" in outcome.err
    assert cbir("remove", library / "city", "--format", "json").json == {"removed": 10}
    assert cbir("info", "--format", "json").json["images"] == 50
    assert re.search(r"default_method +classic", cbir("info").out)
    assert "no problems" in cbir("check").out


def test_formats_agree(indexed, cbir, library):
    search = ["search", library / "city/city-1.jpg", "-k", 3, "--format"]
    paths = [hit["path"] for hit in cbir(*search, "json").json["hits"]]
    assert cbir(*search, "paths").out.splitlines() == paths
    assert [row["path"] for row in csv.DictReader(io.StringIO(cbir(*search, "csv").out))] == paths
    assert [line.split()[-1] for line in cbir(*search, "table").out.splitlines()] == [
        "path",
        *paths,
    ]


def test_last_is_the_latest_recorded_command_line_search(indexed, cbir, library):
    result = cbir("search", library / "city/city-1.jpg", "--format", "json").json
    assert (
        cbir("search", library / "city/city-2.jpg", "--no-record", "--format", "json").json[
            "search_id"
        ]
        is None
    )
    indexed.search(library / "beach/beach-1.jpg")
    [mark] = cbir("select", "last", result["hits"][4]["path"], "--format", "json").json
    assert (mark["search_id"], mark["rank"], mark["relevant"]) == (result["search_id"], 5, True)
    cbir("reject", result["search_id"], 1)
    refined = cbir("search", "--refine", "last", "--format", "paths").out.splitlines()
    assert refined[0] == mark["path"] and result["hits"][0]["path"] not in refined
    cbir("select", result["search_id"], 5, "--undo")
    assert cbir("sql", "select relevant from judgments", "--format", "json").json == [
        {"relevant": False}
    ]


@pytest.mark.parametrize("dash", [["-"], []])
def test_a_query_on_stdin(indexed, library, dash):
    query = library / "city/city-1.jpg"
    command = [*CBIR, "search", *dash, "-c", indexed.path, "--format", "paths"]
    done = subprocess.run(command, input=query.read_bytes(), capture_output=True, check=True)
    assert done.stdout.splitlines()[0] == bytes(query)


def test_the_contact_sheet_is_self_contained_and_names_stay_text(cbir, library, tmp_path):
    draw("city", 50).save(library / '<img src=x onerror="a()">.jpg')
    cbir(
        "search",
        library / "city/city-1.jpg",
        "--in",
        library,
        "-k",
        10,
        "--html",
        tmp_path / "hits.html",
    )
    page = (tmp_path / "hits.html").read_text()
    assert page.count("<img") == page.count('<img src="data:image/jpeg') == 11
    assert "&lt;img src=x" in page and "shape agreement" in page


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["search"], 2, "give an image"),
        (["search", "./missing.jpg"], 1, "no such file"),
        (["search", "x.jpg", "-k", "0"], 2, "k must be"),
        (["search", "x.jpg", "--box", "1,2"], 2, "X,Y,W,H"),
        (["search", "x.jpg", "--format", "xml"], 2, "--help"),
        (["select", "last", "1"], 1, "no command-line search"),
        (["sql", "drop table searches"], 1, "read-only"),
        (["index", "/no/such/folder"], 1, "no folder"),
        (["info", "-c", "/no/such/collection"], 1, "no collection"),
        (["frobnicate"], 2, "No such command"),
    ],
)
def test_a_failure_is_one_line(indexed, cbir, monkeypatch, arguments, status, words):
    monkeypatch.setattr(sys, "stdin", None)
    outcome = cbir(*arguments)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (status, "", 1)
    assert words in outcome.err


def test_check_fails_until_repaired(indexed, cbir):
    os.remove(f"{indexed.path}/manifest.json")
    assert [cbir("check").status, cbir("check", "--repair").status, cbir("check").status] == [
        1,
        0,
        0,
    ]


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example(cbir, name):
    assert f"cbir {name}" in cbir(name, "--help").out.partition("Example")[2]


def test_help_and_search_load_only_what_they_need(indexed, tmp_path):
    heavy = {"duckdb", "onnxruntime", "fastapi", "distributed", "rich", "loky"}
    assert "typer" in (loaded := imported_by("--help"))
    assert not loaded & {*heavy, "numpy", "faiss", "cv2", "PIL"}
    draw("city", 50).save(tmp_path / "query.jpg")
    assert "faiss" in (loaded := imported_by("search", tmp_path / "query.jpg", "-c", indexed.path))
    assert not loaded & heavy and not imported_by("select", "last", 1, "-c", indexed.path) & heavy
    known = indexed.browse(limit=1).images[0].path
    for words in (["search", known], ["index"]):  # Neither has a picture to describe.
        assert not imported_by(*words, "-c", indexed.path) & {*heavy, "cv2"}


def test_thumbnails_in_terminals_that_show_pictures(indexed, library):
    search = ["search", library / "city/city-1.jpg", "-k", 3, "-c", indexed.path]
    kitty = "".join(re.findall(r"\x1b_G[^;]*;([^\x1b]*)", in_terminal(*search, TERM="xterm-kitty")))
    assert Image.open(io.BytesIO(base64.b64decode(kitty))).size == (480, 160)
    assert f":{kitty}\a" in in_terminal(*search, TERM="xterm", TERM_PROGRAM="iTerm.app")
    assert "\x1b" not in in_terminal(*search, "--no-thumbnails", TERM="xterm-kitty")


def test_long_work_shows_a_bar_with_rate_and_time_left(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    with progress.TerminalProgress() as report:
        for done in range(4):
            report("Describing images", done, 10)
    assert re.search(r"Describing images.* 3/10.*\d/s.*\d:\d\d:\d\d", capsys.readouterr().err)
