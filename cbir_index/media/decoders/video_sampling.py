"""Frames at even steps through a video, decoding as few others as its key frames allow."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import TypeAlias

import av
from av.container import InputContainer

from cbir_index.media.decoders.video_joins import Packet, video_packets

Sample: TypeAlias = tuple[float, av.VideoFrame]  # seconds from the start, and the frame

_STEP_SECONDS = 1.0
_MOST_SAMPLES = 240  # A longer video takes longer steps.
_EARLY = 0.75  # of a step: a frame that comes so soon is taken, since the next may be skipped
_NEAR_KEY = 1.4  # steps before a key frame, within which nothing else is worth decoding
_MOST_BUFFERED_BYTES = 50_000_000
_SEEK_BACK_SECONDS = (0, 2, 20, math.inf)  # Streams without an index land late.
_ROUNDING = 0.001


class _Clock:
    def __init__(self, track: av.VideoStream) -> None:
        self._start, self._tick = track.start_time or 0, float(track.time_base or 0)
        self._frame_seconds = 1 / float(track.average_rate or 25)
        self._last = -self._frame_seconds

    def seconds(self, stamp: int | None) -> float:
        """What has no time stamp follows what came before."""
        known = stamp is not None and self._tick
        self._last = (
            ((stamp or 0) - self._start) * self._tick if known else self._last + self._frame_seconds
        )
        return self._last

    def shown_at(self, packet: Packet) -> float:
        return self.seconds(packet.dts if packet.pts is None else packet.pts)

    def stamp(self, seconds: float) -> int:
        return self._start + int(seconds / self._tick)


def sample_frames(
    packets: Iterable[Packet], track: av.VideoStream, duration: float | None
) -> Iterator[Sample]:
    step = max(_STEP_SECONDS, (duration or 0) / _MOST_SAMPLES)
    # Neither the frames that no other refers to nor the deblocking filter show at working size.
    track.cctx.options = {"skip_loop_filter": "all"}
    track.cctx.skip_frame = "NONREF"
    clock, last, due, taken = _Clock(track), -math.inf, 0.0, 0
    for frame in _decode(track, _needed_packets(packets, track, step)):
        at = max(0, clock.seconds(frame.pts))
        if at - (last if frame.key_frame else due - step) >= _EARLY * step:
            yield at, frame
            # Steps count from the key frame, as `_needed_packets` expects them to.
            due = at + step if frame.key_frame else max(due, at - step / 2) + step
            last, taken = at, taken + 1
            if taken % (2 * _MOST_SAMPLES) == 0:  # The file stated no length, or a wrong one.
                step *= 8


def every_frame(packets: Iterable[Packet], track: av.VideoStream) -> Iterator[Sample]:
    clock = _Clock(track)
    return ((clock.seconds(frame.pts), frame) for frame in _decode(track, packets))


def _needed_packets(
    packets: Iterable[Packet], track: av.VideoStream, step: float
) -> Iterator[Packet]:
    """Of each run of packets from one key frame to the next, those up to its last sample."""
    clock, covered = _Clock(track), -math.inf
    run: list[tuple[float, Packet]] = []
    buffered = 0

    def needed(until: float) -> list[Packet]:
        nonlocal covered
        if not run:
            return []
        start = run[0][0]
        last_sample = start + max(0, (until - start) // step) * step
        if last_sample - covered < _EARLY * step:
            return []
        covered = last_sample
        reach = start if last_sample == start else last_sample + _ROUNDING
        count = max(place for place, (at, _) in enumerate(run) if at <= reach)
        return [packet for _, packet in run[: count + 1 if reach > start else 1]]

    for packet in packets:
        at = clock.shown_at(packet)
        if packet.is_keyframe and not packet.is_discard:
            yield from needed(at - _NEAR_KEY * step)
            run, buffered = [], 0
        elif buffered > _MOST_BUFFERED_BYTES:
            yield from (each for _, each in run)
            run, buffered, covered = [], 0, -math.inf
        run.append((at, packet))
        buffered += packet.size
    yield from needed(max((at for at, _ in run), default=0))


def frame_at(container: InputContainer, track: av.VideoStream, at: float) -> Sample | None:
    """The first frame from `at` on, or the last of all."""
    clock, found = _Clock(track), None
    for back in _SEEK_BACK_SECONDS:
        with suppress(av.FFmpegError):
            container.seek(clock.stamp(max(at - back, -1)), stream=track)
        found = None
        for frame in _decode(track, video_packets(container, track)):
            began_late = found is None and back < math.inf
            found = max(0, clock.seconds(frame.pts)), frame
            if found[0] >= at - _ROUNDING:
                if began_late and found[0] > at + _ROUNDING:
                    break
                return found
        else:
            if found:
                return found
    return found


def frame_among(packets: Iterator[Packet], track: av.VideoStream, at: float) -> Sample | None:
    """As `frame_at`, by reading up to there, where time stamps are no guide for seeking."""
    clock, found = _Clock(track), None
    run: list[Packet] = []
    for packet in packets:
        passed = clock.shown_at(packet) > at + _ROUNDING
        if packet.is_keyframe and not passed:
            run.clear()
        run.append(packet)
        if passed:
            break
    for frame in _decode(track, chain(run, packets)):
        found = max(0, clock.seconds(frame.pts)), frame
        if found[0] >= at - _ROUNDING:
            break
    return found


def _decode(track: av.VideoStream, packets: Iterable[Packet]) -> Iterator[av.VideoFrame]:
    for packet in packets:
        with suppress(av.FFmpegError):
            yield from track.cctx.decode(packet)
    with suppress(av.FFmpegError):
        yield from track.cctx.decode(None)
