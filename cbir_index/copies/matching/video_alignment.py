"""Whether one video is another, or a stretch of it, by the thumbnails of their frames in order."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

import cv2
import numpy as np

from cbir_index.arrays import Array, Floats, unit_length
from cbir_index.copies.files import File, Survey
from cbir_index.copies.records import DIFFERENT, EDITED_COPY
from cbir_index.copies.tables import Finding, Pair, pair_of
from cbir_index.errors import ImageError
from cbir_index.extractors.classic import FEATURES
from cbir_index.media.decoders.registry import open_media
from cbir_index.media.source import open_bytes
from cbir_index.progress import Progress
from cbir_index.store.index.neighbours import nearest_among
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.workers.pools import local_pool, map_batches

_SIDE, _RATE = 16, 10  # of the thumbnails: pixels, and how many a second
_BLANK, _NOISE = 4, 8  # grey levels: the spread of an empty frame, and what damps a faint one's
_NEIGHBOURS, _VOTES = 6, 3
_SAME_SCENE = 0.99  # the cosine that a coarser coding of one frame has
# Both lie between what filmed clips scored with their conversions, and with other clips.
_LEAST_COSINE = 0.94  # 0.96 or more, against 0.91
_MOST_DIFFERENCE = 0.5  # of a frame's spread: 0.32 at most, against 1.5
_REACH = 2  # thumbnails either way, over which change is measured
_SLACK, _SLACK_SHARE = 4, 0.02  # thumbnails that may differ, as at a cut between key frames


def likely_pairs(snapshot: Snapshot, videos: Iterable[File]) -> set[Pair]:
    """The videos whose indexed frames are about as near to each other as to their own next ones."""
    contents = {video.row: video.content for video in videos}
    rows = np.flatnonzero(snapshot.with_frames(np.isin(np.arange(snapshot.rows), [*contents])))
    features = unit_length(snapshot.take(FEATURES, rows).astype(np.float32))
    files, kept = snapshot.file_rows(rows).tolist(), [0]
    for place, vector in enumerate(features):  # A still scene would be its own neighbours.
        if files[place] != files[kept[-1]] or vector @ features[kept[-1]] < _SAME_SCENE:
            kept.append(place)
    vectors, owners = features[kept], [contents[files[place]] for place in kept]
    votes, frames = Counter[Pair](), Counter(owners)
    for own, cosines, nearest in zip(
        owners, *nearest_among(vectors, vectors, _NEIGHBOURS), strict=True
    ):
        alike = {owners[each] for each in nearest[cosines >= _LEAST_COSINE]}
        votes.update(pair_of(own, other) for other in alike - {own})
    return {x for x, count in votes.items() if count >= min(_VOTES, frames[x[0]], frames[x[1]])}


class VideoMatcher:
    """Verifies pairs of videos, and decodes each video once."""

    def __init__(self, videos: Mapping[str, File], survey: Survey, progress: Progress) -> None:
        self._videos, self._survey, self._progress = videos, survey, progress
        self._thumbnails: dict[str, Array] = {}

    def verify(self, pairs: Iterable[Pair]) -> Iterator[dict[Pair, Finding]]:
        """Findings, as they come. A pair with a video that cannot be read gets none."""
        waiting, known = sorted(pairs), self._thumbnails
        contents = dict.fromkeys(x for pair in waiting for x in pair if x not in known)
        files = self._survey.intact([self._videos[content] for content in contents])
        with local_pool(len(files)) as pool:
            batches = map_batches(pool, _read_all, files, crashed=lambda file: None)
            done = 0
            for batch, read in chain([((), {})], batches):
                known |= read
                ready = {pair for pair in waiting if all(x in known for x in pair)}
                waiting = [pair for pair in waiting if pair not in ready]
                yield {pair: _finding(pair, known) for pair in ready}
                self._progress("Comparing videos", done := done + len(batch), len(files))
        self._survey.unreadable.update(x.path for x in files if x.content not in known)


def _read_all(videos: Sequence[File]) -> dict[str, Array]:
    return {x.content: rows for x in videos if (rows := _thumbnails(x.path)) is not None}


def _thumbnails(path: str) -> Array | None:
    """Those from the first frame that is not blank to the last."""
    try:
        with open_bytes(path) as stream, open_media(stream, path) as media:
            squares = media.thumbnails(_SIDE, _RATE)
    except ImageError:
        return None
    shown = np.flatnonzero(squares.std(axis=(1, 2)) > _BLANK)
    return squares[shown[0] : shown[-1] + 1] if len(shown) else squares[:0]


def _finding(pair: Pair, thumbnails: Mapping[str, Array]) -> Finding:
    contents = sorted(pair, key=lambda content: len(thumbnails[content]))
    short, long = (thumbnails[content] for content in contents)
    # One container states a turn that another drops.
    turns = (np.rot90(short, quarters, axes=(1, 2)) for quarters in range(4))
    if not len(short) or not any(_runs_inside(each, long) for each in turns):
        return Finding(DIFFERENT, None)
    return Finding(EDITED_COPY, contents[1] if len(long) - len(short) > _SLACK else None)


def _runs_inside(short: Array, long: Array) -> bool:
    """Whether all of one sequence is in the other, at the offset where it fits best."""
    part = _normalised(short)
    whole = np.pad(_normalised(long), ((_SLACK + _REACH,) * 2, (0, 0)), "edge")
    start = int(cv2.matchTemplate(whole[_REACH:-_REACH], part, cv2.TM_SQDIFF).argmin())
    # The two were sampled at other instants, so a value may be off by as much as it is changing.
    around = np.stack([whole[start + step :][: len(part)] for step in range(2 * _REACH + 1)])
    low, high = around.min(axis=0), around.max(axis=0)
    excess = (np.abs(part - (low + high) / 2) - (high - low)).max(axis=1)
    allowed = min(_SLACK, len(part) // 4) + _SLACK_SHARE * len(part)
    return bool(np.sum(excess > _MOST_DIFFERENCE) <= allowed)


def _normalised(squares: Array) -> Floats:
    """A row for each, without its brightness and contrast, which conversions change."""
    rows = squares.reshape(len(squares), -1).astype(np.float32)
    return (rows - rows.mean(axis=1)[:, None]) / (rows.std(axis=1)[:, None] + _NOISE)
