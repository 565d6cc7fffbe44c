import json
import shutil
from datetime import datetime
from pathlib import Path

import pytest

from cbir_index import Collection
from cbir_index.errors import UsageError
from cbir_index.extractors.places import gazetteer
from cbir_index.extractors.places.building import load_gazetteer
from cbir_index.extractors.places.geocoding import Geocoder
from cbir_index.search.places import photos_in, places_notice
from tools.samples.drawing import draw
from tools.samples.media import exif_block, xmp_packet

PHOTOSHOP = 'xmlns:ps="http://ns.adobe.com/photoshop/1.0/"'
EIFFEL = 48.8584, 2.2945
PHOTOS = {
    "eiffel": (EIFFEL, ""),
    "versailles": ((48.8049, 2.1204), ""),
    "brooklyn": ((40.6782, -73.9442), ""),
    "marienplatz": ((48.1374, 11.5755), ""),
    "colosseum": ((41.8902, 12.4922), ""),
    "maine": ((43.657, -70.259), ""),
    "illinois": ((39.80, -89.65), ""),
    "missouri": ((37.21, -93.29), ""),
    "german": (None, 'ps:City="München" ps:Country="Deutschland"'),
    "corrected": (EIFFEL, 'ps:City="Genova"'),
    "cabin": ((61.1, 10.4), 'ps:City="Our Cabin"'),
    "nowhere": (None, ""),
}


def save(path, position=None, tags="", seed=0):
    gps = {}
    if position:
        north, east = position
        gps = {1: "NS"[north < 0], 2: (abs(north), 0, 0), 3: "EW"[east < 0], 4: (abs(east), 0, 0)}
    packet = xmp_packet(f"{PHOTOSHOP} {tags}")
    draw("city", seed, (60, 40)).save(path, exif=exif_block(gps=gps), xmp=packet)


@pytest.fixture(scope="module")
def travels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("travels")
    for seed, (name, about) in enumerate(PHOTOS.items()):
        save(folder / f"{name}.jpg", *about, seed)
    with Collection(tmp_path_factory.mktemp("own") / "travels.cbir") as collection:
        collection.index(folder)
        yield collection


def found_in(collection, name):
    snapshot = collection._store.snapshot()
    if not (found := photos_in(collection._store, snapshot, name)):
        return None
    return found[0], " ".join(sorted(Path(x).stem for x in snapshot.paths(found[1].nonzero()[0])))


def near(collection, place):
    return " ".join(sorted(Path(hit.path).stem for hit in collection.search(near=place)))


def shown(collection, columns="city, region, country"):
    rows = collection.sql(f"SELECT name, {columns} FROM images")
    return {Path(row.pop("name")).stem: tuple(row.values()) for row in rows}


@pytest.mark.parametrize(
    "position, names",
    [
        ((40.744, -74.0324), "Hoboken, New Jersey, United States"),  # 4 km from New York's centre
        ((43.079, -79.078), "Niagara Falls, Ontario, Canada"),
        ((43.085, -79.066), "Niagara Falls, New York, United States"),
        ((41.9022, 12.4539), "Vatican City, Vatican"),
        ((35.6595, 139.7005), "Tokyo, Tokyo, Japan"),
        ((-33.8908, 151.2743), "Sydney, New South Wales, Australia"),
        ((-4, -65), "Amazonas, Brazil"),
        ((44.4605, -110.8281), "United States"),  # in Wyoming; the nearest town is in Montana
        ((-90, 0), "Antarctica"),
        ((30, -40), ""),
    ],
)
def test_borders_suburbs_wilderness_and_sea(position, names):
    areas = Geocoder(load_gazetteer()).at(*position).areas
    firsts = {each.kind: each.name for each in reversed(areas)}
    assert ", ".join(firsts[kind] for kind in sorted(firsts)) == names


def test_a_position_fills_what_tags_leave_open(travels):
    places = shown(travels)
    assert places["eiffel"] == ("Paris", "Île-de-France", "France")
    assert places["german"] == ("München", None, "Deutschland")
    assert places["corrected"] == ("Genova", None, None)
    assert places["cabin"] == ("Our Cabin", "Innlandet", "Norway")
    assert places["nowhere"] == (None, None, None)


def test_a_place_is_found_by_any_of_its_names(travels):
    expected = {
        "paris": ("Paris", "eiffel"),
        "ile de france": ("Île-de-France", "eiffel versailles"),
        "new-york": ("New York", "brooklyn"),
        "Brooklyn": ("Brooklyn", "brooklyn"),
        "NYC": ("New York City", "brooklyn"),
        "Bayern": ("Bavaria", "german marienplatz"),
        "Germany": ("Germany", "german marienplatz"),
        "イタリア": ("Italy", "colosseum corrected"),
        "our cabin": ("Our Cabin", "cabin"),
        "Springfield, IL": ("Springfield", "illinois"),
    }
    expected |= dict.fromkeys(["München", "MUNCHEN", "Munich"], ("Munich", "german marienplatz"))
    expected |= dict.fromkeys(["Tokyo", "Paris, Texas", "no", "me", "PAR", "", "-"])
    assert {name: found_in(travels, name) for name in expected} == expected


def test_near_takes_a_name(travels):
    assert near(travels, "Rome") == near(travels, "Roma, Italia") == "colosseum"
    assert near(travels, "Versailles") == "versailles"
    assert near(travels, "Versailles, 25") == "corrected eiffel versailles"
    assert near(travels, "Portland") == "maine"  # Oregon's is larger, but has no photo.
    assert near(travels, "Bavaria") == "german marienplatz"
    assert near(travels, "Our cabin") == "cabin"
    assert near(travels, "Tokyo") == ""
    refused = {
        "Springfield": "one of: Springfield, Missouri, United States; Springfield, Illinois",
        "Xyzzy": "knows no town",
        "Bavaria,10": "no town",
        "Rome,0": "takes NAME",
    }
    for place, message in refused.items():
        with pytest.raises(UsageError, match=message):
            near(travels, place)
    assert near(travels, "Springfield, Illinois, United States") == "illinois"


def test_the_extra_serves_from_the_next_index_on(empty, tmp_path, monkeypatch):
    (folder := tmp_path / "photos").mkdir()
    save(folder / "tokyo.jpg", (35.68, 139.76))
    save(folder / "tagged.jpg", None, 'ps:City="Genova"', 1)
    taken = {"photoTakenTime": {"timestamp": "1680387120"}}
    (folder / "tokyo.jpg.json").write_text(json.dumps(taken))
    with monkeypatch.context() as patch:
        patch.setattr(gazetteer, "_LIBRARIES", ("not_installed",))
        empty.index(folder)
        assert shown(empty, "city, taken_at")["tokyo"] == (None, datetime(2023, 4, 1, 22, 12))
        assert "cbir-index[places]" in places_notice(empty._store.snapshot())[0]
        assert found_in(empty, "genova") == ("Genova", "tagged")
        with pytest.raises(UsageError, match="places extra"):
            near(empty, "Rome")
    assert "cbir index" in places_notice(empty._store.snapshot())[0]
    assert empty.index().unchanged == 2
    shutil.copy(folder / "tokyo.jpg.json", folder / "copy.jpg.json")
    shutil.copy(folder / "tokyo.jpg", folder / "copy.jpg")
    (folder / "tokyo.jpg").rename(folder / "moved.jpg")
    (folder / "tokyo.jpg.json").rename(folder / "moved.jpg.json")
    empty.index()
    places = shown(empty, "city, taken_at")
    assert places["moved"] == places["copy"] == ("Tokyo", datetime(2023, 4, 2, 7, 12))
    assert found_in(empty, "Japan") == ("Japan", "copy moved")
    assert found_in(empty, "Genoa") == ("Genoa", "tagged")
    assert not places_notice(empty._store.snapshot())
    (folder / "moved.xmp").write_bytes(xmp_packet(f'{PHOTOSHOP} ps:Country="Peru"'))
    empty.index()
    assert shown(empty)["moved"] == (None, None, "Peru")
    assert found_in(empty, "Japan") == ("Japan", "copy")
    assert empty.check().ok
