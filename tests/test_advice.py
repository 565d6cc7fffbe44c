import importlib.metadata
import importlib.util
import json
import sys
from types import SimpleNamespace

import pytest
from faults import not_on_windows

from cbir_index.advice import install_line

pytestmark = not_on_windows("single quotes")


@pytest.mark.parametrize(
    ("pip", "line"),
    [
        (True, "`'/my env/python' -m pip install 'cbir-index[web]'`"),
        (None, "`uv pip install 'cbir-index[web]' --python '/my env/python'`"),
    ],
)
def test_an_extra_goes_into_the_running_environment(monkeypatch, pip, line):
    monkeypatch.setattr(sys, "executable", "/my env/python")
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: pip)
    assert install_line("web") == line


@pytest.mark.parametrize(
    ("details", "source"),
    [
        ({"dir_info": {}}, "file:///clone"),
        ({"vcs_info": {"vcs": "git"}}, "git+file:///clone"),
        ({"vcs_info": {"vcs": "git", "requested_revision": "v2"}}, "git+file:///clone@v2"),
    ],
)
def test_a_uv_tool_is_installed_again_from_its_source(monkeypatch, tmp_path, details, source):
    (tmp_path / "uv-receipt.toml").touch()
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    found = SimpleNamespace(read_text=lambda name: json.dumps({"url": "file:///clone", **details}))
    monkeypatch.setattr(importlib.metadata, "distribution", lambda name: found)
    assert install_line("web") == f"`uv tool install 'cbir-index[all] @ {source}'`"
