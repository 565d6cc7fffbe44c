"""`duplicates`, `dismiss` and `search(copies=True)` on a collection."""

import csv
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from cbir_index import Collection
from cbir_index.copies import tables
from cbir_index.copies.matching import pair_verification, subject
from cbir_index.copies.spares import rule
from cbir_index.errors import NotFoundError, UsageError
from cbir_index.formulas import keypoint_signature
from cbir_index.store.index.neighbours import neighbours
from tools.samples.copy_kinds import saved
from tools.samples.drawing import draw
from tools.samples.edits import DEEP_CROP, EDITS, HALF, edited
from tools.samples.pages import page


def add(original, edit, name=None):
    path = original.with_name(f"{name or edit}.jpg")
    path.write_bytes(edited(original, edit, np.random.default_rng(1)))
    return path


def clone(original, name):
    return type(original)(shutil.copy(original, original.with_name(name)))


def names(collection):
    return [[os.path.basename(path) for path in group.paths] for group in collection.duplicates()]


@pytest.fixture
def city(library):
    return library / "city/city-1.jpg"


@pytest.fixture
def described(monkeypatch):
    """An entry for each picture whose keypoints are computed."""
    calls, describe = [], keypoint_signature.keypoint_signature
    monkeypatch.setattr(
        keypoint_signature, "keypoint_signature", lambda x: calls.append(1) or describe(x)
    )
    return calls


@pytest.fixture
def verified(monkeypatch):
    """The files that verification looks at."""
    paths, verify = set(), pair_verification._verify_task

    def noting(own, others, thorough):
        paths.update(each.path for each in (own, *others))
        return verify(own, others, thorough)

    monkeypatch.setattr(pair_verification, "_verify_task", noting)
    return paths


def test_look_alikes_make_no_group(indexed):
    assert indexed.duplicates() == []


def test_an_emptied_collection_has_none(indexed, library, city):
    indexed.remove(library)
    assert indexed.duplicates() == []
    assert indexed.search(city, copies=True).hits == []


def test_groups_have_the_best_first_and_the_bytes_to_free(empty, library, city):
    edits = [add(city, edit) for edit in (HALF, DEEP_CROP, "border", "caption", "grey")]
    beach = library / "beach/beach-1.jpg"
    twin = clone(beach, "a.jpg")
    empty.index(library)
    exact_group, edited_group = empty.duplicates()
    assert (edited_group.kind, edited_group.paths[0]) == ("edited", str(city))
    assert set(edited_group.paths[1:]) == set(map(str, edits))
    assert edited_group.freeable_bytes == edits[0].stat().st_size
    assert [file.path for file in edited_group.files if not file.best] == [str(edits[0])]
    assert (exact_group.kind, exact_group.paths) == ("exact", [str(beach), str(twin)])
    assert exact_group.freeable_bytes == twin.stat().st_size


def test_all_edits_join_one_group_whenever_they_are_indexed(indexed, library, city, tmp_path):
    indexed.duplicates()
    for edit in EDITS:
        add(city, edit)
    indexed.index(library)
    with Collection(tmp_path / "fresh.cbir") as fresh:
        fresh.index(library)
        assert fresh.duplicates() == indexed.duplicates() == indexed.duplicates()
    assert [len(group) for group in names(indexed)] == [1 + len(EDITS)]


def test_more_copies_than_a_shortlist_holds(empty, library, city):
    with Image.open(city) as image:
        for quality in range(50, 90):
            image.save(city.with_name(f"{quality}.jpg"), quality=quality)
    empty.index(library)
    assert [len(group) for group in names(empty)] == [41]


def test_a_chain_does_not_merge(empty, tmp_path):
    (folder := tmp_path / "pan").mkdir()
    scene = draw("city", 1, (720, 480))
    boxes = {"left": (0, 0, 480, 400), "right": (200, 40, 720, 480), "both": (210, 60, 470, 380)}
    for name, box in boxes.items():
        scene.crop(box).save(folder / f"{name}.png")
    empty.index(folder)
    assert names(empty) == [["right.png", "both.png"]]


def test_a_rerun_reads_only_around_what_is_new(indexed, library, city, verified, described):
    indexed.duplicates()
    assert len(verified) == 60
    verified.clear()
    city = city.rename(city.with_name("moved.jpg"))
    indexed.index(library)
    assert (indexed.duplicates(), verified) == ([], set())
    add(city, HALF, "small")
    indexed.index(library)
    assert names(indexed) == [["moved.jpg", "small.jpg"]]
    assert len(verified) < 25 and len(described) == 61


def test_missing_and_changed_files_are_left_out_until_they_return(empty, library, city, tmp_path):
    small, twin = add(city, HALF, "small"), clone(city, "twin.jpg")
    empty.index(library)
    small.rename(tmp_path / "away.jpg")
    draw("beach", 99).save(twin)
    assert empty.duplicates() == []
    assert empty.search(city, copies=True).hits == []
    (tmp_path / "away.jpg").rename(small)
    os.utime(city, (1, 1))
    assert names(empty) == [["city-1.jpg", "small.jpg"]]


def test_verdicts_of_another_rule_are_made_again(empty, library, city, verified, monkeypatch):
    add(city, HALF, "small")
    empty.index(city.parent)
    with monkeypatch.context() as older:
        older.setattr(tables, "RULE_VERSION", 0)
        older.setattr(rule, "pixel_objection", lambda *files, stripped: "an old objection")
        assert empty.duplicates()[0].files[1].reason == "an old objection"
    verified.clear()
    assert not empty.duplicates()[0].files[1].best
    assert len(verified) == 11


def test_keypoints_are_computed_once_also_by_an_index_run(empty, city, described, monkeypatch):
    small = add(city, HALF, "small")
    empty.index(city.parent, extract=["keypoints"])
    assert len(described) == 11
    assert names(empty) == [["city-1.jpg", "small.jpg"]] and len(described) == 11
    read, load = [], subject.load_picture
    monkeypatch.setattr(
        subject, "load_picture", lambda x, **more: read.append(x) or load(x, **more)
    )
    assert [hit.path for hit in empty.search(small, copies=True).hits] == [str(city)]
    assert str(city) in read and len(read) < 5


def test_no_legible_page_stays_in_the_collection(shelf):
    for name, total in {"a": "1,250.00", "b": "1,260.00"}.items():
        shelf.put(f"{name}.png", saved(page(1, total), "PNG"))
    shelf.put("c.jpg", saved(page(1, "1,250.00").reduce(2)))
    assert sorted(shelf.files()) == ["a.png", "c.jpg"]
    names = [path.name for path in Path(shelf.collection.path).rglob("*")]
    assert any("keypoints" in name for name in names)
    assert not any("page-thumbnails" in name for name in names)


def test_sql_shows_verdicts_and_dismissals_until_a_purge(empty, city):
    small = add(city, HALF, "small")
    empty.index(city.parent)
    empty.duplicates()
    empty.dismiss(city, small)
    query = "select verdict from copy_verdicts join dismissed_pairs using (first_hash, second_hash)"
    assert empty.sql(query) == [{"verdict": "edited copy"}]
    empty.remove(small, purge=True)
    assert empty.sql("from copy_verdicts") == empty.sql("from dismissed_pairs") == []


def test_links_free_no_bytes(empty, library, city, tmp_path):
    os.link(city, city.with_name("hard.jpg"))
    os.symlink(city, city.with_name("a-soft.jpg"))
    os.link(clone(city, "linked-elsewhere.jpg"), tmp_path / "outside.jpg")
    os.link(clone(city, "pair-1.jpg"), city.with_name("pair-2.jpg"))
    empty.index(library)
    (group,) = empty.duplicates()
    assert not os.path.islink(group.paths[0])
    assert group.freeable_bytes == city.stat().st_size


@pytest.mark.parametrize("exact", [False, True])
def test_a_dismissal_survives_a_move_and_can_be_undone(empty, library, city, exact):
    other = clone(city, "other.jpg") if exact else add(city, HALF, "other")
    add(city, DEEP_CROP, "part")
    empty.index(library)
    empty.dismiss(other, city)
    moved = other.rename(library / "moved.jpg")
    empty.index(library)
    assert names(empty) == [["city-1.jpg", "part.jpg"]]
    (pair,) = empty.duplicates(dismissed=True)
    assert {pair.first, pair.second} == {str(city), str(moved)}
    empty.dismiss(pair.first, pair.second, undo=True)
    assert empty.duplicates(dismissed=True) == []
    assert sorted(*names(empty)) == ["city-1.jpg", "moved.jpg", "part.jpg"]


def test_dismiss_refuses_what_is_no_pair(indexed, city, tmp_path):
    with pytest.raises(NotFoundError, match=r"other\.jpg"):
        indexed.dismiss(city, tmp_path / "other.jpg")
    with pytest.raises(UsageError):
        indexed.dismiss(city, city)


def test_the_command(cbir, empty, library, city, tmp_path):
    assert cbir("duplicates").status == 1
    small = add(city, HALF, "<small>")
    empty.index(library)
    (group,) = cbir("duplicates", "--format", "json", "--html", tmp_path / "page.html").json
    assert (group["kind"], group["paths"]) == ("edited", [str(city), str(small)])
    page = (tmp_path / "page.html").read_text()
    assert page.count("data:image/jpeg") == 2 and "&lt;small&gt;" in page
    assert cbir("duplicates", "--format", "paths").out.splitlines() == group["paths"]
    assert [(x["best"], x["relation"], x["width"]) for x in group["files"]] == [
        (True, "original", 240),
        (False, "lesser copy", 120),
    ]
    reason, size = group["files"][1]["reason"], small.stat().st_size
    assert reason in page and f"120 × 80 · {size:,} bytes" in page
    table = cbir("duplicates")
    assert all(each in table.out for each in (reason, "120×80", str(size), "taken_at"))
    assert f"Removing 1 spare would free {size:,} bytes" in table.err
    row = list(csv.DictReader(cbir("duplicates", "--format", "csv").out.splitlines()))[1]
    assert (row["best"], row["bytes"], row["spare_of"]) == ("false", str(size), str(city))
    assert cbir("duplicates", "--trash", "--dismissed").status == 2
    assert "no folder" in cbir("duplicates", "--prefer", tmp_path / "typo").err
    assert cbir("duplicates", "--undo").status == 2
    assert cbir("duplicates", "--dismiss", city, small) == (0, "", "No duplicates were found.\n")
    assert str(small) in cbir("duplicates", "--dismissed").out
    assert small.exists()


@pytest.mark.parametrize("edit", [DEEP_CROP, "15° turn", "grey", "border"])
def test_search_finds_the_original_of_an_edit_and_the_edit_of_an_original(
    indexed, library, city, edit
):
    copy = add(city, edit)
    assert [hit.path for hit in indexed.search(copy, copies=True).hits] == [str(city)]
    indexed.index(library)
    assert [hit.path for hit in indexed.search(city, copies=True).hits] == [str(copy)]


def test_search_says_what_each_hit_is(empty, library, city):
    with Image.open(city) as image:
        image.crop((60, 30, 210, 140)).save(part := library / "part.png")
    clone(city, "twin.jpg"), add(city, HALF)
    empty.index(library)
    hits = empty.search(city, copies=True).hits
    assert hits[0].copy == "same file"
    boxes = {hit.copy: hit.box for hit in hits}
    place = pytest.approx((60, 30, 150, 110), abs=1)
    assert boxes == {"same file": None, "edited copy": None, "crop": place}
    best = empty.search(part, 1, copies=True, exhaustive=True).hits
    assert [(hit.copy, hit.box) for hit in best] == [("original of this crop", place)]
    assert [hit.path for hit in empty.search(city, copies=True, under=part).hits] == [str(part)]


def test_search_with_a_box_and_with_no_copy(indexed, city, cbir):
    collage = draw("forest", 50, (600, 400))
    with Image.open(city) as image:
        collage.paste(image, (300, 200))
    hits = indexed.search(collage, box=(300, 200, 240, 160), copies=True).hits
    assert [(hit.path, hit.copy) for hit in hits] == [(str(city), "edited copy")]
    assert indexed.search(draw("city", 50), copies=True).hits == []
    assert "No copy" in cbir("search", city, "--copies").err


def test_neighbours_finds_near_twins_without_a_full_scan():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(6000, 32))
    vectors = np.concatenate([vectors, vectors + rng.normal(0, 0.1, vectors.shape)])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    asking = np.arange(300)
    assert (neighbours(vectors, asking, 1)[:, 1] == asking + 6000).all()
