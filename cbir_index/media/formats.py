"""Which file formats are read, and why the others are not."""

import re
from functools import cache

RAW_REASON = "camera RAW is not supported; export it as JPEG or TIFF"
_JXL_REASON = "JPEG XL is not supported; convert it to JPEG or PNG"

_SUPPORTED = ".jpg .jpeg .jpe .jfif .mpo .png .apng .webp .gif .bmp .tif .tiff .avif .heic"
_SUPPORTED += " .heif .hif .ppm .pgm .pbm"
_RAW = ".3fr .arw .cr2 .cr3 .crw .dng .erf .iiq .kdc .mrw .nef .nrw .orf .pef .raf .raw .rw2 .rwl"
_RAW += " .sr2 .srf .srw .x3f"
_RAW_SUFFIXES = frozenset(_RAW.split())
_LISTED_SUFFIXES = frozenset([*_SUPPORTED.split(), *_RAW_SUFFIXES, ".jxl", ".jp2", ".psd"])

# Common beside photos, and never a picture of the user's: not worth opening.
_OTHER = (
    ".aae .avi .csv .db .html .ini .json .lrv .m4v .mkv .mov .mp3 .mp4 .mts .pdf .thm .xml .xmp"
)
_OTHER_SUFFIXES = frozenset(_OTHER.split())
_SIGNATURES = re.compile(
    rb"\xff\xd8\xff|\x89PNG\r\n|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP|BM....\0\0\0\0"
    rb"|....ftyp(avi[fs]|hei[cx]|mif1)",
    re.DOTALL,
)


def suffix_of(name: str) -> str:
    return name[name.rfind(".") :].lower()  # Several times faster than `os.path.splitext`.


def has_image_suffix(name: str) -> bool:
    """Whether the name promises a picture, so that failing to read it is worth a report."""
    return suffix_of(name) in _LISTED_SUFFIXES


def may_hide_an_image(name: str) -> bool:
    return suffix_of(name) not in _OTHER_SUFFIXES


def starts_like_an_image(header: bytes) -> bool:
    return bool(_SIGNATURES.match(header))


def is_raw(name: str) -> bool:
    """Most RAW files are TIFF inside, and would be misread as their tiny preview."""
    return suffix_of(name) in _RAW_SUFFIXES


def unsupported_reason(header: bytes) -> str | None:
    if header.startswith((b"\xff\x0a", b"\0\0\0\x0cJXL ")):
        return _JXL_REASON
    if header[8:11] in (b"CR\x02", b"crx") or header.startswith((b"FUJIFILM", b"IIRO", b"IIU\0")):
        return RAW_REASON
    return None


def formats_for(header: bytes) -> tuple[str, ...]:
    """The Pillow decoders to try. Others, such as EPS, would run external programs."""
    if header[4:8] == b"ftyp":
        _register_heif()
        return ("AVIF", "HEIF")
    return ("JPEG", "PNG", "GIF", "BMP", "PPM", "WEBP", "TIFF")


@cache
def _register_heif() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener(thumbnails=False)
