"""Fetching weights and caching graphs, against a stand-in for the hub on this machine."""

import dataclasses
import hashlib
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from cbir_index.errors import ModelError
from cbir_index.extractors.models.cache import cached_graph, graph_path
from cbir_index.extractors.models.recipes import RECIPES
from cbir_index.extractors.models.weights import read_weights

FAST = RECIPES["fast"]
# The hub's client reads its settings once, on import, so each use gets a process of its own.
LOAD = """
from cbir_index.extractors.models import load_model
from cbir_index.errors import ModelError
try:
    print(load_model("fast").dimensions)
except ModelError as error:
    print(error)
"""


@pytest.fixture(scope="module")
def published():
    return read_weights(FAST)


@pytest.fixture(autouse=True)
def empty_caches(published, tmp_path, monkeypatch):
    monkeypatch.setenv("CBIR_CACHE", str(tmp_path / "graphs"))
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name in ("CBIR_MODEL_DIR", "HF_HUB_CACHE", "HF_HUB_OFFLINE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def local_weights(published, tmp_path, monkeypatch):
    monkeypatch.setenv("CBIR_MODEL_DIR", str(tmp_path / "weights"))
    path = tmp_path / "weights" / FAST.repository / "model.safetensors"
    path.parent.mkdir(parents=True)
    path.write_bytes(published)
    return path


class HubHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(f"{self.command} {self.path}")
        self.send_response(200)
        self.send_header("Content-Length", str(len(self.server.content)))
        self.send_header("ETag", hashlib.sha256(self.server.content).hexdigest())
        self.send_header("X-Repo-Commit", FAST.commit)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.content)

    def log_message(self, *arguments):
        """Keep the test output quiet."""


@pytest.fixture
def hub(published, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.content, server.requests = published, []
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def start(script=LOAD):
    return subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def run(script=LOAD):
    return start(script).communicate()[0].strip()


def test_processes_share_one_download_and_later_ones_need_only_the_runtime(hub):
    processes = [start() for _ in range(3)]
    assert [process.communicate()[0] for process in processes] == ["960\n"] * 3
    address = f"/{FAST.repository}/resolve/{FAST.commit}/model.safetensors"
    assert [request for request in hub.requests if request != f"HEAD {address}"] == [
        f"GET {address}"
    ]

    hub.requests.clear()
    extras = "{'onnx', 'onnxruntime', 'safetensors', 'huggingface_hub'}"
    imported = f"import sys; print(*{extras} & sys.modules.keys())"
    assert run(LOAD + imported).split() == ["960", "onnxruntime"]
    graph_path(FAST).unlink()
    assert run() == "960"
    assert hub.requests == []


def test_wrong_download_is_refused_and_then_replaced(hub, published):
    hub.content = b"a login page"
    assert "wrong checksum" in run()
    assert not graph_path(FAST).exists()
    hub.content = published
    assert run() == "960"


def test_no_connection_is_one_line(monkeypatch):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{refusing.getsockname()[1]}")
        [line] = run().splitlines()
    assert line.startswith("cannot download the model fast")
    assert "CBIR_MODEL_DIR" in line


@pytest.mark.parametrize("package", ["onnxruntime", "onnx", "safetensors", "huggingface_hub"])
def test_missing_extra_is_one_line_before_any_download(hub, package):
    [line] = run(f"import sys; sys.modules[{package!r}] = None" + LOAD).splitlines()
    assert line.endswith("pip install 'cbir-index[models]'`")
    assert hub.requests == []


def test_local_folder_needs_no_hub(hub, local_weights):
    assert run() == "960"
    assert hub.requests == []


def test_local_weights_that_are_wrong_or_missing(local_weights):
    local_weights.write_bytes(b"other weights")
    with pytest.raises(ModelError, match=r"wrong checksum; save https://huggingface\.co/timm/"):
        cached_graph(FAST)
    local_weights.unlink()
    with pytest.raises(ModelError, match=r"No such file.*unset CBIR_MODEL_DIR"):
        cached_graph(FAST)


@pytest.mark.parametrize(
    "damage",
    [
        lambda graph: b"",
        lambda graph: graph[:-1000],
        lambda graph: graph[:4_000_000] + bytes(4096) + graph[4_004_096:],
    ],
    ids=["empty", "cut short", "zeroed inside"],
)
def test_damaged_graph_is_built_again(local_weights, damage):
    graph = cached_graph(FAST)
    graph_path(FAST).write_bytes(damage(graph))
    assert cached_graph(FAST) == graph
    assert graph_path(FAST).read_bytes() == graph


def test_cache_that_cannot_be_written(local_weights, monkeypatch):
    monkeypatch.setenv("CBIR_CACHE", str(local_weights / "below a file"))
    with pytest.raises(ModelError, match="set CBIR_CACHE"):
        cached_graph(FAST)


def test_default_cache_follows_xdg(tmp_path, monkeypatch):
    monkeypatch.delenv("CBIR_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert graph_path(FAST).parent == tmp_path / "cbir-index"


@pytest.mark.parametrize("change", [{"sha256": "0" * 64}, {"side": 192}, {"revision": 99}])
def test_fingerprint_follows_the_recipe(change):
    assert dataclasses.replace(FAST, **change).fingerprint != FAST.fingerprint
