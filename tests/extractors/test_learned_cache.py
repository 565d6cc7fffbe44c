"""Fetching weights and caching graphs, against a stand-in for the hub on this machine."""

import select
import socket
import socketserver
import subprocess
import sys
import threading

import pytest
from mock_hub import serving

from cbir_index.errors import ModelError
from cbir_index.extractors.models.cache import bytes_to_download, cached_files, cached_paths
from cbir_index.extractors.models.download import fetched
from cbir_index.extractors.models.recipes import RECIPES
from cbir_index.progress import no_progress

FAST = RECIPES["fast"]
[WEIGHTS] = FAST.downloads
ADDRESS = f"/{WEIGHTS.repository}/resolve/{WEIGHTS.commit}/model.safetensors"
# The hub's client reads its settings once, on import, so each use gets a process of its own.
LOAD = """
from cbir_index.extractors.models.model import load_model
from cbir_index.errors import ModelError
try:
    print(load_model("fast").dimensions)
except ModelError as error:
    print(error)
"""


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    with fetched(FAST.downloads, tmp_path_factory.mktemp("download"), no_progress) as [path]:
        return path.read_bytes()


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
    path = tmp_path / "weights" / WEIGHTS.repository / "model.safetensors"
    path.parent.mkdir(parents=True)
    path.write_bytes(published)
    return path


@pytest.fixture
def hub(published, monkeypatch):
    with serving(published) as server:
        monkeypatch.setenv("HF_ENDPOINT", server.address)
        yield server


def start(script=LOAD):
    return subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def run(script=LOAD):
    return start(script).communicate()[0].strip()


def last_line(script=LOAD):
    return run(script).splitlines()[-1]


def cached_graph(recipe):
    return cached_files(recipe)[0].read_bytes()


def graph_path(recipe):
    return cached_paths(recipe)[0]


def test_processes_share_one_download_and_later_ones_need_only_the_runtime(hub, tmp_path):
    processes = [start() for _ in range(2)]
    waiting, downloading = sorted(process.communicate()[0] for process in processes)
    assert waiting == "960\n"
    assert downloading.startswith("Downloading 15 MB of timm/") and downloading.endswith("\n960\n")
    kept = [path for path in tmp_path.rglob("*") if path.stat().st_size > 100_000]
    assert kept == [graph_path(FAST)] and bytes_to_download(FAST) == 0

    extras = "{'onnx', 'onnxruntime', 'safetensors', 'huggingface_hub', 'filelock'}"
    imported = f"import sys; print(*{extras} & sys.modules.keys())"
    assert run(LOAD + imported).split() == ["960", "onnxruntime"]
    assert hub.requests == [(ADDRESS, None, None)]


def test_download_resumes_waits_out_a_429_and_sends_no_token(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_expired")
    hub.faults = [(None, 3_000_000), (None, 2_000_000), (None, 0)]
    assert "run this again to resume" in last_line()
    hub.faults = [(429, 0)]
    output = run()
    assert "Downloading 10 MB" in output and output.endswith("960")
    starts = [None, "bytes=3000000-", *["bytes=5000000-"] * 3]
    assert hub.requests == [(ADDRESS, start, None) for start in starts]


def test_server_that_knows_no_ranges(hub):
    hub.faults = [(None, 3_000_000), (200, None)]
    assert last_line() == "960"


def test_the_users_own_hub_cache_is_used_and_left(hub, published, tmp_path):
    folder = tmp_path / "hub/hub" / f"models--{WEIGHTS.repository.replace('/', '--')}"
    kept = folder / "snapshots" / WEIGHTS.commit / WEIGHTS.name
    kept.parent.mkdir(parents=True)
    kept.write_bytes(published)
    assert run() == "960"
    assert hub.requests == [] and kept.exists()


def test_wrong_download_is_refused_and_then_replaced(hub, published):
    hub.content = b"a login page"
    assert "wrong checksum" in run()
    assert not graph_path(FAST).exists()
    hub.content = published
    assert last_line() == "960"


def test_no_connection_is_one_line(monkeypatch):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{refusing.getsockname()[1]}")
        [line] = run().splitlines()
    assert line.startswith("cannot download the model timm/")
    assert "CBIR_MODEL_DIR" in line


class SocksHandler(socketserver.BaseRequestHandler):
    """SOCKS5 without a password, which leads to the stand-in whatever it is asked for."""

    def handle(self):
        for answer in (b"\5\0", b"\5\0\0\1" + bytes(6)):
            self.request.recv(512)
            self.request.sendall(answer)
        self.server.used = True
        with socket.create_connection(self.server.hub.server_address) as hub:
            other = {hub: self.request, self.request: hub}
            while data := (ready := select.select(other, [], [])[0][0]).recv(1 << 16):
                other[ready].sendall(data)


@pytest.fixture
def socks(hub, monkeypatch):
    for name in ("no_proxy", "http_proxy", "all_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    with socketserver.TCPServer(("127.0.0.1", 0), SocksHandler) as server:
        server.hub, server.used = hub, False
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_download_through_a_socks_proxy(socks, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{socks.server_address[1]}")
    assert last_line() == "960" and socks.used


@pytest.mark.parametrize(
    ("proxy", "cause"),
    [
        ("socks5://127.0.0.1:{}", "socksio"),
        ("socks4://me:secret@127.0.0.1:{}", "Unknown scheme"),
        ("socks5://127.0.0.1:port", "Invalid port"),
    ],
)
def test_a_proxy_that_cannot_be_used_is_one_line(socks, monkeypatch, proxy, cause):
    monkeypatch.setenv("ALL_PROXY", proxy.format(socks.server_address[1]))
    [line] = run("import sys; sys.modules['socksio'] = None" + LOAD).splitlines()
    assert cause in line and "CBIR_MODEL_DIR" in line and "secret" not in line


@pytest.mark.parametrize("package", ["onnxruntime", "onnx", "huggingface_hub"])
def test_missing_extra_is_one_line_before_any_download(hub, package):
    [line] = run(f"import sys; sys.modules[{package!r}] = None" + LOAD).splitlines()
    assert "pip install 'cbir-index[models]'" in line and sys.executable in line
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
    assert cached_graph(FAST) == graph  # It is now noted as sound.
    graph_path(FAST).write_bytes(damage(graph))
    assert cached_graph(FAST) == graph


def test_cache_that_cannot_be_written(local_weights, monkeypatch):
    monkeypatch.setenv("CBIR_CACHE", str(local_weights / "below a file"))
    with pytest.raises(ModelError, match="set CBIR_CACHE"):
        cached_graph(FAST)


def test_default_cache_follows_xdg(tmp_path, monkeypatch):
    monkeypatch.delenv("CBIR_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert graph_path(FAST).parent == tmp_path / "cbir-index"


@pytest.mark.parametrize(
    "change", [{"downloads": [WEIGHTS._replace(sha256="0" * 64)]}, {"side": 192}, {"revision": 99}]
)
def test_fingerprint_follows_the_recipe(change):
    assert FAST._replace(**change).fingerprint != FAST.fingerprint
