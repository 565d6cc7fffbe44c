"""`audit`: blank and blurred pictures by their pixels, and the others by their vectors."""

import os
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cbir_index.analysis import strays
from cbir_index.analysis.attached import Attached
from cbir_index.analysis.measuring import qualities
from cbir_index.analysis.quality import BLANK_BELOW, BLURRED_FROM
from cbir_index.analysis.records import BLANK, BLURRED, MISLABELLED, OUTLIER, PROBLEMS, Flag, Flags
from cbir_index.analysis.vectors import files_under, select
from cbir_index.arrays import Floats, Ints
from cbir_index.export import cell_text
from cbir_index.extractors.classic import FEATURES
from cbir_index.media.source import PathLike
from cbir_index.progress import Progress
from cbir_index.spaces.classic import CLASSIC
from cbir_index.store.snapshot import Snapshot
from cbir_index.store.store import Store

FOLDER, NONE = "folder", "none"
_FLAGGED = 0.5
# With fewer labels, the space is so centred between them that a stray may land anywhere.
_FEWEST_LABELS_FOR_OUTLIERS = 4
_ROWS_AT_ONCE = 4096


class _Strays(NamedTuple):
    """For each image. The first two are in deviations."""

    mislabelling: Floats
    strangeness: Floats
    suggestions: list[str | None]
    notices: list[str]


def audit(store: Store, by: str, under: Sequence[PathLike], progress: Progress) -> Flags:
    snapshot = store.snapshot()
    selection, rows = select(snapshot, None, under), np.flatnonzero(files_under(snapshot, under))
    entries, paths = snapshot.entries(rows), snapshot.paths(rows)
    labels = _labels(store, by, paths, entries["image_id"])

    softness, contrast = np.full((2, len(rows)), np.nan)
    still = np.isnan(entries["at"])
    softness[still], contrast[still] = qualities(store, snapshot, rows[still], progress).T
    scores = {problem: np.zeros(len(rows)) for problem in PROBLEMS}
    scores[BLANK] = 1 - _FLAGGED * contrast / BLANK_BELOW
    blank = scores[BLANK] > _FLAGGED
    scores[BLURRED] = np.interp(softness, [0, BLURRED_FROM, 1], [0, _FLAGGED, 1]) * ~blank

    # The vector of a spoiled picture says little, and copies must not vouch for each other.
    sound = np.flatnonzero(selection.files[rows] & ~blank & ~(scores[BLURRED] > _FLAGGED))
    pairs = [(key, labels[place]) for key, place in zip(entries["key"][sound].tolist(), sound)]  # noqa: B905
    distinct = sorted(dict(zip(pairs, rows[sound], strict=True)).items())
    number = {pair: place for place, (pair, _) in enumerate(distinct)}
    found = _find_strays(
        snapshot,
        selection.space,
        np.array([row for _, row in distinct], np.int64),
        [label for (_, label), _ in distinct],
    )
    places = np.array([number[pair] for pair in pairs], np.int64)
    for problem, values in ((MISLABELLED, found.mislabelling), (OUTLIER, found.strangeness)):
        unusual = values[places].clip(min=0)
        scores[problem][sound] = unusual / (unusual + strays.UNUSUAL)
    suggestions = dict(zip(sound, (found.suggestions[each] for each in places), strict=True))

    flags = Flags([], selection.notices + found.notices * (by != NONE))
    for problem, score in scores.items():
        flagged = np.flatnonzero(score > _FLAGGED)
        for place in flagged[np.lexsort((entries["key"][flagged], -score[flagged]))]:
            suggestion = suggestions[place] if problem == MISLABELLED else None
            label, image_id = labels[place] or None, int(entries["image_id"][place])
            flags.append(
                Flag(paths[place], problem, float(score[place]), suggestion, label, image_id)
            )
    if len(unread := np.flatnonzero(still & np.isnan(contrast))):
        flags.notices.append(
            f"{len(unread):,} of the files, such as {paths[unread[0]]}, are missing or changed "
            "since `cbir index`, and were not checked for blur and blankness"
        )
    return flags


def _labels(store: Store, by: str, paths: list[str], image_ids: Ints) -> list[str]:
    """An empty label is none."""
    if by == NONE:
        return [""] * len(paths)
    if by == FOLDER:
        return [os.path.basename(os.path.dirname(path)) for path in paths]
    values = Attached(store).column(by)
    return [cell_text(values.get(each)) for each in image_ids.tolist()]


def _find_strays(snapshot: Snapshot, space: str, rows: Ints, labels: list[str]) -> _Strays:
    found = _Strays(np.zeros(len(rows)), np.zeros(len(rows)), [None] * len(rows), [])
    sizes = Counter(filter(None, labels))
    names = sorted(name for name, size in sizes.items() if size >= strays.FEWEST_A_LABEL)
    codes = {name: code for code, name in enumerate(names)}
    labelled = np.flatnonzero([label in codes for label in labels])
    judged_by_label = np.zeros(len(rows), bool)
    if len(names) < 2:
        found.notices.append(
            f"labels were not checked: that takes two with {strays.FEWEST_A_LABEL} images each; "
            "sort the images into a folder for each, or attach a column and name it with --by"
        )
    else:
        vectors = snapshot.take(snapshot.spaces[space].column, rows[labelled])
        fits = strays.label_fits(vectors, np.array([codes[labels[each]] for each in labelled]))
        if fits.follow_the_pictures(len(names)):
            found.mislabelling[labelled] = fits.mislabelling()
            found.strangeness[labelled] = fits.strangeness()
            judged_by_label[labelled] = len(names) >= _FEWEST_LABELS_FOR_OUTLIERS
            for place, code in zip(labelled, fits.rival_label, strict=True):
                found.suggestions[place] = names[code]
        else:
            found.notices.append("labels were not checked: they hardly follow what the images show")
        if unchecked := len(rows) - len(labelled):
            found.notices.append(
                f"{unchecked:,} of the images have no label, or one with under "
                f"{strays.FEWEST_A_LABEL} images, which was not checked"
            )
    if len(rows) >= strays.FEWEST_UNLABELLED and not judged_by_label.all():
        asked = np.flatnonzero(~judged_by_label)
        found.strangeness[asked] = _isolation(snapshot, space, rows, asked)
    if space == CLASSIC and len(names) > 1:
        found.notices.append("a model checks labels far better: `cbir index --model fast`")
    return found


def _isolation(snapshot: Snapshot, space: str, rows: Ints, asked: Ints) -> Floats:
    """In raw vectors: a space is centred, which removes what all the images have in common."""
    column = FEATURES if space == CLASSIC else snapshot.spaces[space].sources[0]
    sample = snapshot.take(column, rows[: strays.SAMPLE]).astype(np.float32)
    distances = [
        strays.isolation(snapshot.take(column, part).astype(np.float32), sample)
        for part in np.array_split(rows[asked], 1 + len(asked) // _ROWS_AT_ONCE)
    ]
    return strays.deviations(np.concatenate(distances), strays.isolation(sample, sample))
