"""Video, through FFmpeg's libraries."""

import re
import struct
from collections.abc import Iterator
from functools import cached_property
from typing import BinaryIO

import av
import numpy as np
from av.video.reformatter import Colorspace, Interpolation, VideoReformatter
from PIL import Image

from cbir_index.arrays import Array
from cbir_index.errors import ImageError
from cbir_index.media.boxes import embedded_xmp
from cbir_index.media.decoders.base import Colors, Frame, Media, Orientation, Readers, WantedSize
from cbir_index.media.decoders.plain import block_readers
from cbir_index.media.decoders.video_joins import (
    Packet,
    is_joined,
    restamped,
    seek_byte,
    video_packets,
)
from cbir_index.media.decoders.video_sampling import (
    every_frame,
    frame_among,
    frame_at,
    sample_frames,
)
from cbir_index.media.decoders.video_selection import distinct_frames
from cbir_index.media.formats import HEADER_BYTES, VIDEO_CONTAINERS
from cbir_index.media.tags.avchd import START_BYTES, avchd_tags
from cbir_index.media.tags.quicktime import quicktime_tags

_DECODER_BYTES = 24  # a pixel: some 16 reference frames
_AVERAGING = Interpolation.AREA | Interpolation.FULL_CHR_H_INT | Interpolation.ACCURATE_RND
_UNSTATED_MATRIX, _HIGH_DEFINITION = 2, 720
_INSTANTS, _MOST_SECONDS = 3, 4 * 3600  # The limit bounds the memory of thumbnails.


class Video(Media):
    is_video = True

    def __init__(self, stream: BinaryIO) -> None:
        super().__init__(stream)
        header = stream.read(HEADER_BYTES)
        stream.seek(0)
        self._kind = next(
            name for name, start in VIDEO_CONTAINERS.items() if re.match(start, header, re.DOTALL)
        )
        try:
            self._container = av.open(stream, "r", format=self._kind)
        except av.FFmpegError as error:
            raise ImageError(f"damaged or cut short ({str(error.strerror).lower()})") from error
        self.resources.enter_context(self._container)
        self._reformatter = VideoReformatter()

    @property
    def _track(self) -> av.VideoStream:
        cover = av.stream.Disposition.attached_pic
        tracks = [each for each in self._container.streams.video if not each.disposition & cover]
        if not tracks:
            raise ImageError("it holds sound only, or no picture")
        if not (readable := [each for each in tracks if each.cctx]):
            raise ImageError("video in a codec that FFmpeg cannot decode")
        return max(readable, key=lambda each: each.cctx.width * each.cctx.height)

    @cached_property
    def _joined(self) -> bool:
        return self._kind in ("mpeg", "mpegts") and is_joined(self._container, self._track)

    def _packets(self) -> Iterator[Packet]:
        if not self._joined:
            return video_packets(self._container, self._track)
        seek_byte(self._container, 0)
        return restamped(video_packets(self._container, self._track))

    @cached_property
    def _duration(self) -> float | None:
        track = self._track
        if self._joined:  # The stated one runs from the first clip's start to the last one's end.
            end = max((each.pts or 0) + (each.duration or 0) for each in self._packets())
            return float((end - (track.start_time or 0)) * (track.time_base or 0))
        if track.duration and track.time_base:
            return float(track.duration * track.time_base)
        return self._container.duration / av.time_base if self._container.duration else None

    def frame(self, wanted: WantedSize, at: float | None = None) -> Frame:
        """By default the middle one, since the first is often black."""
        track, at = self._ready_track(), (self._duration or 0) / 2 if at is None else at
        if self._joined:
            found = frame_among(self._packets(), track, at)
        else:
            found = frame_at(self._container, track, at)
        if found is None:
            raise ImageError("damaged or cut short (no frame can be decoded)")
        return self._converted(*found, wanted)

    def frames(self, wanted: WantedSize) -> list[Frame]:
        duration = self._duration  # Finding it may read the packets too.
        samples = sample_frames(self._packets(), self._ready_track(), duration)
        if not (frames := [self._converted(*sample, wanted) for sample in samples]):
            raise ImageError("damaged or cut short (no frame can be decoded)")
        return distinct_frames(frames, duration)

    def thumbnails(self, side: int, rate: int) -> Array:
        times, shown = [], bytearray()
        for at, frame in every_frame(self._packets(), self._ready_track()):
            small = self._reformatter.reformat(frame, side, side, "gray", interpolation=_AVERAGING)
            times.append(at)
            shown += small.to_ndarray().tobytes()
        # Each is the mean of what shows at some instants, which evens out rates of frames.
        steps = np.arange(0, min(max(times), _MOST_SECONDS) + 1 / rate, 1 / rate)
        instants = steps[:, None] + (np.arange(_INSTANTS) + 0.5) / (rate * _INSTANTS)
        places = np.searchsorted(np.maximum.accumulate(times)[1:], instants)
        frames = np.frombuffer(shown, np.uint8).reshape(-1, side, side)
        return (frames[places].sum(axis=1, dtype=np.uint16) // _INSTANTS).astype(np.uint8)

    def _ready_track(self) -> av.VideoStream:
        track = self._track
        self.make_room((track.cctx.width, track.cctx.height), _DECODER_BYTES)
        track.cctx.thread_type = "AUTO"
        return track

    def _converted(self, at: float, frame: av.VideoFrame, wanted: WantedSize) -> Frame:
        size = round(frame.width * (self._track.sample_aspect_ratio or 1)), frame.height
        turn = _turn(frame)
        width, height = wanted.least_size(size, turn)
        # Players take high definition without a stated matrix for BT.709, and FFmpeg for BT.601.
        assumed = frame.colorspace == _UNSTATED_MATRIX and min(size) >= _HIGH_DEFINITION
        small = self._reformatter.reformat(
            frame,
            width,
            height,
            "rgb24",
            src_colorspace=Colorspace.ITU709 if assumed else None,
            interpolation=_AVERAGING,
            threads=1,
        )
        colors = Colors(None, frame.color_primaries, frame.color_trc)
        return Frame(Image.fromarray(small.to_ndarray()), size, turn, colors, at=round(at, 3))

    def readers(self) -> Readers:
        tags = self._track.metadata | self._container.metadata
        position = self.stream.tell()  # FFmpeg reads on from there.
        xmp = embedded_xmp(self.stream) if self._kind == "mov" else None
        self.stream.seek(0)
        start = self.stream.read(START_BYTES) if self._kind == "mpegts" else b""
        self.stream.seek(position)
        return block_readers(None, xmp) | {
            "quicktime": lambda: quicktime_tags(tags, round(self._duration or 0, 3)),
            "avchd": lambda: avchd_tags(start),
        }

    def count_frames(self) -> int:
        return self._track.frames or sum(1 for _ in self._packets())


def _turn(frame: av.VideoFrame) -> Orientation:
    """By the display matrix, which can also mirror."""
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return Orientation()
    a, b, _, c, d = struct.unpack_from("=5i", bytes(matrix))
    return Orientation(True, c < 0, b < 0) if abs(b) > abs(a) else Orientation(False, a < 0, d < 0)
