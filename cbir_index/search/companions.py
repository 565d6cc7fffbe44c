"""One hit for one shot: a RAW, or a Live Photo's clip, gives way to the still beside it."""

import os

import numpy as np

from cbir_index.arrays import Ints
from cbir_index.media.pairs import Shot, accompanies, may_accompany, still_paths
from cbir_index.search.dates import recorded_times
from cbir_index.search.scope import Ranking, Scope
from cbir_index.store.index.snapshot import Snapshot


def best_shots(scope: Scope, ranking: Ranking) -> Ranking:
    """The first k shots of a sorted ranking, or more. Only as many files are looked at."""
    count = scope.k
    while True:
        shots = _one_for_each_shot(scope, ranking.take(slice(count)))
        if len(shots.rows) >= scope.k or count >= len(ranking.rows):
            return shots
        count *= 2


def _one_for_each_shot(scope: Scope, ranking: Ranking) -> Ranking:
    """The still takes the better place of the two. If it is the query, neither is a hit."""
    snapshot, rows = scope.snapshot, ranking.rows.copy()
    stills = _stills(snapshot, snapshot.file_rows(rows))
    replaced = stills >= 0
    if not replaced.any():
        return ranking
    if scope.allowed is not None:  # A filter may ask for just the RAW files, or the videos.
        replaced &= scope.allowed[stills]
    rows[replaced] = stills[replaced]
    firsts = np.sort(np.unique(rows, return_index=True)[1])
    return ranking._replace(rows=rows).take(firsts[scope.admits(rows[firsts])])


def _stills(snapshot: Snapshot, files: Ints) -> Ints:
    """For each file, the row of the still that it accompanies, or -1."""
    found = np.full(len(files), -1)
    guesses = [
        (place, still)
        for place, path in enumerate(snapshot.paths(files))
        if may_accompany(path)
        for still in still_paths(path)
    ]
    if guesses:
        places, paths = zip(*guesses, strict=True)
        rows = snapshot.rows_of_paths(paths)
        owners, rows = np.array(places)[rows >= 0], rows[rows >= 0]
        pairs = zip(_shots(snapshot, files[owners]), _shots(snapshot, rows), strict=True)
        paired = np.array(
            [accompanies(*each) and os.path.exists(each[1].path) for each in pairs], bool
        )
        found[owners[paired]] = rows[paired]
    return found


def _shots(snapshot: Snapshot, rows: Ints) -> list[Shot]:
    times = recorded_times(snapshot, rows).tolist()
    durations = (each.get("duration") for each in snapshot.details(rows))
    return list(map(Shot, snapshot.paths(rows), times, durations))
