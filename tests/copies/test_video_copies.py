"""Videos are grouped by their frames in order, and always kept."""

import av
import numpy as np
import pytest
from PIL import Image, ImageDraw

from cbir_index.copies.matching import video_alignment
from tools.samples.drawing import draw
from tools.samples.media import write_video

RATE = 12


def pan(scene, seconds=3, seed=1):
    picture, count = draw(scene, seed, (480, 320)), seconds * RATE
    corners = ((300 * n // count, 100 + round(60 * np.sin(n / 6))) for n in range(count))
    return [picture.crop((x, y, x + 160, y + 96)) for x, y in corners]


def walk(start, pace):
    """A figure that crosses a still scene."""
    frames = [draw("beach", 2, (160, 96))] * (5 * RATE)
    frames = [frame.copy() for frame in frames]
    for number, frame in enumerate(frames):
        x = start + pace * number
        ImageDraw.Draw(frame).rectangle((x, 50, x + 10, 75), "black")
    return frames


@pytest.fixture(scope="module")
def film():
    return pan("city") + pan("flowers") + pan("forest")


@pytest.fixture
def shoot(shelf):
    shelf.folder.mkdir()
    return lambda name, frames, **options: write_video(
        shelf.folder / name, frames, **{"rate": RATE, **options}
    )


def names(shelf):
    return [[shelf.name(path) for path in group.paths] for group in shelf.groups()]


def test_conversions_of_a_video_join_it_and_are_kept(shelf, shoot, film):
    shoot("film.mov", film, g=RATE, crf=18, tags={"creation_time": "2020-05-01T10:00:00Z"})
    shoot("coarse.avi", film, codec="mpeg4", qmin=8)
    shoot("larger.mp4", [frame.resize((240, 144)) for frame in film])
    shoot("smaller.mp4", [frame.resize((96, 58)) for frame in film[::2]], rate=RATE // 2)
    shoot("start.mp4", film[:50])
    shoot("end.ts", film[43:])
    with (
        av.open(shelf.folder / "film.mov") as old,
        av.open(shelf.folder / "remuxed.mkv", "w") as new,
    ):
        track = new.add_stream_from_template(old.streams.video[0])
        for packet in filter(lambda each: each.size, old.demux()):
            packet.stream = track
            new.mux(packet)
    (group,) = shelf.groups()
    assert (shelf.name(group.paths[0]), len(group.paths), group.freeable_bytes) == (
        "film.mov",
        7,
        0,
    )
    assert {(x.best, x.relation, x.reason) for x in group.files[1:]} == {
        (True, "edited copy", "a video is always kept")
    }
    assert shelf.collection.trash_spares() == []


def test_a_shared_start_a_shared_scene_or_another_order_is_no_copy(shelf, shoot, film):
    black, title = Image.new("RGB", (160, 96)), draw("sunset", 1, (160, 96))
    for seed, scene in enumerate(("city", "forest"), start=5):
        shoot(f"black {scene}.mp4", [black] * 6 * RATE + pan(scene, 1, seed))
        shoot(f"title {scene}.mp4", [title] * 6 * RATE + pan(scene, 1, seed + 2))
        shoot(f"only black {seed}.mp4", [black] * seed * RATE)
    shoot("film.mp4", film)
    shoot("backwards.mp4", film[::-1])
    shoot("reordered.mp4", film[3 * RATE :] + film[: 3 * RATE])
    shoot("to the right.mp4", walk(10, 2))
    shoot("to the left.mp4", walk(140, -1))
    assert names(shelf) == []
    assert len(shelf.collection.sql("from copy_verdicts")) >= 5  # They did look alike.
    shoot("later.mp4", walk(10, 2)[17:], crf=32)
    assert names(shelf) == [["to the right.mp4", "later.mp4"]]


def test_a_rerun_decodes_no_video_and_a_dismissal_holds(shelf, shoot, film, monkeypatch):
    shoot("film.mp4", film)
    shoot("part.mp4", film[20:80])
    assert names(shelf) == [["film.mp4", "part.mp4"]]
    monkeypatch.delattr(video_alignment, "open_media")
    assert names(shelf) == [["film.mp4", "part.mp4"]]
    shelf.collection.dismiss(shelf.folder / "film.mp4", shelf.folder / "part.mp4")
    assert names(shelf) == []
