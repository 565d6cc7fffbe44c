"""Making RAW files, videos and tagged photos, for the tests and the benchmark."""

import io
import struct
from fractions import Fraction

import av
import numpy as np
import tifffile
from PIL import Image

NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
}
XYZ_TO_SRGB = [3.2406, -1.5372, -0.4986, -0.9689, 1.8758, 0.0415, 0.0557, -0.2040, 1.0570]


def saved(image, kind="JPEG", **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def linear_light(image):
    values = np.asarray(image, np.float32) / 255
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def exif_block(main=(), photo=(), gps=()):
    exif = Image.Exif()
    exif.update(main)
    for pointer, tags in ((0x8769, photo), (0x8825, gps)):
        if tags:
            exif[pointer] = dict(tags)
    return exif.tobytes()


def xmp_packet(attributes="", *, keywords=None, caption=None, body=""):
    if keywords is not None:
        items = "".join(f"<rdf:li>{each}</rdf:li>" for each in keywords)
        body += f"<dc:subject><rdf:Bag>{items}</rdf:Bag></dc:subject>"
    if caption:
        item = f'<rdf:li xml:lang="x-default">{caption}</rdf:li>'
        body += f"<dc:description><rdf:Alt>{item}</rdf:Alt></dc:description>"
    declared = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in NAMESPACES.items())
    return (
        f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF {declared}>'
        f"<rdf:Description {attributes}>{body}</rdf:Description></rdf:RDF></x:xmpmeta>"
    ).encode()


def with_preview(image, preview):
    """A JPEG as a camera writes it, whose Multi-Picture index lists a preview."""
    time = "2021:06:05 12:00:00"
    exif = exif_block({306: time}, {36867: time, 40962: image.width, 40963: image.height})
    data = bytearray(
        saved(image, "MPO", save_all=True, append_images=[preview], exif=exif, quality=92)
    )
    index = Image.open(io.BytesIO(data)).info["mp"]
    second_entry = data.index(index) + index.rindex(struct.pack("<I", 0x030000)) + 16
    struct.pack_into("<I", data, second_entry, 0x010001)
    return bytes(data)


def write_dng(path, image, *, preview=None, orientation=1, taken=None):
    """A Bayer mosaic of the picture, after its JPEG preview if it has one."""
    light = linear_light(image) * 65535
    mosaic = light[..., 1].astype(np.uint16)
    mosaic[::2, ::2], mosaic[1::2, 1::2] = light[::2, ::2, 0], light[1::2, 1::2, 2]
    matrix = [part for value in XYZ_TO_SRGB for part in (round(value * 10000), 10000)]
    camera = [
        (271, "s", 0, "Acme"),
        (272, "s", 0, "One"),
        (274, "H", 1, orientation),
        (50706, "B", 4, (1, 4, 0, 0)),
        (50721, "2i", 9, matrix),
        (50728, "2I", 3, (1, 1) * 3),
        *([(36867, "s", 0, taken)] if taken else []),
    ]
    sensor = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2)), (50717, "H", 1, 65535)]
    with tifffile.TiffWriter(path) as file:
        if preview:
            file.write(
                iter([saved(preview, quality=92)]),
                shape=(preview.height, preview.width, 3),
                dtype="u1",
                compression="jpeg",
                photometric="ycbcr",
                rowsperstrip=preview.height,
                subfiletype=1,
                subifds=1,
                extratags=camera,
            )
        file.write(mosaic, photometric="cfa", extratags=sensor + ([] if preview else camera))


def write_video(
    path, images, *, rate=5, codec="libx264", rotation=0, mirrored=False, tags=(), **options
):
    """`rotation` is the turn, in degrees against the clock, that a player must apply."""
    flags = {"movflags": "use_metadata_tags"} if str(path).lower().endswith(".mov") else {}
    with av.open(str(path), "w", options=flags) as file:
        file.metadata.update(tags)
        track = file.add_stream(codec, rate=rate, options={k: str(v) for k, v in options.items()})
        for number, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(np.asarray(image), "rgb24")
            if not number:
                coder = track.cctx
                coder.width, coder.height, coder.pix_fmt = frame.width, frame.height, "yuv420p"
                coder.colorspace = 5  # BT.601, by which PyAV converts the frames
                track.set_display_rotation(rotation, hflip=mirrored)
            frame.pts, frame.time_base = number, Fraction(1, rate)
            file.mux(track.encode(frame))
        file.mux(track.encode())
