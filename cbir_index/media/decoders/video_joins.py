"""MPEG streams that were joined end to end, so that their time stamps start again at each clip."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TypeAlias

import av
import numpy as np
from av.container import InputContainer

Packet: TypeAlias = "av.Packet[av.VideoStream]"

_JUMP_SECONDS = 10  # FFmpeg's own `dts_delta_threshold`
# Each probe lies a fifth further in than the last, so a short first clip shows as well as a long.
_FIRST_PROBE, _PROBE_RATIO = 4096, 1.2
_RATE_SPREAD = 4  # how far below its median a recording's bit rate may fall


def video_packets(container: InputContainer, track: av.VideoStream) -> Iterator[Packet]:
    with suppress(av.FFmpegError):  # A recording that broke off plays up to there.
        yield from (packet for packet in container.demux(track) if packet.size)


def seek_byte(container: InputContainer, position: int) -> None:
    container.seek(position, unsupported_byte_offset=True)  # MPEG's streams do support it.


def is_joined(container: InputContainer, track: av.VideoStream) -> bool:
    """Whether time runs back or leaps between probes, which read little of a large file."""
    probes, position, size = [], 0, container.size or 0
    while position < size:
        seek_byte(container, position)
        stamps = (each.dts for each in video_packets(container, track) if each.dts is not None)
        if (stamp := next(stamps, None)) is not None:
            probes.append((position, float(stamp * (track.time_base or 0))))
        ahead = min(position * (_PROBE_RATIO - 1), (size - position) / 2)
        position += max(_FIRST_PROBE, int(ahead))
    seek_byte(container, 0)
    if len(probes) < 2:
        return False
    sizes, seconds = np.diff(probes, axis=0).T
    longest = _JUMP_SECONDS + _RATE_SPREAD * np.median(seconds / sizes) * sizes
    return bool(((seconds < 0) | (seconds > longest)).any())


def restamped(packets: Iterable[Packet]) -> Iterator[Packet]:
    """The packets, with each clip's time stamps moved to follow those of the clip before."""
    offset, last, end = 0, None, 0
    for packet in packets:
        if packet.dts is not None:
            shown = packet.dts if packet.pts is None else packet.pts
            if last is not None and not 0 <= (packet.dts - last) * packet.time_base < _JUMP_SECONDS:
                offset = end - shown
            last, packet.dts, packet.pts = packet.dts, packet.dts + offset, shown + offset
            end = max(end, shown + offset + (packet.duration or 1))
        yield packet
