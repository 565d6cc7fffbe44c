"""Albums, originals, ZIPs and converted video over HTTP."""

import io
import os
import shutil
import zipfile
from fractions import Fraction

import av
import numpy as np
import pytest
from fastapi.testclient import TestClient
from PIL import Image

from cbir_index.exporting import originals
from cbir_index.web.app import create_app
from tools.samples.drawing import draw
from tools.samples.media import write_video

TOKEN = "a-token-of-sixteen"
GREYS = [37 * step % 240 for step in range(80)]


@pytest.fixture
def served(empty, tmp_path):
    """Indexes the folder `photos`, and gives a client and the ids by path."""

    def client():
        empty.index(photos := tmp_path / "photos")
        api = TestClient(create_app(empty.path, token=TOKEN), "http://localhost")
        api.headers["authorization"] = f"Bearer {TOKEN}"
        images = empty.browse().images
        return api, {
            os.path.relpath(x.path, photos).replace(os.sep, "/"): x.image_id for x in images
        }

    return client


@pytest.fixture
def photos(tmp_path):
    for number, name in enumerate(["a/1.jpg", "b/1.JPG", "b/é 2.tif"]):
        (path := tmp_path / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        draw("city", number, (96, 64)).save(path)
    return tmp_path / "photos"


def test_albums(served, photos):
    (api, ids), name = served(), "a/b?&<i>"

    def post(verb, **body):
        return api.post(f"/api/albums/{verb}", json={"album": name} | body)

    assert post("add", images=[ids["b/1.JPG"]]).json()["changed"] == [ids["b/1.JPG"]]
    assert post("add", images=[str(photos / "a/1.jpg")]).status_code == 400
    search = api.post("/api/search", params={"image": ids["b/1.JPG"]}).json()
    assert post("add", search=search["search_id"], ranks=[2]).json()["images"] == 2
    page = api.get("/api/albums/images", params={"album": name, "offset": 1}).json()
    assert (page["total"], [x["path"] for x in page["images"]]) == (2, [search["hits"][1]["path"]])
    assert len(api.post("/api/search", params={"album": name}).json()["hits"]) == 2
    assert post("remove", images=[ids["b/1.JPG"]]).json()["images"] == 1
    assert post("empty").json()["images"] == 0
    assert [post("rename", name="New").status_code, post("delete").status_code] == [204, 404]
    assert api.get("/api/albums").json() == [
        {"name": "New", "images": 0, "absent": 0, "cover": None}
    ]


def test_an_original_comes_whole_or_in_ranges_and_only_with_the_token(served, photos):
    api, ids = served()
    url, data = f"/api/images/{ids['a/1.jpg']}/original", (photos / "a/1.jpg").read_bytes()
    reply = api.get(url)
    assert (reply.content, reply.headers["content-type"]) == (data, "image/jpeg")
    assert "sandbox" in reply.headers["content-security-policy"]
    assert api.get(url, params={"save": True}).headers["content-disposition"].startswith("attach")
    for wanted, part in {
        "5-9": data[5:10],
        "5-": data[5:],
        "-7": data[-7:],
        "0-9999999": data,
    }.items():
        reply = api.get(url, headers={"range": f"bytes={wanted}"})
        assert (reply.status_code, reply.content) == (206, part)
    assert api.get(url, headers={"range": f"bytes={len(data)}-"}).status_code == 416
    assert api.get(url, headers={"range": "bytes=5-9", "if-range": '"other"'}).content == data
    tiff = api.get(f"/api/images/{ids['b/é 2.tif']}/original").headers
    assert tiff["content-disposition"] == "attachment; filename*=UTF-8''%C3%A9%202.tif"
    assert api.get("/api/images/99/original").status_code == 404
    assert api.get(url.replace("original", "video")).status_code == 400
    assert api.get(url, headers={"authorization": ""}).status_code == 401


@pytest.mark.parametrize("how", ["page", "link", "link to a large file"])
def test_a_replaced_file_is_not_sent(served, photos, tmp_path, monkeypatch, how):
    if how != "page" and os.name == "nt":
        pytest.skip("this system has no symbolic links for every user")
    if "large" in how:
        monkeypatch.setattr(originals, "_ALWAYS_HASHED_BYTES", 0)
    (api, ids), path, other = served(), photos / "a/1.jpg", tmp_path / "other"
    url = f"/api/images/{ids['a/1.jpg']}/original"
    assert api.get(url).status_code == 200
    other.write_bytes(b"<html>private".ljust(path.stat().st_size))
    shutil.copystat(path, other)
    path.unlink()
    other.rename(path) if how == "page" else path.symlink_to(other)
    assert api.get(url).status_code == 409
    assert b"private" not in zipped(api, images=[ids["a/1.jpg"]])


def zipped(api, **contents):
    archive = api.post("/api/archives", json=contents).json()
    return api.get(f"/api/archives/{archive['archive_id']}").content


@pytest.mark.parametrize("zip64_from", [zipfile.ZIP64_LIMIT, 100])
def test_a_zip_has_distinct_names_and_lists_the_missing(served, photos, monkeypatch, zip64_from):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", zip64_from)
    os.utime(photos / "a/1.jpg", (0, 0))  # before any time that a ZIP can hold
    api, ids = served()
    api.post("/api/albums/add", json={"album": "Book", "images": [*ids.values()]})
    (photos / "b/é 2.tif").unlink()
    assert api.post("/api/archives", json={"album": "Book"}).json()["missing"] == 1
    archive = zipfile.ZipFile(io.BytesIO(zipped(api, album="Book")))
    assert archive.namelist() == ["1.jpg", "1 (2).JPG", "missing.txt"]
    assert archive.read("1 (2).JPG") == (photos / "b/1.JPG").read_bytes()
    assert "é 2.tif" in archive.read("missing.txt").decode()


def decoded(webm, kind):
    with av.open(io.BytesIO(webm)) as file:
        return [*file.decode(**{kind: 0})]


def write_clip(path, codec, sound):
    """Eight seconds in which each frame has a grey of its own, with a tone during the fifth."""
    with av.open(str(path), "w") as file:
        video, audio = file.add_stream(codec, rate=10), file.add_stream(sound, 44100, layout="mono")
        video.cctx.width, video.cctx.height, video.cctx.gop_size = 64, 48, 25
        for step in range(80):
            frame = av.VideoFrame.from_ndarray(np.full((48, 64, 3), GREYS[step], np.uint8), "rgb24")
            frame.pts, frame.time_base = step, Fraction(1, 10)
            tone = 9000 * np.sin(np.arange(4410) * 2 * np.pi / 105) * (step // 10 == 4)
            block = av.AudioFrame.from_ndarray(tone.astype(np.int16)[None], "s16", "mono")
            block.sample_rate, block.pts = 44100, 4410 * step
            file.mux(video.encode(frame) + audio.encode(block))
        file.mux(video.encode() + audio.encode())


@pytest.mark.parametrize(
    ("name", "codec", "sound"),
    [("a.mp4", "libx264", "aac"), ("a.avi", "mpeg4", "pcm_s16le"), ("a.mts", "libx264", "ac3")],
)
def test_each_part_of_a_video_has_the_pictures_and_sound_of_its_time(
    served, tmp_path, name, codec, sound
):
    (tmp_path / "photos").mkdir()
    write_clip(tmp_path / "photos" / name, codec, sound)
    api, ids = served()
    replies = [api.get(f"/api/images/{ids[name]}/video?part={part}") for part in range(4)]
    assert [each.status_code for each in replies] == [200, 200, 200, 404]
    frames = [frame for each in replies[:3] for frame in decoded(each.content, "video")]
    greys = [frame.to_ndarray(format="rgb24").mean() for frame in frames]
    assert greys == pytest.approx(GREYS, abs=8)
    heard = np.hstack([x.to_ndarray()[0] for x in decoded(replies[1].content, "audio")])
    assert np.flatnonzero(abs(heard) > 0.1)[[0, -1]] / 48000 == pytest.approx([1, 2], abs=0.05)


def test_a_converted_video_is_upright_and_has_silence_for_sound(served, tmp_path):
    (tmp_path / "photos").mkdir()
    upright = draw("city", 1, (64, 96))
    write_video(tmp_path / "photos/a.mov", [upright.transpose(Image.ROTATE_270)] * 5, rotation=90)
    api, ids = served()
    webm = api.get(f"/api/images/{ids['a.mov']}/video").content
    shown = decoded(webm, "video")[-1].to_ndarray(format="rgb24").astype(int)
    assert abs(shown - np.asarray(upright)).mean() < 12
    assert sum(each.samples for each in decoded(webm, "audio")) == pytest.approx(48000, abs=1000)
