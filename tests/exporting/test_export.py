"""`export`, and the names and sidecars that it gives."""

import errno
import os
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cbir_index.errors import StorageError, UsageError
from cbir_index.exporting.keywords import with_keywords
from cbir_index.exporting.names import Names
from cbir_index.media.metadata import read_metadata
from cbir_index.media.sidecars import Sidecars
from cbir_index.media.tags.xmp import xmp_tags
from tools.samples.drawing import draw
from tools.samples.media import exif_block, write_dng, write_video, xmp_packet


def contents(folder):
    files = (each for each in folder.rglob("*") if each.is_file())
    return {each.relative_to(folder).as_posix(): each.read_bytes() for each in files}


@pytest.fixture
def photos(empty, tmp_path):
    """Three shots of one name, in the album Book: a RAW pair, a Live Photo and a Takeout file."""
    photos, size = tmp_path / "photos", (96, 64)
    for name in "abc":
        (photos / name).mkdir(parents=True)
    draw("city", 1, size).save(photos / "a/IMG_1.jpg")
    write_dng(photos / "a/IMG_1.dng", draw("city", 1, size))
    (photos / "a/IMG_1.xmp").write_bytes(xmp_packet('xmp:Rating="4"', keywords=["Rome"]))
    draw("beach", 1, size).save(photos / "b/img_1.JPG", xmp=xmp_packet(keywords=["Sea"]))
    write_video(photos / "b/img_1.mov", [draw("beach", 1, size)] * 3)
    draw("forest", 1, size).save(photos / "c/IMG_1(1).jpg")
    (photos / "c/IMG_1.jpg(1).json").write_text('{"description": "Pines", "geoData": {}}')
    empty.index(photos)
    empty.album_add("Book", *(photos / x for x in ("a/IMG_1.jpg", "b/img_1.JPG", "c")))
    return photos


EXPORTED = {
    "IMG_1.jpg": "a/IMG_1.jpg",
    "IMG_1.xmp": "a/IMG_1.xmp",
    "IMG_1.dng": "a/IMG_1.dng",
    "img_1 (2).JPG": "b/img_1.JPG",
    "img_1 (2).mov": "b/img_1.mov",
    "IMG_1(1).jpg": "c/IMG_1(1).jpg",
    "IMG_1(1).jpg.json": "c/IMG_1.jpg(1).json",
}


def test_shots_leave_whole_under_distinct_names_and_only_once(photos, tmp_path, cbir):
    book, before = tmp_path / "book", contents(photos)
    rows = cbir("export", book, "--album", "book", "--format", "json").json
    assert contents(book) == {name: before[source] for name, source in EXPORTED.items()}
    assert sorted(row["kind"][0] for row in rows) == [*"ccoooss"]
    assert (book / "IMG_1.dng").stat().st_mtime_ns == (photos / "a/IMG_1.dng").stat().st_mtime_ns
    assert read_metadata(book / "IMG_1(1).jpg").caption == "Pines"
    again = cbir("export", book, "--album", "Book", "--format", "json").json
    assert [row["status"] for row in again] == ["present"] * 7
    assert (contents(book).keys(), contents(photos)) == (EXPORTED.keys(), before)


def test_what_is_in_the_folder_stays_and_gets_no_new_partner(empty, photos, tmp_path):
    (book := tmp_path / "book").mkdir()
    mine = {"img_1.XMP": b"mine", "IMG_1 (2).jpg": b"mine too"}
    for name, data in mine.items():
        (book / name).write_bytes(data)
    empty.export(book, album="Book")
    assert contents(book).items() >= mine.items()
    assert {"IMG_1 (3).dng", "IMG_1 (3).xmp", "img_1 (4).mov"} <= contents(book).keys()
    (book / "IMG_1 (3).xmp").write_bytes(b"edited")
    [kept] = [x for x in empty.export(book, album="Book") if x.status != "present"]
    assert (kept.status, Path(kept.to).read_bytes()) == ("kept", b"edited")
    for wrong in (photos / "a", Path(empty.path, "book")):
        with pytest.raises(UsageError):
            empty.export(wrong, album="Book")


@pytest.mark.parametrize("finished", range(7))
def test_it_resumes_after_any_file(empty, photos, tmp_path, monkeypatch, finished):
    book, copy, calls = tmp_path / "book", shutil.copyfileobj, iter(range(99))

    def until_full(source, target):
        if next(calls) == finished:
            target.write(source.read(20))
            raise OSError(errno.ENOSPC, "No space left on device")
        copy(source, target)

    monkeypatch.setattr(shutil, "copyfileobj", until_full)
    with pytest.raises(StorageError, match="export again"):
        empty.export(book, album="Book")
    assert len(contents(book)) == finished
    (book / f".cbir-export-{'0' * 16}").write_bytes(b"what a kill leaves")
    assert [x.status for x in empty.export(book, album="Book")].count("present") == finished
    assert contents(book) == {name: (photos / x).read_bytes() for name, x in EXPORTED.items()}


def test_it_says_what_was_missing(empty, photos, tmp_path, cbir):
    cbir("search", "--album", "Book")
    shutil.rmtree(photos / "c")
    empty.index()
    (photos / "b/img_1.JPG").unlink()
    outcome = cbir("export", tmp_path / "book", "--album", "Book")
    assert outcome.status == 0
    assert [x.split(": ")[:2] for x in outcome.err.splitlines()] == [
        ["missing", str(photos / each)] for each in ("c/IMG_1(1).jpg", "b/img_1.JPG")
    ]
    assert cbir("export", tmp_path / "hits", "--search", "last").err.count("missing:") == 2
    assert contents(tmp_path / "hits") == contents(tmp_path / "book") != {}


def test_a_video_that_only_shares_the_name_stays(empty, tmp_path):
    (photos := tmp_path / "photos").mkdir()
    taken = exif_block(photo={36867: "2021:06:05 12:00:00"})
    draw("city", 1, (96, 64)).save(photos / "1.jpg", exif=taken)
    write_video(photos / "1.mp4", [draw("beach", 1, (96, 64))] * 10, rate=1)
    empty.index(photos)
    empty.album_add("Book", photos / "1.jpg")
    empty.export(tmp_path / "book", album="Book")
    assert os.listdir(tmp_path / "book") == ["1.jpg"]


@pytest.mark.parametrize("link", [False, True])
def test_albums_become_keywords_of_the_copies_only(empty, photos, tmp_path, link):
    if link and os.name == "nt":
        pytest.skip("this system has no symbolic links for every user")
    book, before = tmp_path / "book", contents(photos)
    empty.album_add("R&D <été>", photos / "a/IMG_1.dng")
    empty.export(book, album="Book", link=link)
    assert [(book / name).is_symlink() for name in EXPORTED] == [link] * 7
    assert not empty.export(book, album="Book", link=link, xmp=True).notices
    for name in ("IMG_1.jpg", "IMG_1.dng"):
        said = read_metadata(book / name)
        assert (said.keywords, said.rating) == (("Rome", "Book", "R&D <été>"), 4)
    assert read_metadata(book / "img_1 (2).JPG").keywords == ("Sea", "Book")
    assert {x.status for x in empty.export(book, album="Book", link=link, xmp=True)} == {"present"}
    assert contents(photos) == before


def test_a_damaged_sidecar_is_copied_as_it_is(empty, photos, tmp_path):
    (photos / "a/IMG_1.xmp").write_bytes(b"<x:xmpmeta")
    [notice] = empty.export(tmp_path / "book", album="Book", xmp=True).notices
    assert "no keywords" in notice
    assert (tmp_path / "book/IMG_1.xmp").read_bytes() == b"<x:xmpmeta"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_sidecar_keeps_all_that_it_says(encoding):
    lists = '<l:hierarchicalSubject xmlns:l="http://ns.adobe.com/lightroom/1.0/"><rdf:Bag>'
    lists += "<rdf:li>Italy|Rome</rdf:li></rdf:Bag></l:hierarchicalSubject>"
    old = xmp_packet('xmp:Label="a&#xA;b"', keywords=["Rome"], caption="é &amp; ü", body=lists)
    new = with_keywords(old.decode().encode(encoding), ["Rome", "Book"])
    assert xmp_tags(new).keywords[:2] == ("Rome", "Book")
    before, after = (
        [(each.tag, each.attrib, each.text) for each in ElementTree.fromstring(text).iter()]
        for text in (old, new)
    )
    assert [each[2] for each in after if each not in before] == ["Book", "Book"]
    assert all(each in after for each in before)


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["a", "A", "a (2)", "é", "e\u0301", "a.jpg"]),
            st.sampled_from([[".jpg"], [".JPG"], [".png"], [".jpg", ".xmp"], [".png", ".png.xmp"]]),
        )
    )
)
def test_no_name_repeats_and_no_picture_gains_a_sidecar(shots):
    names, given = Names(), []
    for stem, endings in shots:
        stem = names.take(stem, lambda stem: [stem + each for each in endings])  # noqa: B023
        given.append([stem + each for each in endings])
    every = [name for each in given for name in each]
    assert len({name.lower().replace("e\u0301", "é") for name in every}) == len(every)
    for picture, *sidecars in given:
        assert Sidecars(every).of(picture) == sidecars
