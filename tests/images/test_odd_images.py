"""Files as cameras, scanners and editors really save them give the pixels of a plain one."""

import builtins
import errno
import io
import struct
import subprocess
import sys

import numpy as np
import pillow_heif
import pylibjxl
import pytest
import tifffile
from frame_counts import count_frames
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, PngImagePlugin

from cbir_index.errors import ImageError
from cbir_index.images.decode import load_picture
from cbir_index.media.decoders import heif
from cbir_index.media.metadata import read_metadata
from tools.samples.drawing import draw
from tools.samples.media import linear_light, saved, write_dng, xmp_packet

PLAIN = draw("beach", 3, (360, 240))
GREY = PLAIN.convert("L")
OTHER = draw("city", 1, (360, 240))
SRGB_TO_BT2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
JPEGS = {
    "baseline": saved(PLAIN, quality=90),
    "progressive": saved(PLAIN, quality=90, progressive=True),
    "restarts": saved(PLAIN, quality=90, restart_marker_blocks=2),
}


def error_of(data, plain=PLAIN, **options):
    ours, theirs = load_picture(data, **options).pixels, load_picture(plain).pixels
    assert ours.shape == theirs.shape
    return np.abs(ours.astype(int) - theirs).mean()


def tiff(values, **options):
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, values, **options)
    return buffer.getvalue()


def heic(image, **options):
    buffer = io.BytesIO()
    pillow_heif.from_pillow(image).save(buffer, quality=90, **options)
    return buffer.getvalue()


@pytest.mark.parametrize("kind", JPEGS)
@pytest.mark.parametrize("trailer", [b"", b"\0\0\1\nImage_UTC\xff\xc0\0\2\xff\xdaSEFT", bytes(999)])
def test_a_jpeg_without_its_end_marker_is_read(kind, trailer):
    assert error_of(JPEGS[kind][:-2] + trailer, JPEGS[kind]) == 0


@settings(max_examples=60)
@given(st.sampled_from(list(JPEGS)), st.floats(0.1, 0.98))
def test_a_jpeg_that_lacks_part_of_its_picture_is_refused(kind, share):
    with pytest.raises(ImageError, match="cut short"):
        load_picture(JPEGS[kind][: int(share * len(JPEGS[kind]))])


@pytest.mark.parametrize(
    ("kind", "marker"), [("restarts", b"\xff\xd3"), ("progressive", b"\xff\xc4")]
)
def test_a_jpeg_cut_just_before_a_marker_is_refused(kind, marker):
    with pytest.raises(ImageError, match="cut short"):
        load_picture(JPEGS[kind][: JPEGS[kind].rindex(marker)])


@pytest.mark.parametrize("deflated", [True, False])
def test_a_png_with_megabytes_of_xmp(deflated):
    text = PngImagePlugin.PngInfo()
    packet = xmp_packet(
        'xmp:Rating="4"', body="<photoshop:History>" + "x" * 3_000_000 + "</photoshop:History>"
    )
    text.add_itxt("XML:com.adobe.xmp", packet.decode(), zip=deflated)
    data = saved(PLAIN, "PNG", pnginfo=text)
    assert error_of(data) == 0 and read_metadata(data).rating == 4


@pytest.mark.parametrize("gamma", [1.0, 1 / 1.8, 1 / 2.2])
def test_the_gamma_of_a_png(gamma):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", struct.pack(">I", round(gamma * 100_000)))
    stored = Image.fromarray((255 * linear_light(PLAIN) ** gamma).round().astype(np.uint8))
    assert error_of(saved(stored, "PNG", pnginfo=chunks)) < 1.5


@pytest.mark.parametrize("share", [0.5, 0.9, 0.999])
@pytest.mark.parametrize("previews", [False, True])
def test_a_cut_heic_is_refused(share, previews):
    data = heic(PLAIN, thumbnails=[64])
    with pytest.raises(ImageError, match="cut short"):
        load_picture(data[: int(share * len(data))], side=64, previews=previews)
    with pytest.raises(ImageError, match="cut short"):
        load_picture(data[: int(share * len(data)) - 40].ljust(len(data), b"\0"), previews=previews)


def test_a_heics_thumbnail_stands_in_only_if_it_is_large_enough():
    data = heic(PLAIN.resize((720, 480)), thumbnails=[300]) + b"a maker's trailer"
    quick, whole = load_picture(data, previews=True), load_picture(data)
    assert (quick.width, quick.height) == (720, 480)
    assert 0 < np.abs(quick.pixels.astype(int) - whole.pixels).mean() < 3
    assert load_picture(data, side=600, previews=True).pixels.shape == (400, 600, 3)


def test_a_huge_heic_is_shrunk_as_it_leaves_the_decoder(monkeypatch):
    data = heic(PLAIN)
    whole = load_picture(data, side=60)
    monkeypatch.setattr(heif, "_HUGE_PIXELS", 1000)
    shrunk = load_picture(data, side=60)
    assert shrunk.width == 360 and np.abs(shrunk.pixels.astype(int) - whole.pixels).max() <= 2


def hdr_signal(transfer):
    """The plain picture with its white at 203 nits, by ITU-R BT.2100."""
    nits = 203 * linear_light(PLAIN) @ np.transpose(SRGB_TO_BT2020)
    if transfer == 16:
        power = (nits / 10_000) ** 0.1593017578125
        return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    scene = nits / 1000 * ((nits / 1000 @ [0.2627, 0.678, 0.0593])[..., None] + 1e-9) ** (-1 / 6)
    bright = 0.17883277 * np.log((12 * scene - 0.28466892).clip(1e-6)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)


@pytest.mark.parametrize("transfer", [16, 18])
def test_hdr_heic_and_avif(transfer):
    signal, buffer = hdr_signal(transfer), io.BytesIO()
    deep = pillow_heif.from_bytes("RGB;16", PLAIN.size, (signal * 65535).astype("<u2").tobytes())
    deep.save(buffer, quality=95, color_primaries=9, transfer_characteristics=transfer)
    assert error_of(buffer.getvalue()) < 4
    eight_bits = Image.fromarray((signal * 255).round().astype("u1"))
    avif = saved(eight_bits, "AVIF", quality=100, speed=10, subsampling="4:4:4")
    start = avif.index(b"nclx") + 4
    assert error_of(avif[:start] + struct.pack(">2H", 9, transfer) + avif[start + 4 :]) < 6


@pytest.mark.parametrize("plain", [GREY, PLAIN], ids=["grey", "color"])
@pytest.mark.parametrize(
    ("dtype", "black", "white"),
    [("u2", 0, 2**bits - 1) for bits in (10, 12, 14)]
    + [
        ("u4", 0, 2**32 - 1),
        ("u4", 0, 2**24 - 1),
        ("i4", 0, 255_000),
        ("i4", 0, 2**31 - 1),
        (">u4", 0, 2**32 - 1),
    ],
)
def test_samples_that_use_any_part_of_their_type(plain, dtype, black, white):
    values = (np.asarray(plain) / 255 * (white - black) + black).astype(dtype)
    layout = "rgb" if plain is PLAIN else "minisblack"
    data = tiff(values, byteorder=values.dtype.str[0], photometric=layout)
    assert error_of(data, plain) < (5 if white == 255_000 else 1)  # There the peak becomes white.


def test_a_dark_picture_in_sixteen_bits_stays_dark():
    dark = np.asarray(GREY) // 8
    assert error_of(tiff(dark.astype("u2") * 257), Image.fromarray(dark)) == 0


@pytest.mark.parametrize("hidden", [(0, 0, 0), (255, 255, 255)])
@pytest.mark.parametrize(("ink", "backdrop"), [("white", 0), ("#f4f4f0", 0), ("navy", 255)])
def test_line_art_shows_against_its_backdrop(hidden, ink, backdrop):
    art = Image.new("RGBA", (600, 400), (*hidden, 0))
    ImageDraw.Draw(art).ellipse((50, 50, 550, 350), outline=ink, width=6)
    pixels = load_picture(saved(art, "PNG")).pixels
    assert (pixels[0, 0] == backdrop).all() and np.ptp(pixels) > 200


def test_a_white_shape_with_a_dark_outline_stays_on_white():
    art = Image.new("RGBA", (200, 200))
    ImageDraw.Draw(art).ellipse((20, 20, 180, 180), fill="white", outline="black", width=3)
    assert (load_picture(saved(art, "PNG")).pixels[0, 0] == 255).all()


def test_jpeg_xl_with_its_metadata():
    data = pylibjxl.encode(np.asarray(PLAIN), effort=2, xmp=xmp_packet(keywords=["sea"]))
    assert error_of(data) < 2 and read_metadata(data).keywords == ("sea",)
    with pytest.raises(ImageError, match="cut short"):
        load_picture(data[: len(data) // 2])


@pytest.mark.parametrize(("orientation", "turn"), [(1, 0), (3, 180), (6, 90), (8, 270)])
def test_raw_gives_its_preview_upright(tmp_path, orientation, turn):
    sensor, preview = (each.rotate(turn, expand=True) for each in (OTHER.resize((720, 480)), PLAIN))
    write_dng(path := tmp_path / "a.dng", sensor, preview=preview, orientation=orientation)
    picture = load_picture(path)
    assert (picture.width, picture.height) == (720, 480)
    assert error_of(path) < 3 and error_of(path.read_bytes()) < 3


def test_a_raws_preview_that_is_already_upright_is_not_turned_again(tmp_path):
    write_dng(
        path := tmp_path / "a.dng", OTHER.rotate(90, expand=True), preview=PLAIN, orientation=6
    )
    assert error_of(path) < 3


@pytest.mark.parametrize("preview", [None, OTHER.resize((64, 96))])
def test_raw_without_a_usable_preview_is_developed(tmp_path, preview):
    sensor = PLAIN.resize((720, 480)).rotate(90, expand=True)
    write_dng(
        path := tmp_path / "a.dng",
        sensor,
        preview=preview,
        orientation=6,
        taken="2020:02:03 04:05:06",
    )
    assert error_of(path) < 12
    metadata = read_metadata(path)
    assert (metadata.camera, str(metadata.taken_at)) == ("Acme One", "2020-02-03 04:05:06")
    with pytest.raises(ImageError, match="cut short"):
        load_picture(path.read_bytes()[:-50_000])


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP", "TIFF", "MPO"])
def test_frames_are_counted(kind):
    assert count_frames(saved(PLAIN, kind)) == 1
    assert count_frames(saved(PLAIN, kind, save_all=True, append_images=[OTHER.copy()])) == 2


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "AVIF"])
def test_a_read_error_is_the_drives_fault(tmp_path, monkeypatch, kind):
    (path := tmp_path / "a").write_bytes(saved(PLAIN, kind) + bytes(2_000_000))

    class Failing(io.FileIO):
        def read(self, size=-1):
            if size < 0 or self.tell() + size > 1000:
                raise OSError(errno.EIO, "Input/output error")
            return super().read(size)

    with monkeypatch.context() as patch, pytest.raises(ImageError) as caught:
        patch.setattr(builtins, "open", lambda name, mode: Failing(name))
        load_picture(path)
    assert caught.value.passing and caught.value.reason == "input/output error"


def test_the_host_programs_settings_are_left_alone(tmp_path):
    (tmp_path / "a.heic").write_bytes(heic(PLAIN))
    Image.new("L", (16320, 12240)).save(tmp_path / "phone.jpg")
    script = f"""
import warnings, cv2, pillow_heif
from PIL import Image, ImageFile, PngImagePlugin

def settings():
    pillow = Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES, PngImagePlugin.MAX_TEXT_CHUNK
    return pillow, "HEIF" in Image.OPEN, pillow_heif.options.THUMBNAILS, list(warnings.filters)

warnings.simplefilter("error", Image.DecompressionBombWarning)
before = settings()
from cbir_index.images.decode import load_picture
for name in ("a.heic", "phone.jpg"):
    load_picture({str(tmp_path)!r} + "/" + name)
assert settings() == before
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_real_files_of_the_media_extra(real_data):
    sizes = {
        "raw/RAW_KODAK_DC50.KDC": (768, 512),
        "jxl/bicycles.jxl": (1024, 631),
        "video/with-gps.mov": (320, 568),
    }
    for name, size in sizes.items():
        picture = load_picture(real_data / "media" / name)
        assert (picture.width, picture.height) == size and max(picture.pixels.shape) == 256
    # Its profile swaps the channels, and the bench is red.
    red, _, blue = load_picture(real_data / "media/jxl/bench_oriented_brg.jxl").pixels.T.astype(int)
    assert (red - blue > 120).mean() > 0.1
