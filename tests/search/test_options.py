"""One declaration of the options serves the library, the command, HTTP, the log and the replay."""

import inspect
import json
import os
import re
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

import cbir_index
from cbir_index.cli import searching
from cbir_index.search.request import OPTIONS
from cbir_index.web.app import create_app
from cbir_index.web.search_options import SearchOptions
from tools.samples.drawing import draw

QUERY = draw("beach", 50)


@pytest.fixture
def api(indexed):
    with TestClient(create_app(indexed.path), "http://localhost", client=("127.0.0.1", 1)) as api:
        yield api


def test_the_command_has_the_options_with_their_defaults():
    own = {"context", "each", "html", "thumbnails", "collection", "kind", "images"}
    parameters = inspect.signature(searching.search).parameters
    assert {name: each.default for name, each in parameters.items() if name not in own} == {
        name: each.default for name, each in OPTIONS.items() if name not in ("images", "vector")
    }


def test_http_has_every_option_that_names_no_path_and_brings_no_sql():
    """A new option reaches HTTP by itself, so this list asks whether it is safe there."""
    assert set(OPTIONS) - set(SearchOptions.model_fields) == {
        *("images", "under", "in_folder", "where")
    }
    assert set(OPTIONS) & set(SearchOptions.model_fields) == {
        *("text", "not_text", "sketch", "vector", "box", "has", "after", "before", "near", "k"),
        *("min_similarity", "only_likely", "companions", "method", "shape", "min_shape"),
        *("exhaustive", "copies", "feedback", "refine", "record"),
        *("album", "camera", "rating", "sort", "diverse", "literal"),
    }


def test_a_misspelled_keyword_is_refused_by_mypy_and_at_run_time(empty, tmp_path):
    (program := tmp_path / "program.py").write_text(
        "from cbir_index import Collection\n"
        "print(Collection().search('a', method='x', has=['b'], after=2021).hits[0].path)\n"
        "print(Collection().search_many(['a'], 3, only_likely=True)[0].hits)\n"
        "Collection().search('a', methd='x')\n"
        "Collection().search_many(['a'], methd='x')\n"
        "Collection().search('a', min_similarity='high')\n"
    )
    root = Path(cbir_index.__file__).parent.parent
    command = [sys.executable, "-m", "mypy", "--strict", program]
    checked = subprocess.run(
        command, cwd=root, env=os.environ | {"MYPYPATH": str(root)}, capture_output=True, text=True
    )
    errors = re.findall(r"program\.py:(\d+: error.*)", checked.stdout)
    assert [each[0] for each in errors] == ["4", "5", "6"], checked
    assert all('"methd"' in each for each in errors[:2])
    for method in (empty.search, empty.search_many):
        with pytest.raises(TypeError, match="methd"):
            method("a", methd="x")


def test_a_restored_search_has_all_its_options_and_gives_the_same_hits(api):
    options = {"image": "3", "k": "7", "method": "classic", "min_similarity": "0.0"}
    options |= {"companions": "true", "shape": "aligned", "min_shape": "0.25"}
    options |= {"exhaustive": "true", "feedback": "false", "box": "0,0,100,90"}
    first = api.post("/api/search", params=options).json()
    restored = api.get(f"/api/searches/{first['search_id']}").json()["options"]
    assert restored == options
    assert api.post("/api/search", params=restored).json()["hits"] == first["hits"] != []


def test_http_takes_a_vector(api, indexed):
    found = indexed.vectors()
    vector = ",".join(map(str, found.vectors[5]))
    assert (
        api.post("/api/search", params={"vector": vector}).json()["hits"][0]["path"]
        == found.paths[5]
    )
    assert api.post("/api/search", params={"vector": "1,a"}).status_code == 400


@pytest.mark.parametrize(
    ("rule", "options"),
    [(["matched", 0.6], {}), (["aligned", 0.5], {"shape": "aligned", "min_shape": 0.5})],
)
def test_a_search_that_an_older_format_logged_keeps_its_rule(indexed, rule, options):
    first = indexed.search(QUERY, method="paper", **options)
    store = indexed._store
    details = store.log.search(first.search_id).details
    del details["options"]
    with store.state.writing("searches") as transaction:
        older = json.dumps(details | {"rule": rule})
        transaction.execute("UPDATE searches SET details = ?, feedback = NULL", [older])
    assert indexed.recorded_search(first.search_id).options == {"method": "paper", **options}
    assert indexed.search(refine=first.search_id).hits == first.hits
    assert indexed.explain(first.search_id, 2).hit == first.hits[1]
    indexed.select(first.search_id, 4)
    assert indexed.report().replay[0]["without_feedback"] == 1 / 4


def test_results_are_counted_and_iterated(indexed):
    result = indexed.search(QUERY, 7)
    assert (len(result), list(result)) == (7, result.hits)
    assert not indexed.search(QUERY, min_similarity=1)
    assert indexed.select(result.search_id, result)[6].rank == 7


def test_results_make_a_data_frame(indexed):
    pandas = pytest.importorskip("pandas")
    result, members = indexed.search(QUERY, 7), indexed.clusters(3)
    assert pandas.DataFrame(result)["path"].tolist() == [hit.path for hit in result]
    assert pandas.DataFrame(members).to_dict("records") == [*map(asdict, members)]


def test_every_exported_name_loads():
    assert [getattr(cbir_index, name).__name__ for name in cbir_index.__all__] == cbir_index.__all__
