"""The time that AVCHD camcorders write into the H.264 stream, in a message named MDPM."""

import re

from cbir_index.media.tags import values as clean
from cbir_index.media.tags.values import Tags

START_BYTES = 1 << 16  # The message precedes the first picture.

_MESSAGE = bytes.fromhex("17ee8c60f84d11d98cd60800200c9a66") + b"MDPM"
_PACKET, _HAS_ADAPTATION = 188, 0x20
_ENTRY, _YEAR_AND_MONTH, _DAY_AND_TIME = 5, 0x18, 0x19
_ESCAPE = re.compile(b"(?<=\0\0)\3")  # H.264 puts it where data would look like a start code


def avchd_tags(start: bytes) -> Tags:
    """What the start of a transport stream says. Its digits are binary-coded decimals."""
    message = _ESCAPE.sub(b"", _payload(start).partition(_MESSAGE)[2][: 256 * _ENTRY])
    places = range(1, min(len(message), 1 + sum(message[:1]) * _ENTRY), _ENTRY)
    entries = {message[at]: message[at + 1 : at + _ENTRY].hex() for at in places}
    month, time = entries.get(_YEAR_AND_MONTH, "")[2:], entries.get(_DAY_AND_TIME, "")
    digits = re.fullmatch(r"(\d{8})(\d{6})", month + time)
    return Tags(taken=clean.moment(" ".join(digits.groups())) if digits else None)


def _payload(stream: bytes) -> bytes:
    """The packets without their headers, which may cut a message in two."""
    stamp = 0 if stream[: 3 * _PACKET : _PACKET] == b"GGG" else 4  # M2TS has one before each.
    starts = range(stamp, len(stream) - _PACKET + 1, _PACKET + stamp)
    packets = (stream[at : at + _PACKET] for at in starts)
    return b"".join(each[5 + each[4] if each[3] & _HAS_ADAPTATION else 4 :] for each in packets)
