"""The verdict on two images: what is a copy, and what only looks like one."""

import io
import itertools

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw, ImageFont, ImageOps

from cbir_index import Collection
from cbir_index.errors import ImageError
from tools.samples.copy_kinds import camera_tags, saved
from tools.samples.drawing import SCENES, draw
from tools.samples.edits import DEEP_CROP, EDITS, edited
from tools.samples.pages import page

compare = Collection.compare


def jpeg(image, quality=85, taken_at=None):
    buffer, exif = io.BytesIO(), Image.Exif()
    if taken_at:
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken_at
    image.convert("RGB").save(buffer, "JPEG", quality=quality, exif=exif)
    return buffer.getvalue()


def noisy(image, seed, sigma=2):
    noise = np.random.default_rng(seed).normal(0, sigma, (image.height, image.width, 1))
    return Image.fromarray((np.asarray(image.convert("RGB")) + noise).clip(0, 255).astype(np.uint8))


def halved(image):
    return jpeg(image.reduce(2), 70)


def icon(glyph, color, ground=(0, 0, 0, 0)):
    image = Image.new("RGBA", (512, 512), ground)
    pen = ImageDraw.Draw(image)
    pen.ellipse((40, 40, 472, 472), outline=color, width=30)
    pen.text((256, 256), glyph, color, ImageFont.load_default(300), anchor="mm")
    return image.reduce(2)


def haze(seed):
    """A picture with no edge at all."""
    field = np.random.default_rng(seed).uniform(70, 170, (3, 4, 3)).astype(np.uint8)
    return Image.fromarray(cv2.resize(field, (900, 600), interpolation=cv2.INTER_CUBIC))


def assert_all_differ(images):
    for (one, first), (other, second) in itertools.combinations(enumerate(images), 2):
        assert not compare(first, second).is_copy, (one, other)


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("scene", ["city", "beach"])
def test_an_edit_is_a_copy_either_way(drawn_library, scene, edit):
    original = drawn_library / scene / f"{scene}-1.jpg"
    copy = edited(original, edit, np.random.default_rng(1))
    forth, back = compare(original, copy), compare(copy, original)
    assert forth.verdict == back.verdict == ("crop" if "crop" in edit else "edited copy")
    if edit in (DEEP_CROP, "border", "caption", "grey"):
        assert (forth.original, back.original) == ("first", "second")


def test_a_crop_is_located_in_the_full_size_original():
    original = draw("flowers", 3, (720, 480)).resize((2880, 1920), Image.Resampling.BICUBIC)
    part = ImageOps.mirror(original.crop((900, 400, 2400, 1500))).reduce(3)
    result = compare(jpeg(part), jpeg(original))
    assert (result.verdict, result.original, result.mirrored) == ("crop", "second", True)
    assert result.box == pytest.approx((900, 400, 1500, 1100), abs=6)
    assert result.scale == pytest.approx(3, abs=0.02)


@pytest.mark.parametrize("degrees", [90, -90, 15, -40])
@pytest.mark.parametrize("mirrored", [False, True])
def test_the_turn_is_clockwise_and_after_the_mirror(degrees, mirrored):
    original = draw("city", 2)
    copy = ImageOps.mirror(original) if mirrored else original
    result = compare(original, copy.rotate(-degrees, Image.Resampling.BICUBIC, expand=True))
    assert result.is_copy
    assert (result.mirrored, result.turn) == (mirrored, pytest.approx(degrees, abs=0.5))


def test_the_same_bytes_have_no_distance():
    result = compare(*[jpeg(draw("beach", 1))] * 2)
    assert (result.verdict, result.color_distance, result.shape_agreement) == ("same file", 0, 1)


@pytest.mark.parametrize("scene", SCENES)
def test_look_alikes_differ(scene):
    assert_all_differ([draw(scene, seed) for seed in range(1, 6)])


def test_a_second_shot_from_a_shaky_hand_differs():
    scene = draw("flowers", 1, (720, 480))
    shots = [noisy(scene.crop((x, y, x + 660, y + 440)), x) for x, y in ((0, 0), (9, 4), (50, 30))]
    assert_all_differ(shots)


def test_a_second_shot_in_which_something_moved_differs():
    shots = [draw("beach", 1, (720, 480)) for _ in range(3)]
    for shot, x in zip(shots, (300, 330), strict=False):
        ImageDraw.Draw(shot).ellipse((x, 260, x + 24, 330), "navy")
    assert_all_differ(shots)


def test_the_clock_tells_tripod_shots_apart():
    first, second = (noisy(draw("forest", 1), seed) for seed in (1, 2))
    shot = jpeg(first, taken_at="2024:05:01 10:00:00")
    assert not compare(shot, jpeg(second, taken_at="2024:05:01 10:00:02")).is_copy
    assert compare(shot, jpeg(first, 50, taken_at="2024:05:01 10:00:00")).is_copy
    assert compare(shot, jpeg(first, taken_at="2024:05:01 12:00:00")).is_copy  # a corrected clock


def shot_at(seed, taken_at="2024:05:01 10:00:00", **tags):
    return saved(noisy(draw("forest", 1, (240, 160)), seed), exif=camera_tags(taken_at, **tags))


@pytest.mark.parametrize(
    ("first", "second", "is_copy"),
    [("10", "35", False), ("00", "350", False), ("350", "35", True), ("35", None, True)],
)
def test_fractions_of_a_second_tell_a_burst_apart(first, second, is_copy):
    tags = [{"SubsecTimeOriginal": each} if each else {} for each in (first, second)]
    assert compare(shot_at(1, **tags[0]), shot_at(2, **tags[1])).is_copy == is_copy


def test_a_date_of_change_or_another_time_zone_is_no_second_shot():
    shot = shot_at(1, OffsetTimeOriginal="+02:00")
    exif = Image.Exif()
    exif[ExifTags.Base.DateTime] = "2024:05:01 18:30:00"
    assert compare(shot, saved(Image.open(io.BytesIO(shot)), quality=60, exif=exif)).is_copy
    assert compare(shot, shot_at(2, "2024:05:01 08:00:00", OffsetTimeOriginal="+00:00")).is_copy
    assert compare(shot, shot_at(2, "2024:05:01 08:00:00")).is_copy
    assert not compare(shot, shot_at(2, "2024:05:01 08:00:00", OffsetTimeOriginal="+02:00")).is_copy


@pytest.mark.parametrize("box", [(10, 20, 140, 100), (60, 5, 145, 140), (0, 40, 100, 150)])
def test_a_crop_that_was_stretched_back_is_located(box):
    original = draw("city", 3).resize((150, 150))
    stretched = ImageOps.mirror(original.crop(box).resize(original.size))
    result = compare(jpeg(original), jpeg(stretched))
    assert (result.verdict, result.original, result.mirrored) == ("crop", "first", True)
    assert result.box == pytest.approx((*box[:2], box[2] - box[0], box[3] - box[1]), abs=2)


def test_flat_colors_and_blank_scans_differ():
    flats = [Image.new("RGB", (90, 60), x) for x in ("red", "white", "black", (254, 254, 254))]
    shading = np.linspace(225, 245, 400)[:, None] * np.ones(300)
    shading[:, :5] = 40  # the scanner's edge
    paper = Image.fromarray(shading.astype(np.uint8))
    assert_all_differ([*flats, *(jpeg(noisy(paper, seed)) for seed in range(3))])


@pytest.mark.parametrize("colors", [("white", "black"), ("#202428", "#d0d0d0"), ("wheat", "navy")])
def test_pages_differ_by_their_writing(colors):
    pages = [
        page(1, "1,250.00", *colors),
        page(2, "1,250.00", *colors),
        page(1, "1,260.00", *colors),
    ]
    assert_all_differ([*pages, page(1, "", *colors)])
    assert compare(pages[0], halved(pages[0])).is_copy
    assert compare(pages[0], pages[0].crop((50, 100, 700, 800))).verdict == "crop"


@pytest.mark.parametrize("ground", [(0, 0, 0, 0), "white", "black"])
def test_icons_differ_by_shape_direction_and_color(ground):
    designs = [("<", "red"), (">", "red"), ("<", "blue"), ("-", "red"), ("+", "red"), (" ", "red")]
    icons = [icon(*design, ground) for design in [*designs, ("+", "white"), ("-", "white")]]
    assert_all_differ(icons[:-1] if ground == "white" else icons)
    assert compare(icons[0], icons[0].reduce(2)).is_copy


def test_a_picture_without_texture_still_has_copies():
    assert_all_differ([haze(seed) for seed in range(4)])
    for seed in range(4):
        assert compare(jpeg(haze(seed)), halved(haze(seed))).verdict == "edited copy"


@pytest.mark.parametrize("size", [(1, 1), (2, 3), (900, 1), (1, 900), (4000, 9), (12, 12)])
def test_odd_sizes_get_a_verdict(size):
    first, second = (
        np.random.default_rng(seed).integers(0, 256, (*size, 3), np.uint8) for seed in (1, 2)
    )
    assert not compare(first, second).is_copy
    assert not compare(first, draw("city", 1)).is_copy
    assert compare(first, first).verdict == "same file"


def test_an_unreadable_image_is_an_error(tmp_path):
    with pytest.raises(ImageError, match=r"gone\.jpg"):
        compare(tmp_path / "gone.jpg", draw("city", 1))


def test_the_command_exits_like_cmp_and_needs_no_collection(cbir, library, tmp_path):
    first, second = library / "city/city-1.jpg", library / "city/city-2.jpg"
    copy = tmp_path / "copy.jpg"
    copy.write_bytes(halved(Image.open(first)))
    assert cbir("compare", first, copy, "--format", "json").json["verdict"] == "edited copy"
    different = cbir("compare", first, second)
    assert different.status == 1
    assert "different" in different.out and "color_distance" in different.out
    assert cbir("compare", first, tmp_path / "gone.jpg").status == 2
    assert not (tmp_path / "test.cbir").exists()


def test_camera_photos(real_data):
    first, second = sorted((real_data / "camera").iterdir())
    assert not compare(first, second).is_copy
    for path, edit in itertools.product((first, second), (DEEP_CROP, "caption", "brighter")):
        assert compare(path, edited(path, edit, np.random.default_rng(0))).is_copy
