import json
import os
import shutil
import signal
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from cbir_index import Collection
from cbir_index.cli.main import run
from tools.samples.drawing import draw_library

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# A background job inherits an ignored Ctrl-C, and would pass that on to the processes under test.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("CBIR_DATA"):
        pytest.skip("set CBIR_DATA to the folder of real photos")
    return Path(os.environ["CBIR_DATA"]).resolve()


@pytest.fixture(scope="session")
def drawn_library(tmp_path_factory):
    """Six folders of ten pictures, such as beach/beach-1.jpg. Tests only read it."""
    folder = tmp_path_factory.mktemp("drawn")
    draw_library(folder, 10, size=(240, 160))
    return folder


@pytest.fixture
def library(drawn_library, tmp_path):
    """A copy of those pictures that a test may change."""
    return Path(shutil.copytree(drawn_library, tmp_path / "library"))


@pytest.fixture
def empty(tmp_path):
    """A collection that does not exist yet."""
    with Collection(tmp_path / "test.cbir") as collection:
        yield collection


@pytest.fixture
def indexed(empty, library):
    empty.index(library)
    return empty


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cbir(empty, capsys, monkeypatch):
    """Runs a command line in this process, on the collection of `empty` and `indexed`."""
    monkeypatch.setenv("CBIR_COLLECTION", empty.path)
    monkeypatch.setenv("CBIR_DEBUG", "1")

    def command(*arguments):
        capsys.readouterr()
        status = run([str(each) for each in arguments])
        return Outcome(status, *capsys.readouterr())

    return command
