"""Video, RAW and metadata, from the folder to the hits."""

import errno
import os
import shutil
import sys
from datetime import datetime

import pytest

from cbir_index.advice import install_line
from cbir_index.ingest import describing
from cbir_index.media import decoders, source
from cbir_index.media.decoders import registry
from cbir_index.reports import PassedOver
from tools.samples.drawing import draw
from tools.samples.media import exif_block, saved, write_dng, write_video, xmp_packet

SCENES = [draw(name, 20, (240, 160)) for name in ("forest", "sunset", "flowers")]


def names(result):
    return [os.path.basename(hit.path) for hit in result.hits]


def film(path, scenes=SCENES):
    write_video(path, [scene for scene in scenes for _ in range(15)], preset="ultrafast")


def test_a_still_finds_its_video_once_and_at_its_time(empty, few):
    film(few / "trip.mp4")
    assert empty.index(few).added == empty.info().images == 9
    (few / "trip.mp4").rename(few / "city/moved.mp4")
    assert empty.index(few).moved == 1
    for method in ("classic", "paper"):
        for number, scene in enumerate(SCENES):
            first, *rest = empty.search(saved(scene, quality=70), method=method).hits
            assert (first.path, first.at // 3) == (str(few / "city/moved.mp4"), number)
            assert all(hit.at is None for hit in rest)
    assert empty.sql("select name, duration from images where duration is not null") == [
        {"name": "moved.mp4", "duration": 9}
    ]


def test_the_files_of_one_shot_are_one_hit(empty, few):
    for stem, scene in zip("ab", SCENES, strict=False):
        scene.save(few / f"{stem}.JPG")
    write_dng(few / "a.dng", SCENES[0], preview=SCENES[0])
    film(few / "b.MOV", SCENES[1:2])
    write_dng(few / "alone.dng", SCENES[2], preview=SCENES[2])
    assert empty.index(few).added == 13
    for scene, name in zip(SCENES, ["a.JPG", "b.JPG", "alone.dng"], strict=True):
        found = names(empty.search(scene, 11))
        assert found[0] == name and len(set(found) - {"a.dng", "b.MOV"}) == 11
    assert len(empty.search(SCENES[0], 2).hits) == 2
    assert set(names(empty.search(SCENES[0], 2, companions=True))) == {"a.JPG", "a.dng"}
    assert "a.dng" not in names(empty.search(few / "a.JPG"))
    assert set(names(empty.search(where="name like '%.dng'"))) == {"a.dng", "alone.dng"}


def test_sidecars_are_followed_without_decoding(empty, few, monkeypatch):
    exif = exif_block({}, {36867: "2021:06:05 12:00:00"}, {1: "N", 2: (48,), 3: "W", 4: (2,)})
    SCENES[0].save(few / "a.jpg", exif=exif, xmp=xmp_packet('xmp:Rating="1"'))
    (sidecar := few / "a.xmp").write_bytes(xmp_packet('xmp:Rating="3"', keywords=["x", "y"]))
    empty.index(few)
    monkeypatch.delattr("cbir_index.images.decode.pictures_to_index")

    def stored():
        query = "select name, rating, keywords from images where rating > 0 order by name"
        return [tuple(row.values()) for row in empty.sql(query)]

    assert stored() == [("a.jpg", 3, ["x", "y"])] and not empty.index().changed
    assert names(empty.search(after="2021-06", before=2022, near=(48, -2))) == ["a.jpg"]
    before = sidecar.stat()
    sidecar.write_bytes(sidecar.read_bytes().replace(b'"3"', b'"5"'))
    os.utime(sidecar, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert empty.index().retagged == 1 and stored() == [("a.jpg", 5, ["x", "y"])]
    shutil.copy(few / "a.jpg", few / "copy.jpg")
    empty.index()
    assert [row[:2] for row in stored()] == [("a.jpg", 5), ("copy.jpg", 1)]
    sidecar.write_text("<broken")
    assert "a.xmp is damaged" in empty.index().notices[0]
    assert [row[1] for row in stored()] == [1, 1] and not empty.index().changed


def test_older_metadata_is_read_again_without_decoding(empty, few, monkeypatch):
    SCENES[0].save(few / "a.jpg", exif=exif_block({306: "2024:01:01 00:00:00", 272: "X100"}))
    film(few / "trip.mp4")
    with monkeypatch.context() as patch:
        from cbir_index.extractors.metadata import METADATA
        from cbir_index.media.metadata import Metadata

        patch.setitem(vars(METADATA), "version", 0)
        patch.setattr(
            "cbir_index.media.metadata.combine", lambda *_: Metadata(datetime(2024, 1, 1))
        )
        empty.index(few)
    monkeypatch.delattr("cbir_index.images.decode.pictures_to_index")
    report = empty.index()
    assert (report.retagged, report.unchanged, report.notices) == (10, 10, [])
    assert empty.sql("select max(camera) c, count(taken_at) n from images") == [
        {"c": "X100", "n": 0}
    ]
    assert empty.search(SCENES[2]).hits[0].at // 3 == 2


def test_what_lacks_the_extra_is_counted_and_later_read(cbir, few, monkeypatch):
    film(few / "a.mp4", SCENES[:1])
    write_dng(few / "b.dng", SCENES[1])
    for name in ("notes.txt", "more.TXT", "b.xmp", "empty.png"):
        (few / name).write_text("")
    with monkeypatch.context() as patch:
        for library, decoder in (("av", "video"), ("rawpy", "raw")):
            patch.setitem(sys.modules, library, None)
            patch.delitem(sys.modules, f"{decoders.__name__}.{decoder}", raising=False)
        lines = cbir("index", few).err.splitlines()
        assert "Passed over: 1 video, 1 camera RAW, 1 unreadable, 2 .txt." in lines
        assert f"{install_line('media')} would read video and camera RAW." in lines
        patch.delattr(describing, "open_bytes")
        counts = (report := cbir("index", "--format", "json").json)["passed_over"]
        assert [each["extra"] for each in report["skipped"]] == ["media", "media", None]
        assert PassedOver(**counts[0]) == PassedOver("video", 1, "media")
    assert cbir("index", "--format", "json").json["added"] == 2


def test_a_new_version_tries_skipped_files_again(empty, few, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(source, "MAX_FILE_BYTES", 10)
        assert len(empty.index(few).skipped) == 8
    assert empty.index().added == 0
    monkeypatch.setattr(registry, "_VERSION", -1)
    assert empty.index().added == 8


@pytest.mark.parametrize("failing_read", [1, 2, 3, 5])
def test_one_read_error_is_tried_again(empty, tmp_path, monkeypatch, failing_read):
    (path := tmp_path / "a.jpg").write_bytes(saved(SCENES[0]) + bytes(2_000_000))
    reads = iter(range(1, 10**6))

    class Flaky:
        def __init__(self, *arguments):
            self.file = open(*arguments)  # noqa: SIM115
            self.seek, self.tell = self.file.seek, self.file.tell

        def read(self, size):
            if next(reads) == failing_read:
                raise OSError(errno.EIO, "Input/output error")
            return self.file.read(size)

        def __enter__(self):
            return self

        def __exit__(self, *_):
            self.file.close()

    monkeypatch.setattr(source, "open", Flaky, raising=False)
    assert empty.index(path).skipped[0].reason == "input/output error"
    assert empty.index(path).added == 1
