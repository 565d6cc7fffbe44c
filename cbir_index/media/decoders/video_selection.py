"""The few frames that stand for a video."""

import numpy as np
from PIL import Image

from cbir_index.arrays import Array
from cbir_index.media.decoders.base import Frame

MOST_FRAMES = 120

# Frames are compared at this size, by the root mean square of their difference in 8-bit levels.
_SKETCH = (32, 32)
_SAME = 3.0  # Coding noise in a still scene stays under 2.
_BLANK = 2.0  # the spread of a frame in the middle of a fade
_STRICTER = 1.25


def distinct_frames(frames: list[Frame], duration: float | None) -> list[Frame]:
    """The middle frame of each stretch that looks the same, unless an earlier one shows it."""
    sketches = np.stack(
        [np.asarray(each.image.resize(_SKETCH, Image.Resampling.BOX), "f4") for each in frames]
    )
    shown = np.flatnonzero(sketches.std(axis=(1, 2)).max(axis=1) > _BLANK)
    places = shown if len(shown) else np.arange(len(frames))
    flat = sketches[places].reshape(len(places), -1)
    apart = np.stack([np.sqrt(np.square(flat - each).mean(axis=1)) for each in flat])
    times = np.array([each.at for each in frames])
    spans = np.stack([times, np.r_[times[1:], max(times[-1], duration or 0)]], axis=1)[places]
    same = _SAME
    while len(chosen := _choose(apart, spans, same)) > MOST_FRAMES:
        same *= _STRICTER
    # Raising the bar can overshoot where all frames differ alike. Even steps fill the room then.
    if same > _SAME and len(chosen) < MOST_FRAMES // 2:
        chosen = np.linspace(0, len(places) - 1, MOST_FRAMES).round().astype(int).tolist()
    return [frames[places[each]] for each in chosen]


def _choose(apart: Array, spans: Array, same: float) -> list[int]:
    """Each frame spans the time up to the next, and the steps between them are not even."""
    chosen: list[int] = []
    start = 0
    for end in range(1, len(apart) + 1):
        if end == len(apart) or apart[start, end] > same:
            halfway = (spans[start, 0] + spans[end - 1, 1]) / 2
            middle = start + int(np.abs(spans[start:end, 0] - halfway).argmin())
            if not (apart[middle, chosen] <= same).any():
                chosen.append(middle)
            start = end
    return chosen
