"""The library's messages name keywords, and the command turns them into its own flags."""

import ast
import inspect
import re
from pathlib import Path

import pytest
import typer

import cbir_index
from cbir_index import Collection
from cbir_index.cli.main import COMMANDS, build_app
from cbir_index.errors import UsageError, with_flags
from cbir_index.evaluation.options import EvaluationOptions
from cbir_index.search.request import OPTIONS
from cbir_index.web.server import Server

PACKAGE = Path(cbir_index.__file__).parent
SHELL_COMMAND = re.compile(r"`(cbir|curl) [^`]*`")


def texts(node):
    """The strings in some code, without docstrings and the words of a `shell_line`."""
    if isinstance(node, ast.JoinedStr):
        yield "".join(each.value if isinstance(each, ast.Constant) else "X" for each in node.values)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)) and not (
        isinstance(node, ast.Call) and getattr(node.func, "id", "") == "shell_line"
    ):
        for child in ast.iter_child_nodes(node):
            yield from texts(child)


@pytest.fixture(scope="module")
def library_texts():
    own = PACKAGE / "errors.py", *PACKAGE.glob("cli/**/*.py")
    files = (each for each in PACKAGE.rglob("*.py") if each not in own)
    return [text for file in files for text in texts(ast.parse(file.read_text("utf-8")))]


def test_no_message_of_the_library_names_a_flag(library_texts):
    outside_commands = (SHELL_COMMAND.sub("", each) for each in library_texts)
    assert [each for each in outside_commands if re.search(r"(?<![\w-])--\w", each)] == []


def test_each_named_keyword_exists_and_has_a_flag(library_texts):
    named = {each for text in library_texts for each in re.findall(r"`([a-z_]+)=[^`]*`", text)}
    functions = [each for _, each in inspect.getmembers(Collection, inspect.isfunction)]
    keywords = {
        name for each in (*functions, Server) for name in inspect.signature(each).parameters
    }
    assert len(named) > 10 and named <= keywords | {*OPTIONS, *EvaluationOptions.__annotations__}
    commands = typer.main.get_command(build_app(COMMANDS)).commands.values()
    flags = {flag for each in commands for parameter in each.params for flag in parameter.opts}
    assert {
        with_flags(f"`{name}=`") for name in named | set(OPTIONS) - {"images", "vector"}
    } <= flags


@pytest.mark.parametrize(
    ("keywords", "arguments", "in_python", "in_shell"),
    [
        (
            {"min_similarity": 2},
            ["--min-similarity", 2],
            "`min_similarity=` must",
            "--min-similarity must",
        ),
        (
            {"in_folder": ".", "under": "."},
            ["--in", ".", "--under", "."],
            "`in_folder=` al",
            "--in al",
        ),
    ],
)
def test_one_error_in_both_spellings(empty, cbir, keywords, arguments, in_python, in_shell):
    with pytest.raises(UsageError, match=in_python):
        empty.search("a.jpg", **keywords)
    assert cbir("search", "a.jpg", *arguments).err.startswith(f"cbir: {in_shell}")


def test_a_value_follows_its_flag():
    assert with_flags('add `model="fast"`, or `a = b`') == "add --model fast, or `a = b`"
