"""Choosing the decoder for a file, and loading it only then."""

import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pkgutil import resolve_name
from typing import BinaryIO

from PIL import Image

from cbir_index.errors import CbirError, ImageError
from cbir_index.limits import MAX_DECODED_PIXELS
from cbir_index.media import formats
from cbir_index.media.decoders.base import Media, too_many_pixels
from cbir_index.media.formats import Kind

_VERSION = 2  # Raise it when a decoder or a limit comes to accept more.


@contextmanager
def open_media(stream: BinaryIO, name: str = "") -> Iterator[Media]:
    """Open a file with its decoder. Whatever goes wrong, also in the block, is an `ImageError`."""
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


def is_installed(kind: Kind) -> bool:
    with suppress(ImageError):
        return bool(_decoder(kind))
    return False


def decoders_version() -> str:
    """A stamp that changes whenever a file that was refused might now be read."""
    from importlib import metadata

    versions = [str(_VERSION)]
    for package in ("cbir-index", "pillow", "pillow-heif", *(k.library for k in formats.KINDS)):
        with suppress(metadata.PackageNotFoundError):
            versions += [metadata.version(package)] if package else []
    return f"{zlib.crc32(' '.join(versions).encode()):08x}"


def _kind_of(stream: BinaryIO, name: str) -> Kind:
    """The kind by the contents; by the name only for RAW, which may look like TIFF or nothing."""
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
        return resolve_name(f"{__package__}.{kind.decoder}")
    except ImportError as error:
        if not kind.library:
            raise
        raise ImageError(kind.without_extra, passing=True, needs_extra=kind.name) from error
