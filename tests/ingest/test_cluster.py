import os
import signal
import subprocess

import dask
import pytest

from cbir_index import Collection
from cbir_index.errors import ClusterError
from cbir_index.workers import cluster as cluster_module
from tools.checks.cluster import free_port, running_cluster
from tools.samples.drawing import draw

# Stands in for a decoder that crashes on one file.
POISON = """
import os
from cbir_index.ingest import describing
from cbir_index.media.source import open_bytes as opened
describing.open_bytes = lambda path: os._exit(1) if path.endswith("poison.jpg") else opened(path)
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dask")
    (folder / "poison.py").write_text(POISON)
    with running_cluster(folder, "--preload", str(folder / "poison.py")) as running:
        yield running


def ranking(collection):
    return [(hit.path, hit.score) for hit in collection.search(draw("beach", 99), 60).hits]


def test_results_equal_a_local_run_though_a_worker_is_killed(cluster, indexed, library, tmp_path):
    address, client = cluster
    victims = [next(iter(client.run(os.getpid).values()))]

    def kill_once(step, done, total):
        if done > 10 and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    remote = Collection(tmp_path / "remote", progress=kill_once)
    report = remote.index(library, scheduler=address)
    assert (report.added, report.skipped, victims) == (60, [], [])
    ours, theirs = (dict(ranking(each)) for each in (remote, indexed))
    assert list(ours) == list(theirs) and ours == pytest.approx(theirs, abs=1e-4)


def test_a_file_that_crashes_its_worker_is_skipped(cluster, empty, library):
    draw("city", 50).save(library / "city/poison.jpg")
    report = empty.index(library / "city", scheduler=cluster[0])
    assert report.added == 10
    assert [(os.path.basename(each.path), "crashed" in each.reason) for each in report.skipped] == [
        ("poison.jpg", True)
    ]


def test_workers_compute_the_features_of_taught_labels(cluster, empty, library):
    empty.teach("concept", "sky", draw("beach", 1), box=(0, 0, 240, 40))
    empty.index(library / "beach", scheduler=cluster[0])
    (library / "beach").rename(library / "away")
    assert len(empty.search(has="sky").hits) == 10


def test_a_worker_that_cannot_see_the_files_is_an_error(cluster):
    with pytest.raises(ClusterError, match="cannot see /nowhere"):
        cluster_module.cluster_pool(cluster[0], ["/nowhere"]).__enter__()


def test_an_unreachable_scheduler_is_a_clear_error(cbir, library, monkeypatch):
    monkeypatch.setattr(cluster_module, "_CONNECT_SECONDS", 0.5)
    outcome = cbir("index", library, "--scheduler", f"127.0.0.1:{free_port()}")
    assert outcome.status == 1 and outcome.err.count("\n") == 1
    assert "cannot reach a Dask scheduler" in outcome.err


def test_tls(empty, library, tmp_path, monkeypatch):
    key, certificate = str(tmp_path / "key.pem"), str(tmp_path / "cert.pem")
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=cbir"]
    subprocess.run([*request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    settings = {"REQUIRE_ENCRYPTION": "True", "TLS__CA_FILE": certificate}
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        settings |= {f"TLS__{role}__CERT": certificate, f"TLS__{role}__KEY": key}
    variables = {f"DASK_DISTRIBUTED__COMM__{name}": value for name, value in settings.items()}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    config = {
        name[5:].lower().replace("__", ".").replace("_", "-"): value
        for name, value in variables.items()
    }
    with dask.config.set(config), running_cluster(tmp_path, protocol="tls") as (address, _):
        assert empty.index(library, scheduler=address).added == 60
