import os
import shutil
import unicodedata

import pytest
from faults import needs_links
from PIL import Image

from cbir_index import Collection
from cbir_index.errors import NotFoundError, StorageError, UsageError
from cbir_index.extractors import histograms
from cbir_index.ingest import describing
from cbir_index.media import source
from cbir_index.workers import worker_pool
from tools.samples.drawing import draw, draw_library

ODD_NAMES = ["a b", "it's", "[x] (1)", "🌅", "=1+1", "100%"]
ODD_NAMES += ["café", unicodedata.normalize("NFD", "naïve")]
if os.name == "posix":
    ODD_NAMES += ['it\'s "so"', "two\nlines", "<b>", "a*", "a\\b", "latin\udce9"]


def counts(report):
    names = ("added", "updated", "moved", "removed", "unchanged")
    return {name: getattr(report, name) for name in names if getattr(report, name)}


def paths(collection):
    return {row["path"] for row in collection.sql("select path from images")}


def spy(monkeypatch, module, name):
    calls, original = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *args: calls.append(args) or original(*args))
    return calls


def test_a_second_run_does_only_what_changed(indexed, library, monkeypatch):
    ids = {row["name"]: row["image_id"] for row in indexed.sql("from images")}
    read, described = (
        spy(monkeypatch, describing, "open_bytes"),
        spy(monkeypatch, histograms, "classic_features"),
    )
    hashed = spy(monkeypatch, source, "open_bytes")
    assert counts(indexed.index(library)) == {"unchanged": 60}
    assert read == hashed == []

    draw("city", 50).save(library / "new.png")
    draw("city", 51).save(library / "beach/beach-1.jpg")
    (library / "beach/beach-2.jpg").rename(library / "city/renamed.jpg")
    (library / "beach/beach-3.jpg").unlink()
    shutil.copy(library / "beach/beach-4.jpg", library / "copy.jpg")
    os.utime(library / "beach/beach-5.jpg", (1, 1))
    report = indexed.index(library)
    assert counts(report) == {"added": 2, "updated": 1, "moved": 1, "removed": 1, "unchanged": 57}
    assert sum(len(images) for images, _ in described) == 2
    assert paths(indexed) == {str(each) for each in library.rglob("*.*")}
    after = {row["name"]: row["image_id"] for row in indexed.sql("from images")}
    assert (after["renamed.jpg"], after["beach-1.jpg"]) == (ids["beach-2.jpg"], ids["beach-1.jpg"])
    assert counts(indexed.index(library)) == {"unchanged": 61}


def test_two_files_that_swap_names(indexed, library, tmp_path):
    one, other = library / "beach/beach-1.jpg", library / "city/city-1.jpg"
    contents = one.read_bytes()
    one.write_bytes(other.read_bytes())
    other.write_bytes(contents)
    assert counts(indexed.index(library)) == {"updated": 2, "unchanged": 58}
    assert indexed.search(contents).hits[0].path == str(other)


def test_bad_files_are_listed_and_not_read_again_until_they_change(empty, library, monkeypatch):
    good = (library / "beach/beach-1.jpg").read_bytes()
    bad = {
        "empty.jpg": (b"", "empty"),
        "cut.jpg": (good[:2000], "cut short"),
        "text.png": (b"hello", "not an image"),
        "new.jxl": (b"\xff\x0a" + bytes(40), "JPEG XL"),
    }
    for name, (data, _) in bad.items():
        (library / name).write_bytes(data)
    (library / "notes.txt").write_text("no picture")
    if os.name == "posix":
        os.mkfifo(library / "pipe.jpg")
    report = empty.index(library)
    reasons = {os.path.basename(each.path): each.reason for each in report.skipped}
    assert reasons.keys() == bad.keys()
    assert all(word in reasons[name] for name, (_, word) in bad.items())
    assert empty.sql("from skipped_files order by path") == [
        {"path": each.path, "reason": each.reason} for each in report.skipped
    ]

    read = spy(monkeypatch, describing, "open_bytes")
    assert empty.index(library).skipped == report.skipped and read == []
    draw("city", 50).save(library / "cut.jpg")
    (library / "empty.jpg").unlink()
    assert empty.index(library).added == 1
    assert len(empty.sql("from skipped_files")) == 2


def test_suffixes_do_not_matter(empty, tmp_path):
    (folder := tmp_path / "in").mkdir()
    for seed, name in enumerate(["a.JPG", "png-inside.jpg", "none", "b.dat"]):
        draw("forest", seed).save(folder / name, "PNG")
    assert counts(empty.index(folder)) == {"added": 4}
    assert counts(empty.index(folder)) == {"unchanged": 4}


@pytest.mark.parametrize("name", ODD_NAMES)
def test_any_name_for_images_and_the_collection(name, tmp_path):
    (folder := tmp_path / name).mkdir()
    for seed, stem in enumerate(["query", name]):
        draw("sunset", seed).save(folder / f"{stem}.png")
    collection = Collection(folder / f"{name}.cbir")
    assert collection.index(folder).added == 2
    result = collection.search(folder / "query.png", under=folder)
    assert [hit.path for hit in result.hits] == [str(folder / f"{name}.png")]
    collection.select(result.search_id, result.hits[0].path)
    assert collection.sql("select sum(selected) as n from selection_rates") == [{"n": 1}]
    collection.sql("from images", output=folder / f"{name}.parquet")
    assert counts(collection.index(folder)) == {"unchanged": 2}
    assert collection.check().ok


@needs_links
def test_clutter_loops_and_overlaps(library, tmp_path):
    for place in [".hidden", "@eaDir", "beach/#recycle", "__MACOSX"]:
        (library / place).mkdir()
        draw("city", 70).save(library / place / "x.jpg")
    (library / "._beach.jpg").write_bytes(b"\0\5\26\7")
    (library / "beach/loop").symlink_to(library)
    (library / "beach/up").symlink_to(tmp_path)
    (library / "again").symlink_to(library / "city")
    (library / "alias.jpg").symlink_to(library / "city/city-1.jpg")
    (library / "self").symlink_to(library / "self")
    draw("city", 71).save(tmp_path / "outside.jpg")
    collection = Collection(library / "inside")
    report = collection.index(library, library / "city", library / "again")
    assert (counts(report), report.skipped) == ({"added": 60}, [])


@needs_links
def test_a_linked_folder_is_indexed_and_its_absence_removes_nothing(empty, library, tmp_path):
    drive = (library / "city").rename(tmp_path / "drive")
    (library / "city").symlink_to(drive)
    assert empty.index(library).added == 60
    drive.rename(tmp_path / "unplugged")
    assert counts(empty.index(library)) == {"unchanged": 50}
    assert empty.info().images == 60


@needs_links
def test_a_linked_folder_counts_as_under_its_link(empty, library, tmp_path):
    (library / "city").symlink_to((library / "city").rename(tmp_path / "elsewhere"))
    assert len(empty.search(draw("city", 0), 100, in_folder=library).hits) == 60
    assert counts(empty.index(library, exclude="city")) == {"removed": 10, "unchanged": 50}
    assert empty.index(library, include="city").added == 10
    (library / "city").unlink()
    assert counts(empty.index(library)) == {"removed": 10, "unchanged": 50}


@needs_links
def test_a_library_that_moved_and_left_a_link(indexed, library, tmp_path):
    library.symlink_to(library.rename(tmp_path / "bigger-disk"))
    assert counts(indexed.index(library)) == {"moved": 60}


def test_a_backup_does_not_take_the_entries_of_an_empty_mount_point(indexed, library, tmp_path):
    library.rename(tmp_path / "backup")
    library.mkdir()
    assert counts(indexed.index(library, tmp_path / "backup")) == {"added": 60}


def test_entries_that_a_move_leaves_behind_are_named(indexed, library, tmp_path):
    (library / "city/city-1.jpg").unlink()
    report = indexed.index(library.rename(tmp_path / "new"))
    assert report.moved == 59 and "its 1 indexed images stay" in report.notices[0]


def test_a_date_centuries_ahead(empty, library):
    os.utime(library / "city/city-1.jpg", (0, 10**10))
    assert empty.index(library / "city").added == empty.index(library / "city").unchanged == 10


def test_an_empty_path_is_not_the_current_folder(indexed, library, monkeypatch):
    monkeypatch.chdir(library)
    with pytest.raises(UsageError):
        indexed.remove("")


def test_exclude(indexed, library):
    report = indexed.index(library, exclude=["city", "*-1.jpg", "beach/beach-2*"])
    assert counts(report) == {"removed": 16, "unchanged": 44}


@pytest.mark.parametrize("leave_mount_point", [False, True])
def test_an_unplugged_drive_removes_nothing(indexed, library, tmp_path, leave_mount_point):
    library.rename(tmp_path / "away")
    if leave_mount_point:
        library.mkdir()
    report = indexed.index(library)
    assert counts(report) == {} and "60 indexed images stay" in report.notices[0]
    assert len(paths(indexed)) == 60


def test_an_empty_mount_point_inside_a_folder_removes_nothing(empty, library, tmp_path):
    empty.index(library / "city")
    (library / "city").rename(tmp_path / "away")
    (library / "city").mkdir()
    assert counts(empty.index(library)) == {"added": 50}


def test_an_unreadable_folder_removes_nothing(indexed, library, monkeypatch):
    scandir = os.scandir

    def refuse(path):
        if str(path).endswith("city"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refuse)
    shutil.rmtree(library / "beach")
    report = indexed.index(library)
    assert counts(report) == {"removed": 10, "unchanged": 40}
    assert "permission denied" in report.notices[0]


def test_a_moved_library_is_not_described_again(indexed, library, tmp_path, monkeypatch):
    described = spy(monkeypatch, histograms, "classic_features")
    shutil.copytree(library, tmp_path / "elsewhere", copy_function=shutil.copy)
    shutil.rmtree(library)
    assert counts(indexed.index(tmp_path / "elsewhere")) == {"moved": 60}
    assert described == [] and all("elsewhere" in path for path in paths(indexed))


def test_a_copy_from_an_unplugged_drive_is_not_a_move(indexed, library, tmp_path):
    shutil.copytree(library / "city", tmp_path / "desktop")
    library.rename(tmp_path / "away")
    assert counts(indexed.index(tmp_path / "desktop")) == {"added": 10}


def test_only_named_folders_lose_images(indexed, library):
    (library / "city/city-1.jpg").unlink()
    assert counts(indexed.index(library / "beach")) == {"unchanged": 10}


def test_remove_lasts_until_index_names_the_path(indexed, library):
    with pytest.raises(NotFoundError, match="nothing was removed"):
        indexed.remove(library / "city", library / "cit")
    assert indexed.remove(library / "city", library / "beach/beach-1.jpg") == 11
    assert len(paths(indexed)) == len(indexed.search(draw("city", 0), 100).hits) == 49
    assert indexed.remove(library) == 49
    assert indexed.search(draw("city", 0)).hits == []
    assert indexed.index(library).added == 49
    assert indexed.index(library / "city", library / "beach/beach-1.jpg").added == 11


def test_mistakes_create_nothing(empty, library, tmp_path):
    with pytest.raises(NotFoundError, match="no folder"):
        empty.index(tmp_path / "typo")
    with pytest.raises(NotFoundError, match="no collection"):
        empty.search(library / "city/city-1.jpg")
    assert not os.path.exists(empty.path)
    with pytest.raises(StorageError, match="holds other files"):
        Collection(library).index(library)
    with pytest.raises(StorageError, match="question mark"):
        Collection(tmp_path / "why?/c").index(library)


def test_flat_colors_differ(empty, tmp_path):
    (folder := tmp_path / "flat").mkdir()
    for color in ("blue", "white", "black"):
        Image.new("RGB", (50, 50), color).save(folder / f"{color}.png")
    empty.index(folder)
    for method in ("classic", "paper"):
        for color in ("blue", "white", "black"):
            first, second, _ = empty.search(Image.new("RGB", (9, 30), color), method=method).hits
            assert color in first.path and first.score > second.score


def test_order_of_growth_and_kind_of_pool_do_not_change_results(tmp_path, monkeypatch):
    draw_library(folder := tmp_path / "many", 25, (120, 80))
    grown, at_once = Collection(tmp_path / "grown"), Collection(tmp_path / "at-once")
    for scene in sorted(folder.iterdir(), reverse=True):
        grown.index(scene)
    monkeypatch.setattr(worker_pool, "processes_from", lambda: 1)
    at_once.index(folder)
    ours, theirs = (each.search(draw("forest", 99), 50).hits for each in (grown, at_once))
    assert [hit.path for hit in ours] == [hit.path for hit in theirs]
    assert [hit.score for hit in ours] == pytest.approx([hit.score for hit in theirs], abs=1e-4)


def test_many_small_updates_do_not_bloat(indexed, library):
    fresh = indexed.info().disk_bytes
    for seed in range(40):
        draw("city", 100 + seed, (240, 160)).save(library / f"city/city-{seed % 10 + 1}.jpg")
        assert indexed.index(library).updated == 1
    assert indexed.info().disk_bytes < 2 * fresh and indexed.info().segments < 6
