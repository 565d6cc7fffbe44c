"""Which kinds of file are read, and how each is recognised."""

import platform
import re
from typing import NamedTuple

from cbir_index.advice import install_line

HEADER_BYTES = 400  # enough for three packets of a transport stream


class Kind(NamedTuple):
    """A file format. Its `decoder`, a class in `decoders`, may need a `library` of an extra."""

    name: str
    decoder: str
    suffixes: str
    signature: bytes
    library: str | None = None

    @property
    def without_extra(self) -> str:
        """Why such a file is skipped, if the library is not installed."""
        lack = f"{self.name} needs the media extra"
        if self.library == "pylibjxl" and platform.machine() in ("aarch64", "ARM64"):
            return f"{lack}; here that has no wheel of pylibjxl, so build it from its source"
        return f"{lack}; run {install_line('media')}"


# FFmpeg is told the container. Left to guess, it would follow a playlist to other files and hosts.
VIDEO_CONTAINERS = {
    "mov": rb"....(ftyp(?!M4[ABP] )|moov|mdat|wide....mdat|free|skip|pnot)",
    "matroska": rb"\x1a\x45\xdf\xa3",
    "avi": rb"RIFF....AVI ",
    # Three packets' sync bytes and flags, which no text has.
    "mpegts": rb"(G..[\x10-\x3f].{184}){2}G|(....G..[\x10-\x3f].{184}){2}....G",
    "mpeg": rb"\0\0\x01\xba",
    "asf": rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",
    "flv": rb"FLV\x01",
    "mxf": rb"\x06\x0e\x2b\x34\x02\x05\x01\x01\x0d\x01\x02",
    "dv": rb"\x1f\x07\0[\x3f\xbf]",
    "ogg": rb"OggS",
}
RAW = Kind(
    "camera RAW",
    "raw:Raw",
    ".3fr .arw .cr2 .cr3 .crw .dcr .dng .erf .iiq .kdc .mef .mos .mrw .nef .nrw .orf .pef .raf "
    ".raw .rw2 .rwl .sr2 .srf .srw .x3f",
    rb"II\*\0....CR\x02|....ftypcrx |FUJIFILM|IIR[OS]|MMOR|IIU\0|II\x1a\0\0\0HEAPCCDR|\0MRM|FOVb",
    "rawpy",
)
TIFF = Kind("TIFF", "tiff:Tiff", ".tif .tiff", rb"II[*+]\0|MM\0[*+]")
VIDEO = Kind(
    "video",
    "video:Video",
    # Not .ts, which is mostly TypeScript. A transport stream is found by its signature.
    ".3g2 .3gp .avi .dv .flv .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf .ogv .webm .wmv",
    b"|".join(VIDEO_CONTAINERS.values()),
    "av",
)
# The first whose signature fits decides.
KINDS = (
    Kind("JPEG", "jpeg:Jpeg", ".jpg .jpeg .jpe .jfif .mpo", rb"\xff\xd8\xff"),
    Kind("PNG", "png:Png", ".png .apng", rb"\x89PNG\r\n"),
    Kind(
        "HEIC or AVIF",
        "heif:Heif",
        ".avif .heic .heif .hif",
        rb"....ftyp(avi[fs]|hei[cxms]|hev[cxms]|m[is]f1)",
    ),
    Kind(
        "WebP, GIF, BMP or PPM",
        "plain:PillowMedia",
        ".webp .gif .bmp .ppm .pgm .pbm",
        rb"RIFF....WEBP|GIF8[79]a|BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0|P[1-6f]\s+[#\d]",
    ),
    Kind("JPEG XL", "jxl:JpegXl", ".jxl", rb"\xff\x0a|\0\0\0\x0cJXL ", "pylibjxl"),
    RAW,
    TIFF,
    VIDEO,
)
# Pictures that nothing here reads. They are listed as skipped, so that none vanishes unsaid.
UNSUPPORTED = {".jp2": "JPEG 2000", ".psd": "Photoshop"}

_BY_SUFFIX = {suffix: kind for kind in KINDS for suffix in kind.suffixes.split()}
_SIGNATURES = [(re.compile(kind.signature, re.DOTALL), kind) for kind in KINDS]
# Common beside photos, and never a picture of the user's: not worth opening.
_OTHER = ".aae .csv .db .dop .html .ini .json .lrf .lrv .m4a .mp3 .pdf .pp3 .thm .wma .xml .xmp"
_OTHER_SUFFIXES = frozenset(_OTHER.split())
# Signatures that other files have by chance, or that sound alone has too. They need their suffix.
_WEAK = re.compile(rb"\xff\x0a|OggS|....(free|skip)|\x30\x26|\x1a\x45|\0\0\x01", re.DOTALL)


def suffix_of(name: str) -> str:
    return name[name.rfind(".") :].lower()  # Several times faster than `os.path.splitext`.


def kind_by_name(name: str) -> Kind | None:
    return _BY_SUFFIX.get(suffix_of(name))


def kind_by_header(header: bytes) -> Kind | None:
    return next((kind for signature, kind in _SIGNATURES if signature.match(header)), None)


def has_image_suffix(name: str) -> bool:
    """Whether the name promises a picture, so that failing to read it is worth a report."""
    return (suffix := suffix_of(name)) in _BY_SUFFIX or suffix in UNSUPPORTED


def may_hide_an_image(name: str) -> bool:
    return suffix_of(name) not in _OTHER_SUFFIXES


def starts_like_an_image(header: bytes) -> bool:
    kind = kind_by_header(header)
    return kind is not None and not (kind.library and _WEAK.match(header))


def is_raw(name: str) -> bool:
    return kind_by_name(name) is RAW


def is_video(name: str) -> bool:
    return kind_by_name(name) is VIDEO
