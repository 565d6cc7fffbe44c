"""Resizing a file as four programs do, with each of their usual filters.

Each resizer takes the source's path, the target's path, a size and a quality. The target's suffix
gives its format. Without a quality, the program's default applies.
"""

import subprocess
from functools import partial

import cv2
from PIL import Image

Kernel = Image.Resampling


def _pillow(change, source, target, size, quality):
    with Image.open(source) as image:
        result = change(image, size).convert("RGB")
    result.info = {}
    result.save(target, **({"quality": quality} if quality else {}))


def _resize(kernel):
    return lambda image, size: image.resize(size, kernel)


def _thumbnail(image, size):
    image.thumbnail(size)
    return image


def _halved_first(image, size):
    half = image.reduce(2)
    return half.resize(size, Kernel.LANCZOS) if size[0] < half.width else half


def _in_two_steps(image, size):
    between = [(a + b) // 2 for a, b in zip(image.size, size, strict=True)]
    return image.resize(between, Kernel.BILINEAR).resize(size, Kernel.BICUBIC)


def _opencv(kernel, source, target, size, quality):
    setting = cv2.IMWRITE_WEBP_QUALITY if target.suffix == ".webp" else cv2.IMWRITE_JPEG_QUALITY
    resized = cv2.resize(cv2.imread(source), size, interpolation=kernel)
    cv2.imwrite(target, resized, [setting, quality or 95])  # Its default for WebP is lossless.


def _ffmpeg(kernel, source, target, size, quality):
    command = ["ffmpeg", "-v", "error", "-y", "-i", source]
    command += ["-vf", f"scale={size[0]}:{size[1]}:flags={kernel}"]
    if quality:
        webp = target.suffix == ".webp"
        command += ["-quality", str(quality)] if webp else ["-q:v", str(2 + (95 - quality) // 6)]
    subprocess.run([*command, target], check=True, stdin=subprocess.DEVNULL)


def _imagemagick(operator, source, target, size, quality):
    command = ["convert", source, *operator.split(), f"{size[0]}x{size[1]}!", "-strip"]
    subprocess.run([*command, *(["-quality", str(quality)] if quality else []), target], check=True)


_PILLOW_KERNELS = "LANCZOS", "BICUBIC", "BILINEAR", "HAMMING", "BOX", "NEAREST"
_OPENCV_KERNELS = "AREA", "LINEAR", "CUBIC", "LANCZOS4", "NEAREST"
_OPERATORS = ["-resize", "-thumbnail", "-scale"]
_OPERATORS += [f"-filter {name} -resize" for name in ("Mitchell", "Triangle", "Catrom")]

RESIZERS = {
    "Pillow": {
        **{x.lower(): partial(_pillow, _resize(Kernel[x])) for x in _PILLOW_KERNELS},
        "thumbnail": partial(_pillow, _thumbnail),
        "halved first": partial(_pillow, _halved_first),
        "in two steps": partial(_pillow, _in_two_steps),
    },
    "OpenCV": {x.lower(): partial(_opencv, getattr(cv2, f"INTER_{x}")) for x in _OPENCV_KERNELS},
    "ffmpeg": {x: partial(_ffmpeg, x) for x in ("bicubic", "bilinear", "lanczos", "area")},
    "ImageMagick": {x: partial(_imagemagick, x) for x in _OPERATORS},
}
