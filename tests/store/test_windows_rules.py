"""Windows refuses to delete a mapped file, and to replace an open one. Wine does neither."""

import os
from pathlib import Path

import pytest

from cbir_index import Collection, system
from cbir_index.errors import BusyError
from tools.samples.drawing import draw

QUERY = draw("city", 50)


@pytest.fixture
def strict(monkeypatch):
    remove, maps = os.remove, Path("/proc/self/maps")

    def unless_mapped(path):
        if os.fspath(path) in maps.read_text(errors="replace"):
            raise PermissionError(13, "in use by another process")
        remove(path)

    if system.WINDOWS or not maps.exists():
        pytest.skip("this system has no list of mapped files")
    monkeypatch.setattr(os, "remove", unless_mapped)


def files(collection):
    return {each.name for each in Path(collection.path, "vectors").iterdir()}


def test_files_that_a_reader_maps_go_later(indexed, library, strict):
    (reader := Collection(indexed.path)).search(QUERY)
    mapped = files(indexed)
    assert indexed.remove(library / "beach", library / "forest") == 20
    assert mapped & files(indexed) and len(reader.search(QUERY, 99).hits) == 40
    indexed.index(library / "city")
    assert not mapped & files(indexed) and indexed.check().ok


def test_a_purge_does_not_claim_what_it_could_not_erase(indexed, library, strict):
    (reader := Collection(indexed.path)).search(QUERY)
    mapped = files(indexed)
    with pytest.raises(BusyError, match="purge again"):
        indexed.remove(library / "beach", purge=True)
    reader.close()
    indexed.remove(library / "beach", purge=True)
    assert not mapped & files(indexed) and indexed.remove(library / "city", purge=True) == 10


def test_a_commit_waits_for_a_reader_of_the_manifest(indexed, library, monkeypatch):
    refusals, replace = [PermissionError(13, "in use")] * 3, os.replace

    def refusing(source, target):
        if refusals and target.endswith("manifest.json"):
            raise refusals.pop()
        replace(source, target)

    monkeypatch.setattr(system, "WINDOWS", True)
    monkeypatch.setattr(os, "replace", refusing)
    assert indexed.remove(library / "beach") == 10 and indexed.info().images == 50 and not refusals
