"""The entry point: the list of commands, and every failure as one line with an exit status."""

import gc
import importlib
import os
import sys
import warnings
from collections.abc import Iterable
from typing import Annotated

import typer

from cbir_index.cli.output import notify
from cbir_index.errors import CbirError, UsageError

# Each command is the function, or the group of commands, of its name in one of these modules.
COMMANDS = {
    "index": "indexing",
    "search": "searching",
    "select": "feedback",
    "reject": "feedback",
    "album": "albums",
    "export": "albums",
    "sql": "feedback",
    "report": "feedback",
    "evaluate": "evaluating",
    "vectors": "datasets",
    "attach": "datasets",
    "audit": "datasets",
    "clusters": "datasets",
    "teach": "teaching",
    "forget": "teaching",
    "labels": "teaching",
    "examples": "teaching",
    "recognize": "teaching",
    "duplicates": "copies",
    "compare": "copies",
    "serve": "serving",
    "info": "indexing",
    "check": "indexing",
    "remove": "indexing",
    "upgrade": "indexing",
}
_COMPLETING = "_CBIR_COMPLETE"  # set by the script that `--install-completion` gives the shell
_WRONG_USAGE, _INTERRUPTED = 2, 130


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("cbir-index", version("cbir-index"))
        raise typer.Exit


def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Search your own pictures by their content.

    Start with: cbir search photo.jpg --in ~/Pictures
    """


def build_app(names: Iterable[str]) -> typer.Typer:
    app = typer.Typer(
        callback=_about,
        add_completion=names is COMMANDS,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name in names:
        command = getattr(importlib.import_module(f"cbir_index.cli.{COMMANDS[name]}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def run(arguments: list[str]) -> int:
    """Run one command line, and return its exit status."""
    arguments = _command_first(arguments)
    name = arguments[0] if arguments else None
    # Building only the command that was asked for shortens the start.
    command = typer.main.get_command(build_app([name] if name in COMMANDS else COMMANDS))
    if instruction := os.environ.get(_COMPLETING):
        from typer.completion import shell_complete

        return shell_complete(command, {}, "cbir", _COMPLETING, instruction)
    failed = 2 if name == "compare" else 1  # like cmp, for which 1 means "different"
    try:
        with command.make_context("cbir", arguments or ["--help"]) as context:
            command.invoke(context)
        sys.stdout.flush()
    except typer.Exit as early:
        return early.exit_code
    except typer.TyperException as error:
        about = f"cbir {name} --help" if name in COMMANDS else "cbir --help"
        return _fail(f"{error.format_message().rstrip('.')}; see `{about}`", _WRONG_USAGE)
    except CbirError as error:
        return _fail(str(error), _WRONG_USAGE if isinstance(error, UsageError) else failed)
    except KeyboardInterrupt:
        return _fail("interrupted; finished work is kept", _INTERRUPTED)
    except BrokenPipeError:  # The reader, such as `head`, has all that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:
        if os.environ.get("CBIR_DEBUG"):
            raise
        return _fail(f"{type(error).__name__}: {error}; CBIR_DEBUG=1 shows where", failed)
    return 0


def _command_first(arguments: list[str]) -> list[str]:
    """Move the command's name in front of `-c`, which may precede it as git's `-C` does."""
    first = arguments[0] if arguments else ""
    width = 2 if first in ("-c", "--collection") else int(first.startswith(("-c", "--collection=")))
    end = width + 1 + (arguments[width : width + 1] == ["album"])  # Its verb belongs to its name.
    return [*arguments[width:end], *arguments[:width], *arguments[end:]]


def _fail(message: str, status: int) -> int:
    notify(f"cbir: {message}")
    return status


def main() -> None:
    # The work here is many small jobs, for which these libraries' own threads only get in the way.
    for variable in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(variable, "1")
    warnings.filterwarnings("ignore", module=r"PIL\.")  # of odd metadata, without the file's name
    # Windows would write pipes and files in its old code page, and double the line ends of CSV.
    piped = {"encoding": "utf-8", "newline": "\n"} if sys.platform == "win32" else {}
    sys.stdout.reconfigure(errors="backslashreplace", **piped)  # type: ignore[union-attr]
    # Imports make many objects and no garbage, so looking for it, now or at exit, wastes time.
    gc.set_threshold(200_000)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
