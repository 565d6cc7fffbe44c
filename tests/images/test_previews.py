"""What stands in for a large JPEG shows the same picture."""

import io

import numpy as np
import pytest
from frame_counts import count_frames
from PIL import Image, ImageDraw

from cbir_index.errors import ImageError
from cbir_index.images.decode import load_picture
from tools.samples.drawing import draw
from tools.samples.media import saved, with_preview

PHOTO = draw("beach", 3, (720, 480))
# Another picture, so that the tests can tell which of the two was read.
PREVIEW = draw("city", 1, (300, 200))
CAMERAS = with_preview(PHOTO, PREVIEW)


def apart(data, other, **options):
    ours, theirs = load_picture(data, previews=True, **options), load_picture(other, **options)
    return np.abs(ours.pixels.astype(int) - theirs.pixels).mean()


def retouched():
    ImageDraw.Draw(image := PHOTO.copy()).ellipse((300, 300, 320, 320), "red")
    return image


def test_a_cameras_preview_is_used_only_where_it_is_wanted_and_large_enough():
    assert apart(CAMERAS, PREVIEW) < 6 and load_picture(CAMERAS, previews=True).width == 720
    assert apart(CAMERAS, CAMERAS, side=400) == 0 and apart(PHOTO, CAMERAS) < 3
    assert count_frames(CAMERAS) == 1


@pytest.mark.parametrize(
    "edited",
    [retouched(), PHOTO.rotate(180), PHOTO.rotate(90, expand=True), PHOTO.crop((0, 0, 360, 240))],
)
@pytest.mark.parametrize("keeps_preview", [False, True])
def test_an_editor_that_copies_the_index_along_leaves_no_stale_preview(edited, keeps_preview):
    with Image.open(io.BytesIO(CAMERAS)) as original:
        index, exif = dict(original.applist)["APP2"], original.info["exif"]
    segment = b"\xff\xe2" + (len(index) + 2).to_bytes(2) + index
    data = saved(edited, exif=exif, extra=segment, quality=92)
    data += CAMERAS[CAMERAS.rindex(b"\xff\xd8\xff") :] * keeps_preview
    assert apart(data, data) == 0


@pytest.mark.parametrize(
    "data",
    [
        CAMERAS.replace(b"2021:06:05", b"2022:06:05", 1),
        with_preview(PHOTO, PREVIEW.resize((320, 240))),
        CAMERAS[:-500],
    ],
    ids=["changed later", "another shape", "cut"],
)
def test_a_doubtful_preview_is_not_used(data):
    assert apart(data, data) == 0


@pytest.mark.parametrize("options", [{}, {"subsampling": 0}, {"restart_marker_rows": 1}])
def test_a_progressive_jpeg_without_its_detail(options):
    data = saved(PHOTO, progressive=True, quality=90, **options)
    assert apart(data, data, side=60) < (0.1 if "subsampling" in options else 2)
    assert apart(data[:-2], data, side=60) == 0
    with pytest.raises(ImageError, match="cut short"):
        load_picture(data[:-300], side=60, previews=True)
