"""One decoder for each kind of file in `formats.KINDS`: from a stream to frames and metadata."""

import os
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib import import_module
from typing import BinaryIO

from PIL import Image

from cbir_index.errors import CbirError, ImageError
from cbir_index.limits import MAX_DECODED_PIXELS
from cbir_index.media import formats
from cbir_index.media.decoders.base import Media, too_many_pixels
from cbir_index.media.formats import Kind
from cbir_index.media.source import PathLike, open_bytes

_VERSION = 2  # Raise it when a decoder or a limit comes to accept more.


@contextmanager
def open_media(stream: BinaryIO, name: str = "") -> Iterator[Media]:
    """Whatever goes wrong with the file, here or in the block, is an `ImageError`."""
    try:
        with closing(_decoder(_kind_of(stream, name))(stream)) as media:
            yield media
    except CbirError:
        raise
    except Image.DecompressionBombError as error:
        raise too_many_pixels(min(MAX_DECODED_PIXELS, 2 * (Image.MAX_IMAGE_PIXELS or 0))) from error
    except MemoryError as error:
        raise ImageError("not enough memory to decode it", passing=True) from error
    except Exception as error:  # Decoders raise all kinds of errors on damaged data.
        raise ImageError(f"damaged or cut short ({' '.join(str(error).split())})") from error


def count_frames(source: PathLike | bytes) -> int:
    """How many frames, pages or views the file holds. A plain photo has one."""
    name = "" if isinstance(source, bytes) else os.fspath(source)
    with open_bytes(source) as stream, open_media(stream, name) as media:
        return media.count_frames()


def is_installed(kind: Kind) -> bool:
    with suppress(ImageError):
        return bool(_decoder(kind))
    return False


def decoders_version() -> str:
    """Changes whenever a file that was refused might now be read."""
    from importlib import metadata

    versions = [str(_VERSION)]
    for package in ("cbir-index", "pillow", "pillow-heif", *(k.library for k in formats.KINDS)):
        with suppress(metadata.PackageNotFoundError):
            versions += [metadata.version(package)] if package else []
    return f"{zlib.crc32(' '.join(versions).encode()):08x}"


def _kind_of(stream: BinaryIO, name: str) -> Kind:
    """The contents decide, but most RAW files are TIFF inside, or have no signature at all."""
    stream.seek(0)
    kind = formats.kind_by_header(stream.read(formats.HEADER_BYTES))
    if kind in (None, formats.TIFF) and formats.is_raw(name):
        kind = formats.RAW
    elif kind is formats.TIFF:
        from cbir_index.media.decoders.tiff import holds_sensor_data

        kind = formats.RAW if holds_sensor_data(stream) else kind
    stream.seek(0)
    if kind:
        return kind
    if unsupported := formats.UNSUPPORTED.get(formats.suffix_of(name)):
        raise ImageError(f"{unsupported} is not supported; export it as JPEG or TIFF")
    what = "a video" if formats.is_video(name) else "an image"
    raise ImageError(f"not {what} in a supported format, or its header is damaged")


def _decoder(kind: Kind) -> type[Media]:
    try:
        return import_module(f"{__name__}.{kind.decoder}").DECODER
    except ImportError as error:
        if not kind.library:
            raise
        raise ImageError(kind.without_extra, passing=True) from error
