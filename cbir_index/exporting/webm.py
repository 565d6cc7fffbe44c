"""A few seconds of any video as WebM, for a browser that cannot play the original."""

import io
import math
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from functools import cache
from itertools import chain
from typing import Any, BinaryIO

import av
import numpy as np
from av.container import OutputContainer
from PIL import Image, ImageFilter

from cbir_index.errors import ImageError, NotFoundError
from cbir_index.images.light import needs_conversion, relit
from cbir_index.media.decoders.base import Colors, WantedSize
from cbir_index.media.decoders.video import Video
from cbir_index.media.decoders.video_joins import restamped, seek_byte, video_packets

SECONDS = 3  # in a part, which is how long a seek waits for
_SIDE, _MOST_RATE, _BITS_A_PIXEL = 960, 30, 0.2  # One core encodes that faster than it plays.
_SOUND_RATE = 48_000
_MILLISECOND, _OPUS_DELAY_MS = Fraction(1, 1000), 7
_ENCODING = {"deadline": "realtime", "cpu-used": "8"}
_SEEK_BACK_SECONDS = (0, 2, 20, math.inf)  # Streams without an index land late.
_ROUNDING = 0.001
_COLOR_STEPS = 18  # along each side of the color table; 17 divides 255


def webm_part(file: BinaryIO, number: int) -> bytes:
    """The part that starts at `number * SECONDS`: VP8 and Opus, upright, in sRGB, timed from 0."""
    try:
        video = _Player(file)
        with video.resources:
            return video.part(number * SECONDS)
    except av.FFmpegError as error:
        raise ImageError(f"it cannot be converted ({error.strerror})", "the video") from error


class _Player(Video):
    def part(self, start: float) -> bytes:
        track, output = self._track, io.BytesIO()
        if (seconds := min(SECONDS, (self._duration or math.inf) - start)) <= 0:
            raise NotFoundError("the video ends before that part")
        track.cctx.thread_type = "AUTO"
        rate = min(_MOST_RATE, math.ceil(track.average_rate or _MOST_RATE))
        with av.open(output, "w", format="webm") as webm:
            pictures = self._pictures(start, math.ceil(seconds * rate), rate)
            _encode(webm, pictures, rate, self._sound(start, seconds))
        return output.getvalue()

    def _pictures(self, start: float, count: int, rate: int) -> Iterator[Image.Image]:
        """What shows at each of some even steps."""
        frames = self._frames_from(self._track, start)
        shown, coming, picture = next(frames, None), next(frames, None), None
        if shown is None or (coming is None and not self._duration and shown[0] < start):
            raise NotFoundError("the video ends before that part")
        for step in range(count):
            while coming and coming[0] <= start + (step + 0.5) / rate:
                shown, coming, picture = coming, next(frames, None), None
            yield (picture := picture or self._picture(*shown))

    def _picture(self, at: float, decoded: av.VideoFrame) -> Image.Image:
        wanted = WantedSize(lambda size: Fraction(min(_SIDE, max(size)), max(size)))
        frame = self._converted(at, decoded, wanted)
        image = frame.image
        if needs_conversion(frame.colors):
            image = image.filter(_color_table(frame.colors))
        turns = (
            Image.Transpose.TRANSPOSE,
            Image.Transpose.FLIP_LEFT_RIGHT,
            Image.Transpose.FLIP_TOP_BOTTOM,
        )
        for is_needed, turn in zip(frame.turn, turns, strict=True):
            image = image.transpose(turn) if is_needed else image
        return image

    def _sound(self, start: float, seconds: float) -> av.AudioFrame:
        """Stereo, with silence wherever there is none: a player stalls at a gap in any track."""
        samples = np.zeros((2, math.ceil(seconds * _SOUND_RATE)), np.float32)
        resampler, place = av.AudioResampler("fltp", "stereo", _SOUND_RATE), None
        track = next((each for each in self._container.streams.audio if each.cctx), None)
        with suppress(ValueError):  # The sound changes its format on the way.
            for at, frame in self._frames_from(track, start) if track else ():
                place = round((at - start) * _SOUND_RATE) if place is None else place
                for block in (each.to_ndarray() for each in resampler.resample(frame)):
                    room = samples[:, max(0, place) : max(0, place + block.shape[1])]
                    room[:] = block[:, max(0, -place) :][:, : room.shape[1]]
                    place += block.shape[1]
                if place >= samples.shape[1]:
                    break
        sound = av.AudioFrame.from_ndarray(samples, "fltp", "stereo")
        sound.sample_rate, sound.pts = _SOUND_RATE, 0
        return sound

    def _frames_from(self, track: Any, start: float) -> Iterator[tuple[float, Any]]:
        """A track's frames with their times, beginning no later than `start` if it does."""
        if self._joined:  # Its time stamps are no guide for seeking.
            seek_byte(self._container, 0)
            packets = restamped(video_packets(self._container, track))
            early = start - _SEEK_BACK_SECONDS[-2]
            return self._decoded(track, (x for x in packets if self._time(x, early) >= early))
        for back in _SEEK_BACK_SECONDS:
            stamp = (self._origin + max(start - back, -1)) / (self._track.time_base or 1)
            with suppress(av.FFmpegError):
                self._container.seek(int(stamp), stream=self._track)
            frames = self._decoded(track, video_packets(self._container, track))
            if (first := next(frames, None)) and (first[0] <= start + _ROUNDING or back > start):
                return chain([first], frames)
            if not first and track is not self._track:  # The sound has ended.
                break
        return iter(())

    def _decoded(self, track: Any, packets: Iterator[Any]) -> Iterator[tuple[float, Any]]:
        track.cctx.flush_buffers()
        at, step = 0.0, 1 / float(self._track.average_rate or _MOST_RATE)
        for packet in chain(packets, [None]):
            with suppress(av.FFmpegError):  # A damaged stretch is passed over.
                for frame in track.cctx.decode(packet):
                    frame.time_base = track.time_base
                    yield (at := self._time(frame, at + step)), frame

    def _time(self, timed: Any, default: float) -> float:
        return default if timed.pts is None else float(timed.pts * timed.time_base) - self._origin

    @property
    def _origin(self) -> float:
        return float((self._track.start_time or 0) * (self._track.time_base or 0))


def _encode(
    webm: OutputContainer, pictures: Iterator[Image.Image], rate: int, sound: av.AudioFrame
) -> None:
    first = next(pictures)
    video: Any = webm.add_stream("libvpx", rate, _ENCODING)
    video.cctx.width, video.cctx.height = first.size
    video.cctx.time_base, video.cctx.thread_count = _MILLISECOND, 1
    video.cctx.bit_rate = round(_BITS_A_PIXEL * first.width * first.height * rate)
    audio = webm.add_stream("libopus", _SOUND_RATE, layout="stereo")
    webm.mux(audio.encode(sound) + audio.encode(None))
    for step, picture in enumerate(chain([first], pictures)):
        frame = av.VideoFrame.from_ndarray(np.asarray(picture), "rgb24")
        frame.pts, frame.time_base = round(1000 * step / rate), _MILLISECOND
        webm.mux(_sorted_earlier(video.encode(frame)))
    webm.mux(_sorted_earlier(video.encode(None)))


def _sorted_earlier(packets: list[Any]) -> list[Any]:
    """FFmpeg delays sound only after sorting it in, and Chromium refuses blocks out of order."""
    for packet in packets:
        packet.dts = packet.pts - _OPUS_DELAY_MS
    return packets


@cache
def _color_table(colors: Colors) -> ImageFilter.Color3DLUT:
    """Faster than the formulas, and the same for all frames, so that brightness does not pump."""
    steps = np.linspace(0, 255, _COLOR_STEPS).round().astype(np.uint8)
    grid = np.stack(np.meshgrid(steps, steps, steps, indexing="ij")[::-1], axis=-1)
    return ImageFilter.Color3DLUT(_COLOR_STEPS, relit(grid, colors).ravel() / 255)
