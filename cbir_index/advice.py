"""Commands that a message tells the user to run, ready to be pasted."""

import json
import os
import shlex
import sys

from cbir_index.system import WINDOWS


def shell_line(*words: str) -> str:
    """Windows knows no single quotes."""
    if WINDOWS:
        from subprocess import list2cmdline

        return list2cmdline(words)
    return shlex.join(words)


def install_line(extra: str) -> str:
    """For this very environment: the shell's own `pip` may be that of another."""
    from importlib.util import find_spec

    words = "pip", "install", f"cbir-index[{extra}]"
    if os.path.exists(os.path.join(sys.prefix, "uv-receipt.toml")):
        # `uv tool` keeps only what its last install named.
        return f"`{shell_line('uv', 'tool', 'install', 'cbir-index[all]' + _source())}`"
    if find_spec("pip"):
        return f"`{shell_line(sys.executable, '-m', *words)}`"
    return f"`{shell_line('uv', *words, '--python', sys.executable)}`"


def _source() -> str:
    """Where this package was installed from (PEP 610), as the end of a requirement."""
    from importlib.metadata import distribution

    if not (origin := json.loads(distribution("cbir-index").read_text("direct_url.json") or "{}")):
        return ""
    if control := origin.get("vcs_info"):
        revision = control.get("requested_revision")
        return f" @ {control['vcs']}+{origin['url']}{f'@{revision}' if revision else ''}"
    return f" @ {origin['url']}"
