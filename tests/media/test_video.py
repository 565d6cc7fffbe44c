import av
import numpy as np
import pytest
from frame_counts import count_frames
from PIL import Image, ImageOps

from cbir_index.errors import ImageError
from cbir_index.images.decode import load_picture, pictures_to_index
from cbir_index.media.decoders.registry import open_media
from cbir_index.media.decoders.video_selection import MOST_FRAMES
from cbir_index.media.metadata import read_metadata
from cbir_index.media.source import open_bytes
from tools.samples.drawing import draw
from tools.samples.media import write_video

SCENES = [draw(name, 1, (160, 96)) for name in ("beach", "city", "forest", "sunset")]


def indexed_frames(path):
    with open_bytes(path) as stream, open_media(stream, str(path)) as media:
        return pictures_to_index(media)


def error_of(picture, image):
    return np.abs(picture.pixels.astype(int) - np.asarray(image)).mean()


def slides(scenes=SCENES, frames=15):
    return [scene for scene in scenes for _ in range(frames)]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("every-second.mp4", {"g": 5}),
        ("one-key-frame.mp4", {"g": 999, "sc_threshold": 0}),
        ("all-key-frames.mov", {"g": 1}),
        ("a.mkv", {}),
        ("a.webm", {"codec": "libvpx", "crf": 4, "b": 10**6}),
        ("a.avi", {"codec": "mpeg4", "qmax": 3}),
        ("a.mts", {"g": 10}),
        ("a.mpg", {"codec": "mpeg2video", "rate": 25, "qmax": 3}),
        ("a.ts", {}),
        ("a.mxf", {"codec": "mpeg2video", "rate": 25, "qmax": 3}),
        ("a.ogv", {"codec": "libvpx", "crf": 4, "b": 10**6}),
    ],
)
def test_each_scene_is_indexed_once_and_can_be_shown(tmp_path, name, options):
    write_video(path := tmp_path / name, slides(frames=3 * options.get("rate", 5)), **options)
    frames = indexed_frames(path)
    assert [int(frame.at // 3) for frame in frames] == [0, 1, 2, 3]
    for frame, scene in zip(frames, SCENES, strict=True):
        assert error_of(frame, scene) < 5
        shown = load_picture(path, at=frame.at)
        assert shown.at == frame.at and error_of(shown, scene) < 5
    assert error_of(load_picture(path, at=999), SCENES[-1]) < 5
    assert read_metadata(path).duration == pytest.approx(12, abs=0.5)


@pytest.mark.parametrize("name", ["a.mts", "a.mpg"])
def test_a_stream_without_an_index_shows_its_first_frame(tmp_path, name):
    write_video(path := tmp_path / name, slides(frames=12), codec="mpeg2video", rate=25, g=12)
    assert load_picture(path, at=0).at == 0


def test_a_tape(tmp_path):
    scenes = [scene.resize((720, 576)) for scene in SCENES[:2]]
    write_video(path := tmp_path / "a.dv", slides(scenes, 25), codec="dvvideo", rate=25)
    frames = indexed_frames(path)
    assert [int(frame.at) for frame in frames] == [0, 1]
    for frame, scene in zip(frames, scenes, strict=True):
        shown = load_picture(path, at=frame.at)
        assert shown.at == frame.at and error_of(shown, scene.resize(shown.pixels.shape[1::-1])) < 5


@pytest.mark.parametrize("seconds", [(3, 3, 3, 3), (2, 30), (30, 2)])
@pytest.mark.parametrize(
    ("suffix", "options"),
    [(".mts", {"g": 10}), (".mpg", {"codec": "mpeg2video", "rate": 25, "qmax": 3, "bf": 2})],
)
def test_all_of_joined_clips_is_indexed_and_can_be_shown(tmp_path, suffix, options, seconds):
    clip, path, scenes = tmp_path / f"clip{suffix}", tmp_path / f"a{suffix}", SCENES[: len(seconds)]
    with path.open("wb") as joined:
        for scene, length in zip(scenes, seconds, strict=True):
            write_video(clip, [scene] * length * options.get("rate", 5), **options)
            joined.write(clip.read_bytes())
    frames, ends = indexed_frames(path), np.cumsum(seconds)
    assert [np.searchsorted(ends, x.at, "right") for x in frames] == list(range(len(scenes)))
    for frame, scene in zip(frames, scenes, strict=True):
        shown = load_picture(path, at=frame.at)
        assert shown.at == frame.at and max(error_of(x, scene) for x in (frame, shown)) < 5
    assert error_of(load_picture(path, at=999), scenes[-1]) < 5
    assert read_metadata(path).duration == pytest.approx(ends[-1], abs=0.1)


def test_a_transport_stream_is_indexed_and_typescript_is_passed_over(tmp_path, empty):
    (folder := tmp_path / "mixed").mkdir()
    write_video(folder / "recording.ts", slides())
    (folder / "app.ts").write_text("export const answer: number = 42;\n")
    (folder / "bases.ts").write_text("G" * 999)
    (folder / "song.ogg").write_bytes(b"OggS" + bytes(999))
    report = empty.index(folder)
    assert (report.added, report.skipped) == (1, [])


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_rotation(tmp_path, rotation, mirrored):
    stored = (ImageOps.mirror(SCENES[0]) if mirrored else SCENES[0]).rotate(-rotation, expand=True)
    write_video(path := tmp_path / "a.mp4", [stored] * 3, rotation=rotation, mirrored=mirrored)
    for picture in (*indexed_frames(path), load_picture(path)):
        assert (picture.width, picture.height) == (160, 96) and error_of(picture, SCENES[0]) < 5


def test_tags_in_an_old_code_page(tmp_path):
    write_video(path := tmp_path / "a.mov", slides(), tags={"description": "caf? au lait"})
    path.write_bytes(path.read_bytes().replace(b"caf?", "café".encode("cp1252")))
    assert read_metadata(str(path), ()).caption == "café au lait"


def test_a_still_scene_is_dated_by_its_middle(tmp_path):
    write_video(path := tmp_path / "a.mp4", slides(frames=20), g=20, sc_threshold=0)
    assert [frame.at for frame in indexed_frames(path)] == pytest.approx([2, 6, 10, 14], abs=0.5)


def test_black_frames_and_repeats_are_left_out(tmp_path):
    black = Image.new("RGB", (160, 96))
    write_video(path := tmp_path / "a.mp4", slides([black, *SCENES[:2], SCENES[0]]))
    assert [int(frame.at // 3) for frame in indexed_frames(path)] == [1, 2]
    write_video(path, [black] * 20)
    assert len(indexed_frames(path)) == 1 and count_frames(path) == 20


def test_a_long_video_has_a_bounded_number_of_frames_from_all_of_it(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (900, 32, 32, 3), np.uint8)
    write_video(path := tmp_path / "a.mp4", noise, rate=1, codec="mpeg4", threads=1)
    times = [frame.at for frame in indexed_frames(path)]
    assert MOST_FRAMES // 2 <= len(times) <= MOST_FRAMES
    assert np.diff([0, *times, 900]).max() < 30


def test_what_cannot_be_played_is_refused_with_its_cause(tmp_path):
    write_video(path := tmp_path / "a.mp4", slides())
    with pytest.raises(ImageError, match="cut short"):
        load_picture(path.read_bytes()[:3000])
    with av.open(str(sound := tmp_path / "sound.mp4"), "w") as file:
        track = file.add_stream("aac", rate=8000)
        samples = av.AudioFrame.from_ndarray(np.zeros((1, 4096), "f4"), "fltp", "mono")
        samples.sample_rate = 8000
        file.mux([*track.encode(samples), *track.encode()])
    with pytest.raises(ImageError, match="sound only"):
        load_picture(sound)
    (playlist := tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile a.mp4\n")
    with pytest.raises(ImageError, match="not a video"):
        load_picture(playlist)
