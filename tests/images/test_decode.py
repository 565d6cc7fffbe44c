import io
import struct
import subprocess
import sys
import threading
import time
import zlib
from datetime import datetime

import cv2
import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms

from cbir_index.errors import ImageError, UsageError
from cbir_index.images.decode import load_picture
from cbir_index.media.budget import MemoryBudget
from tools.samples.drawing import draw

pillow_heif.register_heif_opener()
PLAIN = draw("beach", 3, (360, 240))
GREY = PLAIN.convert("L")
OTHER = draw("city", 1, (360, 240))
# How a picture is stored, for each EXIF orientation that makes it upright.
STORED = dict(enumerate([None, "FLIP_LEFT_RIGHT", "ROTATE_180", "FLIP_TOP_BOTTOM"], start=1))
STORED |= dict(enumerate(["TRANSPOSE", "ROTATE_90", "TRANSVERSE", "ROTATE_270"], start=5))
# The primaries of each space in XYZ under D50, red, green and blue in columns.
SRGB = [[0.4361, 0.3851, 0.1431], [0.2225, 0.7169, 0.0606], [0.0139, 0.0971, 0.7141]]
P3 = [[0.5151, 0.2920, 0.1571], [0.2412, 0.6922, 0.0666], [-0.0011, 0.0419, 0.7841]]
ADOBE = [[0.6097, 0.2053, 0.1492], [0.3111, 0.6257, 0.0632], [0.0195, 0.0609, 0.7446]]


def saved(image, kind, **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def error_of(data, plain=PLAIN, **options):
    ours, theirs = load_picture(data, **options).pixels, load_picture(plain, **options).pixels
    assert ours.shape == theirs.shape
    return np.abs(ours.astype(int) - theirs).mean()


def turned(orientation, kind, image=PLAIN):
    exif = Image.Exif()
    exif[0x0112] = orientation
    turn = STORED[orientation]
    stored = image.transpose(Image.Transpose[turn]) if turn else image
    return saved(stored, kind, exif=exif.tobytes(), **({} if kind == "TIFF" else {"quality": 90}))


def in_space(primaries):
    """The plain picture in another RGB space, with a profile that says so."""
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    for tag, column in zip((b"rXYZ", b"gXYZ", b"bXYZ"), np.array(primaries).T, strict=True):
        (start,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, start + 8, *np.round(column * 65536).astype(int))
    values = np.asarray(PLAIN) / 255
    linear = np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)
    linear = (linear @ (np.linalg.inv(primaries) @ SRGB).T).clip(0, 1)
    values = np.where(linear <= 0.0031308, linear * 12.92, 1.055 * linear ** (1 / 2.4) - 0.055)
    return Image.fromarray((values * 255).round().astype(np.uint8)), bytes(profile)


def deep_color(suffix):
    return cv2.imencode(suffix, np.asarray(PLAIN)[..., ::-1].astype(np.uint16) * 257)[1].tobytes()


TWINS = {
    "progressive JPEG": lambda: saved(PLAIN, "JPEG", progressive=True, quality=90),
    "CMYK JPEG": lambda: saved(PLAIN.convert("CMYK"), "JPEG", quality=90),
    "MPO": lambda: saved(PLAIN, "MPO", save_all=True, append_images=[OTHER.copy()], quality=90),
    "palette PNG": lambda: saved(PLAIN.quantize(), "PNG"),
    "16-bit PNG": lambda: deep_color(".png"),
    "animated PNG": lambda: saved(PLAIN, "PNG", save_all=True, append_images=[OTHER.copy()]),
    "WebP": lambda: saved(PLAIN, "WEBP", quality=90),
    "animated WebP": lambda: saved(
        PLAIN, "WEBP", save_all=True, append_images=[OTHER.copy()], quality=90
    ),
    "animated GIF": lambda: saved(PLAIN, "GIF", save_all=True, append_images=[OTHER.copy()]),
    "BMP": lambda: saved(PLAIN, "BMP"),
    "16-bit TIFF": lambda: deep_color(".tiff"),
    "float TIFF": lambda: cv2.imencode(
        ".tiff", np.float32(PLAIN)[..., ::-1] / 255, [cv2.IMWRITE_TIFF_COMPRESSION, 1]
    )[1].tobytes(),
    "multi-page TIFF": lambda: saved(PLAIN, "TIFF", save_all=True, append_images=[OTHER.copy()]),
    "CMYK TIFF": lambda: saved(PLAIN.convert("CMYK"), "TIFF"),
    "AVIF": lambda: saved(PLAIN, "AVIF", quality=90),
    "HEIC": lambda: saved(PLAIN, "HEIF", quality=90),
    "turned JPEG": lambda: turned(6, "JPEG"),
    "Display P3": lambda: saved(in_space(P3)[0], "JPEG", icc_profile=in_space(P3)[1], quality=90),
}


@pytest.mark.parametrize("name", TWINS)
def test_every_way_of_saving_gives_the_same_pixels(name):
    assert error_of(TWINS[name]()) < 3


def test_every_way_of_saving_finds_its_plain_twin_first(indexed, library):
    for name, make in TWINS.items():
        for method in ("classic", "paper"):
            hit = indexed.search(make(), 1, method=method, record=False).hits[0]
            assert hit.path == str(library / "beach/beach-3.jpg"), (name, method)


@pytest.mark.parametrize(
    ("kind", "dtype", "white"),
    [("PNG", "u2", 65535), ("TIFF", "u2", 65535), ("TIFF", ">u2", 65535), ("TIFF", "i4", 65535)]
    + [("TIFF", "f4", white) for white in (1, 255, 65535)],
)
def test_deep_grey_is_scaled(kind, dtype, white):
    deep = Image.fromarray((np.asarray(GREY) / 255 * white).astype(dtype))
    assert error_of(saved(deep, kind), GREY) < 1


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
@pytest.mark.parametrize("orientation", STORED)
def test_orientation_applies_to_pixels_size_and_box(kind, orientation):
    data = turned(orientation, kind)
    picture = load_picture(data)
    assert (picture.width, picture.height) == PLAIN.size
    assert error_of(data) < 3
    assert error_of(data, box=(20, 110, 200, 120)) < 4


def test_unusual_grey_tiffs():
    values = np.asarray(GREY) / 255
    # Pillow writes 16-bit samples as they are, whatever the tag says.
    negative = Image.fromarray(((1 - values) * 65535).astype("u2"))
    assert error_of(saved(negative, "TIFF", tiffinfo={262: 0}), GREY) < 1
    for deep in (values, (values * 32767).astype("i2")):
        assert error_of(cv2.imencode(".tiff", deep)[1].tobytes(), GREY) < 1


def test_a_box_past_the_edges_is_the_whole_image():
    data = saved(PLAIN, "JPEG")
    assert np.array_equal(
        load_picture(data, box=(0, 0, 9999, 9999)).pixels, load_picture(data).pixels
    )


def test_a_box_of_a_large_turned_jpeg():
    large = PLAIN.resize((3600, 2400))
    assert error_of(turned(6, "JPEG", large), large, box=(200, 1100, 2000, 1200)) < 3


@pytest.mark.parametrize("primaries", [P3, ADOBE])
def test_profiles_are_applied(primaries):
    image, profile = in_space(primaries)
    assert (
        error_of(saved(image, "PNG", icc_profile=profile)) < 1 < error_of(saved(image, "PNG")) / 3
    )


def test_a_broken_profile_or_exif_is_ignored():
    assert error_of(saved(PLAIN, "JPEG", icc_profile=b"junk", exif=b"Exif\0\0junk", quality=90)) < 3


@pytest.mark.parametrize("kind", ["PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("hidden", [(0, 0, 0), (255, 0, 255)])
def test_transparency_goes_over_white(kind, hidden):
    clear, white = PLAIN.convert("RGBA"), PLAIN.copy()
    clear.paste((*hidden, 0), (0, 0, 181, 240))
    white.paste("white", (0, 0, 181, 240))
    assert error_of(saved(clear, kind, lossless=True, exact=True), white) < 0.5


def test_the_time_of_capture_is_read():
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = "2021:07:04 18:30:05"
    assert load_picture(saved(PLAIN, "JPEG", exif=exif)).taken_at == datetime(2021, 7, 4, 18, 30, 5)
    exif.get_ifd(0x8769)[0x9003] = "0000:00:00 00:00:00"
    assert load_picture(saved(PLAIN, "JPEG", exif=exif)).taken_at is None


def test_a_callers_image_is_left_as_it_was():
    image = Image.open(io.BytesIO(saved(PLAIN.resize((2400, 1600)), "JPEG")))
    assert load_picture(image).pixels.shape == (171, 256, 3)
    assert np.asarray(image).shape == (1600, 2400, 3)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "HEIF"])
def test_a_cut_file_is_refused(kind):
    data = saved(PLAIN, kind)
    with pytest.raises(ImageError, match="damaged"):
        load_picture(data[: len(data) * 2 // 3])


@given(
    st.sampled_from(["JPEG", "PNG", "GIF", "BMP"]),
    st.integers(0, 300),
    st.binary(min_size=1, max_size=2),
)
def test_altered_bytes_give_pixels_or_our_error(kind, place, noise):
    data = saved(PLAIN.resize((48, 32)), kind)
    try:
        pixels = load_picture(data[:place] + noise + data[place + len(noise) :]).pixels
    except ImageError as error:
        assert "\n" not in str(error)
    else:
        assert pixels.dtype == np.uint8 and pixels.shape[2] == 3


@pytest.mark.parametrize("source", [np.zeros((4, 4, 3)), np.zeros((4, 4, 2), np.uint8), 7])
def test_what_is_not_an_image_is_a_usage_error(source):
    with pytest.raises(UsageError):
        load_picture(source)


@pytest.mark.parametrize("box", [(400, 0, 10, 10), (0, 0, 0, 10), (5, 5, -3, 4)])
def test_an_empty_box_is_refused(box):
    with pytest.raises(UsageError, match="no pixel"):
        load_picture(saved(PLAIN, "JPEG"), box=box)


def test_extreme_sizes_index_in_bounded_memory_and_bombs_are_refused(tmp_path):
    folder = tmp_path / "odd"
    folder.mkdir()
    Image.new("RGB", (1, 1), "blue").save(folder / "dot.png")
    PLAIN.resize((20000, 10)).save(folder / "strip.png")
    Image.new("L", (16320, 12240), 90).save(folder / "phone.jpg")
    for side in (20_000, 100_000):
        bomb = bytearray(saved(Image.new("RGB", (8, 8)), "PNG"))
        struct.pack_into(">2I", bomb, 16, side, side)
        struct.pack_into(">I", bomb, 29, zlib.crc32(bomb[12:29]))
        (folder / f"bomb-{side}.png").write_bytes(bomb)
    script = f"""
from cbir_index import Collection
report = Collection({str(tmp_path / "c")!r}).index({str(folder)!r})
assert report.added == 3 and len(report.skipped) == 2, report
assert all("limit" in each.reason for each in report.skipped), report
"""
    capped = "import resource; resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))"
    subprocess.run([sys.executable, "-c", capped + script], check=True)


def test_huge_images_are_decoded_one_at_a_time():
    budget, inside, most = MemoryBudget(), [], []

    def decode():
        with budget.reserve(10**9):
            inside.append(1)
            time.sleep(0.01)
            most.append(len(inside))
            inside.pop()

    threads = [threading.Thread(target=decode) for _ in range(4)]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    assert most == [1] * 4


def test_real_files_of_every_format(real_data, empty):
    report = empty.index(real_data / "formats")
    assert (report.added, report.skipped) == (len(list(real_data.glob("formats/*/*"))), [])
    for query, twin in [
        ("avif/kimono.rotate90.avif", "kimono"),
        ("orientation/Portrait_6.jpg", "Portrait"),
    ]:
        assert twin in empty.search(real_data / "formats" / query).hits[0].path
