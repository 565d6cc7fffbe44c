"""The kinds of copy on which the spare rule is measured. Each makes a file's bytes from a picture.

A `REDUCTIONS` file should be offered. A `FINALS` file is someone's work, and never may be. A
`RESAVES` file may be offered or not, but must not displace its original.
"""

import io

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps

from tools.samples.edits import EDITS, crop, one_of

Kernel = Image.Resampling


def saved(image, kind="JPEG", **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def camera_tags(taken_at="2024:05:01 10:00:00", **more):
    exif = Image.Exif()
    exif[ExifTags.Base.Make], exif[ExifTags.Base.Model] = "Acme", "One"
    for name, value in {"DateTimeOriginal": taken_at, **more}.items():
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base[name]] = value
    return exif


def scaled(image, factor, kernel=Kernel.LANCZOS):
    return image.resize([round(side * factor) for side in image.size], kernel)


def _for_sending(image, rng):
    """The longer side that a messenger would give it."""
    longest = max(image.size)
    return (
        one_of(rng, [1024, 1280, 1600]) if longest > 2000 else int(longest * rng.uniform(0.4, 0.8))
    )


def sent(kernel):
    def send(image, rng):
        small = scaled(image, _for_sending(image, rng) / max(image.size), kernel)
        return saved(small, quality=int(rng.integers(55, 88)), progressive=bool(rng.integers(2)))

    return send


def _thumbnail(image, rng):
    small = Image.open(io.BytesIO(saved(image, quality=98)))
    small.thumbnail((_for_sending(image, rng),) * 2)
    return saved(small, quality=75)


def _sent_by_opencv(image, rng):
    factor = _for_sending(image, rng) / max(image.size)
    size = [int(side * factor + 0.5) for side in image.size]
    kernel = one_of(rng, [cv2.INTER_AREA, cv2.INTER_LINEAR])
    return saved(
        Image.fromarray(cv2.resize(np.asarray(image), size, interpolation=kernel)), quality=80
    )


REDUCTIONS = {
    "sent, Lanczos": sent(Kernel.LANCZOS),
    "sent, bilinear": sent(Kernel.BILINEAR),
    "sent, Hamming": sent(Kernel.HAMMING),
    "sent, OpenCV": _sent_by_opencv,
    "sent, from a recompressed file": _thumbnail,
    "half size, JPEG 30": lambda image, rng: saved(scaled(image, 0.5), quality=30),
}

RESAVES = {
    "quality 98": lambda image, rng: saved(image, quality=98),
    "quality 50": lambda image, rng: saved(image, quality=50),
    "PNG": lambda image, rng: saved(image, "PNG", compress_level=1),
    "GIF": lambda image, rng: saved(image.quantize(method=Image.Quantize.FASTOCTREE), "GIF"),
    "WebP": lambda image, rng: saved(image, "WEBP", quality=92, method=0),
    "half-size WebP": lambda image, rng: saved(scaled(image, 0.5), "WEBP"),
}


def _enhanced(kind, low, high):
    return lambda image, rng: kind(image).enhance(rng.uniform(low, high))


def _adjusted(image, change):
    return Image.fromarray(
        change(np.asarray(image, np.float32)).round().clip(0, 255).astype(np.uint8)
    )


def _vignette(image, rng):
    down, across = (np.linspace(-1, 1, side, dtype=np.float32) ** 2 for side in image.size[::-1])
    return _adjusted(image, lambda x: x * (1 - 0.1 * (down[:, None] + across))[..., None])


def _grain(image, rng):
    noise = 8 * rng.standard_normal((*image.size[::-1], 1), np.float32)
    return _adjusted(image, lambda values: values + noise)


def _busiest_spot(image, rng):
    """A box of a twenty-fifth of the width, with something in it to retouch."""
    side = max(12, image.width // 25)
    places = rng.integers(0, [image.width - side, image.height - side], (12, 2)).tolist()
    boxes = [(x, y, x + side, y + side) for x, y in places]
    return max(boxes, key=lambda box: np.asarray(image.crop(box).convert("L")).std())


def _retouched(image, rng):
    image, box = image.copy(), _busiest_spot(image, rng)
    image.paste(image.crop(box).filter(ImageFilter.GaussianBlur((box[2] - box[0]) / 4)), box)
    return image


def _marked(image, rng):
    image, radius = image.copy(), max(2, image.width // 400)
    ImageDraw.Draw(image).circle(_busiest_spot(image, rng)[2:], radius, "magenta")
    return image


def _signed(image, rng):
    image, font = image.copy(), ImageFont.load_default(max(10, image.width // 60))
    pen, place = ImageDraw.Draw(image, "RGBA"), (image.width - 4, image.height - 4)
    pen.text(
        place,
        "Studio 24",
        (255, 255, 255, 160),
        font,
        "rd",
        stroke_width=1,
        stroke_fill=(0, 0, 0, 90),
    )
    return image


def _radius(image):
    return max(1, image.width / 1000)


FAINT_EDITS = {
    "3% to 8% brighter": _enhanced(ImageEnhance.Brightness, 1.03, 1.08),
    "darker": _enhanced(ImageEnhance.Brightness, 0.8, 0.95),
    "more contrast": _enhanced(ImageEnhance.Contrast, 1.05, 1.3),
    "more saturated": _enhanced(ImageEnhance.Color, 1.15, 1.6),
    "warmer": lambda image, rng: _adjusted(image, lambda x: x * np.float32([1.03, 1, 0.97])),
    "lifted shadows": lambda image, rng: _adjusted(image, lambda x: 255 * (x / 255) ** 0.93),
    "sepia": lambda image, rng: ImageOps.colorize(image.convert("L"), "#201000", "#fff0d8"),
    "vignette": _vignette,
    "grain": _grain,
    "blurred": lambda image, rng: image.filter(ImageFilter.GaussianBlur(1.5 * _radius(image))),
    "sharpened": lambda image, rng: image.filter(ImageFilter.UnsharpMask(2 * _radius(image), 80)),
    "a spot retouched": _retouched,
    "a dot added": _marked,
    "signed": _signed,
    "straightened": lambda image, rng: image.rotate(0.7, Kernel.BICUBIC),
    "crop to 98%": crop(0.98),
}
_WORK = {name: edit for name, edit in EDITS.items() if name not in REDUCTIONS} | FAINT_EDITS


def _exported(work):
    def export(image, rng):
        """At full size or for the web, where an edit is hardest to tell from compression."""
        result = work(image, rng).convert("RGB")
        if rng.integers(2):
            return sent(Kernel.LANCZOS)(result, rng)
        return saved(result, quality=one_of(rng, [75, 85, 92, 98]))

    return export


def _enlarged(image, rng):
    kernel = one_of(rng, [Kernel.LANCZOS, Kernel.BICUBIC, Kernel.BILINEAR, Kernel.NEAREST])
    large = scaled(image, 2 if max(image.size) > 2000 else one_of(rng, [1.25, 1.5, 2, 3]), kernel)
    large = large.filter(ImageFilter.UnsharpMask(2, 40)) if rng.integers(3) == 0 else large
    return saved(large, quality=one_of(rng, [75, 90, 98]))


FINALS = {name: _exported(work) for name, work in _WORK.items()} | {"enlarged": _enlarged}
