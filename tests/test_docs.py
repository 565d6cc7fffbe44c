"""The manual's examples run, its links lead somewhere, and it leaves nothing out."""

import glob
import io
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
import typer

from cbir_index import Collection
from cbir_index.cli.main import COMMANDS, build_app, run

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)
# These need a server, a cluster or PyTorch; other tests cover them.
NEEDS_MORE = re.compile(r"cbir serve|--scheduler|\.onnx|import timm")


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(script):
    parts = (
        part.strip()
        for line in script.replace("\\\n", "").splitlines()
        for part in line.split("&&")
    )
    return [
        part
        for part in parts
        if re.match(r"(\.venv/bin/)?cbir ", part) and not NEEDS_MORE.search(part)
    ]


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A clone with a used collection, in a home whose ~/Pictures are the samples."""
    shutil.copytree(ROOT / "data", tmp_path / "data")
    (tmp_path / "Pictures").symlink_to(tmp_path / "data/samples")
    monkeypatch.setenv(
        "XDG_CACHE_HOME", os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache"))
    )
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("CBIR_COLLECTION", raising=False)
    monkeypatch.chdir(tmp_path)
    collection = Collection()
    collection.index("data/samples")
    collection.search("data/samples/city/city-1.jpg")
    result = collection.search("data/query.jpg")
    collection.select(result.search_id, 1, 2)
    collection.reject(result.search_id, 19)
    return collection


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, home, monkeypatch, capsys):
    for language, text in blocks(page):
        if language == "python" and not NEEDS_MORE.search(text):
            exec(text, {})
        elif language == "sql":
            rows = home.sql(text)
            assert rows or page.name != "sql.md", text
        elif language == "csv":
            Path("qrels.csv").write_text(text)
            assert home.evaluate(qrels="qrels.csv")[0].value > 0
        for command in commands(text) if language == "sh" else []:
            words = shlex.split(command, comments=True)[1:]
            if words[-2:-1] == ["<"]:
                *words, _, name = words
                monkeypatch.setattr(
                    sys, "stdin", io.TextIOWrapper(io.BytesIO(Path(name).read_bytes()))
                )
            words = [found for word in words for found in (sorted(glob.glob(word)) or [word])]
            assert run(words) in ((0, 1) if words[0] == "compare" else (0,)), (
                command,
                capsys.readouterr().err,
            )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ], anchor


def test_every_command_option_and_method_is_documented():
    for name, command in typer.main.get_command(build_app(COMMANDS)).commands.items():
        assert f"cbir {name}" in MANUAL
        for parameter in command.params:
            spellings = [
                each for each in parameter.opts + parameter.secondary_opts if each[0] == "-"
            ]
            assert not spellings or any(each in MANUAL for each in spellings), (name, spellings)
    python = (ROOT / "docs/python.md").read_text()
    assert [name for name in dir(Collection) if name[0] != "_" and f"`{name}" not in python] == []
