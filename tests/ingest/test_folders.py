"""What a collection remembers of its folders, and what it makes of files that are not found."""

import os
import shutil
import subprocess
import threading
import time

import pytest
from faults import not_on_windows

from cbir_index.advice import shell_line
from cbir_index.errors import UsageError
from cbir_index.media.find import scan_folders
from tools.checks.slow_drive import slow_drive
from tools.samples.drawing import draw

QUERY = draw("city", 30, (60, 40))


def held(collection, under):
    paths = (os.path.relpath(row["path"], under) for row in collection.sql("from images"))
    return sorted(path.replace(os.sep, "/") for path in paths)


def test_index_alone_updates_every_folder(empty, few):
    with pytest.raises(UsageError, match="name a folder"):
        empty.index()
    empty.index(few / "beach")
    empty.index(few / "city")
    (few / "beach/beach-1.jpg").rename(few / "city/moved.jpg")
    QUERY.save(few / "beach/new.jpg")
    QUERY.save(few / "outside.jpg")
    report = empty.index()
    assert (report.added, report.moved, report.unchanged) == (1, 1, 7)
    empty.index(few.rename(few.with_name("renamed")))
    assert empty.info().folders == [str(few.with_name("renamed"))] and not empty.index().notices


@pytest.mark.parametrize("pattern", ["city", "city/", "c*y", "few/city", "./few/city/"])
def test_an_exclusion_lasts_until_it_is_taken_back(empty, few, monkeypatch, pattern):
    monkeypatch.chdir(few.parent)
    (few / "alias.jpg").symlink_to(few / "city/city-1.jpg")
    assert empty.index(few, exclude=pattern).added == 4
    monkeypatch.chdir(few / "beach")
    assert empty.info().excluded == [pattern.rstrip("/")]
    assert len(empty.search(QUERY, in_folder=few).hits) == 4
    assert not empty.index().added and not empty.index(few).added
    for inside in (few / "city", few / "city/city-1.jpg"):
        assert "--include" in empty.index(inside).notices[0]
    assert "was not excluded" in empty.index(include="other").notices[0]
    assert empty.index(include=pattern).added == 4


def test_a_name_is_not_matched_above_the_folder(empty, few):
    assert empty.index(few / "city", exclude=["few", "city"]).added == 4


def test_what_was_removed_stays_out_until_it_is_named(empty, few):
    empty.index(few)
    empty.remove(few / "city")
    assert not empty.index(few).added and len(empty.search(QUERY, in_folder=few).hits) == 4
    result = empty.search(QUERY, in_folder=few / "city")
    assert not result.hits and "removed" in result.notices[0]
    assert empty.index(few / "city/city-2.jpg").added == 1
    assert not empty.index().changed and len(held(empty, few)) == 5
    empty.remove(few / "city", purge=True)
    assert not empty.index().added
    assert b"/city" not in b"".join(each.read_bytes() for each in few.parent.glob("*.cbir/*.*"))
    assert empty.index(few / "city").added == 4 and not empty.index().changed


def test_only_the_originals_of_photo_managers_are_found(tmp_path):
    originals = [
        "Photos Library.photoslibrary/originals/A",
        "Old.photoslibrary/Masters/2014",
        "Lightroom Library.lrlibrary/abc/originals/2020",
        "immich/library",
        "holiday/thumbs",
        "resources/derivatives",
    ]
    caches = [
        "Photos Library.photoslibrary/resources/derivatives/A",
        "Old.photoslibrary/Thumbnails",
        "Lightroom Library.lrlibrary/abc/previews",
        "Catalog Previews.lrdata/0",
        "shoot/CaptureOne/Cache/Proxies",
        "immich/thumbs",
        "tagged",
    ]
    for folder in originals + caches:
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "a.jpg").touch()
    for mark in ("immich/thumbs/.immich", "immich/library/.immich", "tagged/CACHEDIR.TAG"):
        (tmp_path / mark).touch()
    found = scan_folders([str(tmp_path)]).files
    assert set(found) == {str(tmp_path / each / "a.jpg") for each in originals}
    assert len(scan_folders([str(tmp_path / "Old.photoslibrary")]).files) == 1


def test_previews_that_were_indexed_leave_unless_they_were_named(empty, few, monkeypatch):
    from cbir_index.media import find

    for name in ("a.lrdata", "b.lrdata"):
        (few / name).mkdir()
        QUERY.save(few / name / "preview.jpg")
    with monkeypatch.context() as patch:
        patch.setattr(find, "is_clutter", lambda folder: False)
        empty.index(few, few / "b.lrdata")
    assert empty.index(few).removed == 1 and "b.lrdata/preview.jpg" in held(empty, few)


@pytest.fixture
def ignoring_case(monkeypatch, tmp_path):
    """Makes every spelling of a path under `tmp_path` lead to the file, as APFS and exFAT do."""
    listdir = os.listdir

    def stored(path):
        if not str(path).startswith(f"{tmp_path}/") or not os.path.isdir(tmp_path):
            return path
        found = str(tmp_path)
        for name in os.path.relpath(path, tmp_path).split("/"):
            try:
                name = {each.lower(): each for each in listdir(found)}.get(name.lower(), name)
            except OSError:
                return path
            found = f"{found}/{name}"
        return found

    for name in ("stat", "lstat", "listdir"):
        call = getattr(os, name)
        monkeypatch.setattr(os, name, lambda path, call=call, **more: call(stored(path), **more))


@pytest.mark.parametrize("renamed", ["few/city", "few"])
@pytest.mark.parametrize("named", [[], ["few"]])
def test_a_rename_in_letter_case_is_a_move(empty, few, tmp_path, request, renamed, named):
    empty.index(few)
    folder = tmp_path / renamed
    folder.rename(tmp_path / "between").rename(folder.with_name(folder.name.upper()))
    request.getfixturevalue("ignoring_case")
    report = empty.index([tmp_path / each for each in named])
    assert (report.moved, report.added, empty.info().images) == (4 if "/" in renamed else 8, 0, 8)
    assert len(empty.info().folders) == 1 and not empty.index().changed


def test_plain_deletions_and_moves_are_not_an_absent_drive(empty, few):
    empty.index(few)
    for path in list((few / "city").iterdir()):
        path.rename(few / path.name)
    for path in sorted((few / "beach").iterdir())[1:]:
        path.unlink()
    report = empty.index()
    assert (report.moved, report.removed, report.notices) == (4, 3, [])


def test_an_emptied_folder_takes_new_images_after_remove(empty, few):
    empty.index(few, few / "city")
    for path in list((few / "city").iterdir()):
        path.unlink()
    assert empty.index().notices and empty.remove(few / "city") == 4
    QUERY.save(few / "city/new.jpg")
    assert empty.index().added == 1


@not_on_windows("paths so long")
def test_a_deleted_image_1100_folders_deep(empty, few):
    deep = f"{few}{'/d' * 1100}"
    subprocess.run(["mkdir", "-p", deep], check=True)
    try:
        QUERY.save(f"{deep}/a.jpg")
        assert empty.index(few).added == 9
        os.remove(f"{deep}/a.jpg")
        assert empty.index(few).removed == 1
    finally:
        subprocess.run(["rm", "-r", few / "d"], check=True)  # `shutil.rmtree` would recurse.


def test_the_calls_to_a_slow_drive_overlap_and_find_the_same(library):
    for number in range(40):
        (folder := library / "beach" / str(number)).mkdir()
        (folder / "a.jpg").touch()
        (folder / "a.xmp").touch()
        (folder / "notes.txt").touch()
    waiting, together = set(), []

    def wait():
        waiting.add(thread := threading.get_ident())
        time.sleep(0.02)
        together.append(len(waiting))
        waiting.remove(thread)

    quick = scan_folders([str(library)])
    with slow_drive(library, wait):
        assert scan_folders([str(library)]) == quick
    assert (len(quick.files), len(quick.sidecars), quick.others) == (100, 40, {".txt": 40})
    assert sum(count > 1 for count in together) > len(together) / 2


@pytest.mark.parametrize("copied", ["", "city"])
def test_a_copied_folder_is_named_in_a_command(cbir, empty, library, tmp_path, monkeypatch, copied):
    library = library.rename(tmp_path / "it's old")
    empty.index(library)
    new = shutil.copytree(library / copied, tmp_path / "new")
    next(new.rglob("city-1.jpg")).unlink()
    [notice] = empty.index(new).notices
    line = notice.split("`")[1]
    assert line == shell_line("cbir", "remove", str(library / copied), "-c", empty.path)
    monkeypatch.delenv("CBIR_COLLECTION")
    assert cbir("remove", library / copied, "-c", empty.path).status == 0
    assert empty.info().images == 59


def test_other_duplicates_get_no_such_notice(indexed, library, tmp_path):
    (best := library / "best").mkdir()
    for path in list(library.glob("*/*-[12].jpg")):
        shutil.copy(path, best)
    assert indexed.index().notices == []
    shutil.copytree(library / "city", tmp_path / "inner").rename(library / "city/inner")
    assert indexed.index().notices == []
    shutil.copytree(library / "beach", tmp_path / "desktop")
    library.rename(tmp_path / "unplugged")
    assert not any("twice" in each for each in indexed.index(tmp_path / "desktop").notices)
