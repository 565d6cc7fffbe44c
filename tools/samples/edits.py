"""The edits that the copy benchmark and tests apply. Each takes an RGB image and a generator."""

import io

from PIL import Image, ImageDraw, ImageEnhance, ImageFont, ImageOps

CAPTIONS = ["Summer holiday", "(c) Photo Agency", "SAMPLE 2024", "Wish you were here", "Day three"]


def one_of(rng, options):
    return options[rng.integers(len(options))]


def half_size(image, rng):
    return image.resize((image.width // 2, image.height // 2), Image.Resampling.LANCZOS)


def slight_turn(image, rng):
    """Either way, with black or white corners, on the same canvas or on a larger one."""
    return image.rotate(
        one_of(rng, [15, -15]),
        Image.Resampling.BICUBIC,
        expand=one_of(rng, [False, True]),
        fillcolor=one_of(rng, ["black", "white"]),
    )


def _part(image, width, height, rng):
    x, y = int(rng.integers(image.width - width + 1)), int(rng.integers(image.height - height + 1))
    return image.crop((x, y, x + width, y + height))


def crop(share):
    def anywhere(image, rng):
        width, height = round(image.width * share), round(image.height * share)
        return _part(image, width, height, rng)

    return anywhere


def stretched_crop(image, rng):
    """As training augments a picture: 50% to 95% of each side, brought back to the full size."""
    width, height = (round(side * rng.uniform(0.5, 0.95)) for side in image.size)
    return _part(image, width, height, rng).resize(image.size, Image.Resampling.BILINEAR)


def caption(image, rng):
    """Outlined text on the picture, or text on a bar across it, at the top or the bottom."""
    image = image.copy()
    pen, size = ImageDraw.Draw(image), max(9, min(image.width // 11, image.height // 8))
    y = one_of(rng, [size * 0.8, image.height - size * 0.8])
    if rng.integers(2):
        pen.rectangle((0, y - size * 0.8, image.width, y + size * 0.8), "black")
    style = {"font": ImageFont.load_default(size), "stroke_width": 1, "stroke_fill": "black"}
    pen.text((image.width / 2, y), one_of(rng, CAPTIONS), "white", anchor="mm", **style)
    return image


def border(image, rng):
    width = round(max(image.size) * rng.uniform(0.04, 0.12))
    return ImageOps.expand(image, width, one_of(rng, ["white", "black", "darkred"]))


HALF, DEEP_CROP, STRETCHED = "half size, JPEG 30", "crop to 50%", "stretched crop"
EDITS = {
    HALF: half_size,
    "mirror": lambda image, rng: ImageOps.mirror(image),
    "90° turn": lambda image, rng: image.rotate(one_of(rng, [90, -90]), expand=True),
    "15° turn": slight_turn,
    "crop to 80%": crop(0.8),
    "grey": lambda image, rng: image.convert("L"),
    "brighter": lambda image, rng: ImageEnhance.Brightness(image).enhance(rng.uniform(1.2, 1.5)),
    "caption": caption,
    "border": border,
    DEEP_CROP: crop(0.5),
    STRETCHED: stretched_crop,
}


def edited(path, edit, rng):
    """The bytes of a JPEG file: the image at `path` after one of `EDITS`."""
    with Image.open(path) as image:
        result = EDITS[edit](image.convert("RGB"), rng)
    buffer = io.BytesIO()
    result.save(buffer, "JPEG", quality=30 if edit == HALF else 85)
    return buffer.getvalue()
