"""A user's file as a reply: whole or in ranges, and never as something that a browser would run."""

import os
import re
from collections.abc import Iterator
from typing import BinaryIO
from urllib.parse import quote

from fastapi.responses import Response, StreamingResponse

from cbir_index.media.formats import HEADER_BYTES, VIDEO_CONTAINERS
from cbir_index.text import printable
from cbir_index.web.replies import failure

# What browsers show, by its first bytes. All else is a download, whatever its name says.
_SHOWN = {
    "image/jpeg": rb"\xff\xd8\xff",
    "image/png": rb"\x89PNG\r\n",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "image/bmp": rb"BM",
    "image/avif": rb"....ftypavi[fs]",
    "video/mp4": rb"(?!....ftyp(hei|hev|m[is]f1|crx))" + VIDEO_CONTAINERS["mov"],
    "video/webm": VIDEO_CONTAINERS["matroska"],
}
_OTHER = "application/octet-stream"
_RANGE = re.compile(r"bytes=(?:([0-9]{1,18})-([0-9]{0,18})|-([0-9]{1,18}))")
_CHUNK_BYTES = 1 << 18


def file_reply(file: BinaryIO, name: str, tag: str, wanted: str | None, *, save: bool) -> Response:
    """Send an open file, or the one range that is `wanted`, and close it.

    Starlette's `FileResponse` would open the path again, and so perhaps another file.
    """
    size, header = os.fstat(file.fileno()).st_size, file.read(HEADER_BYTES)
    kind = next((x for x, start in _SHOWN.items() if re.match(start, header, re.DOTALL)), _OTHER)
    headers = download_headers(name, inline=not save and kind != _OTHER)
    headers |= {"etag": tag, "accept-ranges": "bytes"}
    start, end = 0, size
    if ranged := _RANGE.fullmatch(wanted or ""):
        first, last, tail = ranged.groups()
        start = max(0, size - int(tail)) if tail else int(first)
        end = min(size, int(last) + 1) if last else size
        if start >= end:
            file.close()
            refusal = failure(416, f"the file has {size} bytes")
            refusal.headers["content-range"] = f"bytes */{size}"
            return refusal
        headers["content-range"] = f"bytes {start}-{end - 1}/{size}"
    headers["content-length"] = str(end - start)
    return StreamingResponse(_chunks(file, start, end), 206 if ranged else 200, headers, kind)


def download_headers(name: str, *, inline: bool = False) -> dict[str, str]:
    """With the sandbox, even a file that a browser took for a page would run no script."""
    how, spelled = "inline" if inline else "attachment", quote(printable(name), safe="")
    return {
        "content-disposition": f"{how}; filename*=UTF-8''{spelled}",
        "content-security-policy": "sandbox allow-downloads",
    }


def _chunks(file: BinaryIO, start: int, end: int) -> Iterator[bytes]:
    with file:
        file.seek(start)
        for place in range(start, end, _CHUNK_BYTES):
            yield file.read(min(_CHUNK_BYTES, end - place))
