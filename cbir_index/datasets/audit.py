"""`audit`: blank and blurred pictures by their pixels, and the others by their vectors."""

import os
from collections import Counter
from typing import NamedTuple

import numpy as np

from cbir_index.annotations.attached import Attached
from cbir_index.arguments import Folders
from cbir_index.arrays import Array, Floats, Ints, Mask
from cbir_index.datasets import outliers
from cbir_index.datasets.galleries import AUDIT_GALLERY
from cbir_index.datasets.records import BLANK, BLURRED, MISLABELLED, OUTLIER, Flag
from cbir_index.datasets.vectors import files_under, select
from cbir_index.export import cell_text, check_page
from cbir_index.extractors.classic import FEATURES
from cbir_index.extractors.quality import BLANK_BELOW, BLURRED_FROM, QUALITY, SOFTNESS_AND_CONTRAST
from cbir_index.ingest.on_demand import extract
from cbir_index.media.source import PathLike
from cbir_index.records import Results
from cbir_index.spaces.classic import CLASSIC
from cbir_index.store.index.snapshot import Snapshot
from cbir_index.store.store import Store
from cbir_index.text import composed

FOLDER, NONE = "folder", "none"
_LABEL = "label"
_FLAGGED = 0.5
# With fewer labels, the space is so centred between them that an outlier may land anywhere.
_FEWEST_LABELS_FOR_OUTLIERS = 4
_ROWS_AT_ONCE = 4096


class _Anomalies(NamedTuple):
    """For each image, two robust z-scores and the label that fits it best after its own."""

    mislabelling: Floats
    outlyingness: Floats
    suggestions: Array
    notices: list[str]


def audit(store: Store, by: str | None, under: Folders, html: PathLike | None) -> Results[Flag]:
    """The flags by problem, and the surest first."""
    page, snapshot = check_page(html), store.snapshot()
    selection, rows = select(snapshot, None, under), np.flatnonzero(files_under(snapshot, under))
    entries, paths = snapshot.entries(rows), snapshot.paths(rows)
    by = by or (_LABEL if _LABEL in map(str.lower, Attached(store).types()) else FOLDER)
    labels = _labels(store, by, paths, entries["image_id"])

    still = np.flatnonzero(np.isnan(entries["at"]))
    table = extract(store, snapshot, QUALITY.name, rows[still], "Looking at images")
    places, measured = table.rows_of(rows[still])
    softness, contrast = np.full((2, len(rows)), np.nan)
    if len(read := still[places]):
        softness[read], contrast[read] = table.take(SOFTNESS_AND_CONTRAST, measured).T
    blank = 1 - _FLAGGED * contrast / BLANK_BELOW
    blurred = np.interp(softness, [0, BLURRED_FROM, 1], [0, _FLAGGED, 1]) * (blank <= _FLAGGED)
    # The vector of a spoiled picture says little.
    sound = selection.files[rows] & ~(np.fmax(blank, blurred) > _FLAGGED)
    found = _among_distinct(snapshot, selection.space, rows[sound], labels[sound], by)
    scores = {name: np.zeros(len(rows)) for name in (MISLABELLED, OUTLIER)}
    scores[MISLABELLED][sound] = _as_score(found.mislabelling)
    scores[OUTLIER][sound] = _as_score(found.outlyingness)
    suggestions = np.full(len(rows), None)
    suggestions[sound] = found.suggestions
    if by == FOLDER:
        gathered = _gathered(entries["key"], labels, suggestions, scores[MISLABELLED] > _FLAGGED)
        scores[MISLABELLED][gathered] = scores[OUTLIER][gathered] = 0

    flags, notices = [], selection.notices + found.notices * (by != NONE)
    for problem, score in (scores | {BLURRED: blurred, BLANK: blank}).items():
        flagged = np.flatnonzero(score > _FLAGGED)
        flags += [
            Flag(
                paths[place],
                problem,
                float(score[place]),
                suggestions[place] if problem == MISLABELLED else None,
                labels[place] or None,
                int(entries["image_id"][place]),
                by,
            )
            for place in flagged[np.lexsort((entries["key"][flagged], -score[flagged]))]
        ]
    if len(unread := np.delete(still, places)):
        notices.append(
            f"{len(unread):,} of the files, such as {paths[unread[0]]}, are missing or changed "
            "since `cbir index`, and were not checked for blur and blankness"
        )
    return AUDIT_GALLERY.show(flags, notices, page)


def _gathered(keys: Ints, folders: Array, suggestions: Array, flagged: Mask) -> Ints:
    """The flagged files that are also where they belong, and lie in a folder of mostly copies.

    That is a selection, such as "Best of". In any other folder, such a copy is a real conflict.
    """
    _, content, counts = np.unique(keys, return_inverse=True, return_counts=True)
    copied = counts[content] > 1
    sizes, copies = Counter(folders), Counter(folders[copied])
    held = set(zip(keys[copied].tolist(), folders[copied], strict=True))
    places = np.flatnonzero(flagged & copied)
    at_home = np.array([(keys[at], suggestions[at]) in held for at in places], bool)
    return places[at_home & np.array([2 * copies[x] > sizes[x] for x in folders[places]], bool)]


def _as_score(z_scores: Floats) -> Floats:
    unusual = z_scores.clip(min=0)
    return unusual / (unusual + outliers.UNUSUAL)


def _labels(store: Store, by: str, paths: list[str], image_ids: Ints) -> Array:
    """Each image's label, or "" if it has none."""
    if by == NONE:
        labels = [""] * len(paths)
    elif by == FOLDER:
        labels = [composed(os.path.basename(os.path.dirname(path))) for path in paths]
    else:
        values = Attached(store).column(by)
        labels = [cell_text(values.get(each)) for each in image_ids.tolist()]
    return np.array(labels, object)


def _among_distinct(
    snapshot: Snapshot, space: str, rows: Ints, labels: Array, by: str
) -> _Anomalies:
    """Find anomalies. Copies under one label count once, so as not to vouch for each other."""
    pairs = np.c_[snapshot.entries(rows)["key"], np.unique(labels, return_inverse=True)[1]]
    _, first, places = np.unique(pairs, return_index=True, return_inverse=True, axis=0)
    *values, notices = _find_anomalies(snapshot, space, rows[first], labels[first], by)
    return _Anomalies._make([*(np.asarray(each)[places.ravel()] for each in values), notices])


def _find_anomalies(
    snapshot: Snapshot, space: str, rows: Ints, labels: Array, by: str
) -> _Anomalies:
    noun = FOLDER if by == FOLDER else _LABEL
    found = _Anomalies(np.zeros(len(rows)), np.zeros(len(rows)), np.full(len(rows), None), [])
    sizes = Counter(filter(None, labels))
    names = sorted(name for name, size in sizes.items() if size >= outliers.FEWEST_A_LABEL)
    codes = {name: code for code, name in enumerate(names)}
    labelled = np.flatnonzero([label in codes for label in labels])
    judged_by_label = np.zeros(len(rows), bool)
    if len(names) < 2:
        found.notices.append(
            f"{noun}s were not checked: that takes two with {outliers.FEWEST_A_LABEL} images each; "
            "sort the images into a folder for each, or attach a column and name it with `by=`"
        )
    else:
        vectors = snapshot.take(snapshot.spaces[space].column, rows[labelled])
        fits = outliers.label_fits(vectors, np.array([codes[labels[each]] for each in labelled]))
        if fits.are_separable(len(names)):
            found.mislabelling[labelled] = fits.mislabelling()
            found.outlyingness[labelled] = fits.outlyingness()
            judged_by_label[labelled] = len(names) >= _FEWEST_LABELS_FOR_OUTLIERS
            found.suggestions[labelled] = np.array(names, object)[fits.rival_label]
        else:
            found.notices.append(
                f"{noun}s were not checked: they hardly follow what the images show"
            )
        if unchecked := len(rows) - len(labelled):
            lacking = "are in a folder" if by == FOLDER else "have no label, or one"
            found.notices.append(
                f"{unchecked:,} of the images {lacking} with under "
                f"{outliers.FEWEST_A_LABEL} images, which was not checked"
            )
    if len(rows) >= outliers.FEWEST_UNLABELLED and not judged_by_label.all():
        asked = np.flatnonzero(~judged_by_label)
        found.outlyingness[asked] = _isolation(snapshot, space, rows, asked)
    if space == CLASSIC and len(names) > 1:
        found.notices.append(f"a model checks {noun}s far better: `cbir index --model fast`")
    return found


def _isolation(snapshot: Snapshot, space: str, rows: Ints, asked: Ints) -> Floats:
    """How far each of `rows[asked]` lies from its neighbours, as a robust z-score."""
    # In raw vectors: a space is centred, which removes what all the images have in common.
    column = FEATURES if space == CLASSIC else snapshot.spaces[space].sources[0]
    sample = snapshot.take(column, rows[: outliers.SAMPLE]).astype(np.float32)
    distances = [
        outliers.isolation(snapshot.take(column, part).astype(np.float32), sample)
        for part in np.array_split(rows[asked], 1 + len(asked) // _ROWS_AT_ONCE)
    ]
    return outliers.z_scores(np.concatenate(distances), outliers.isolation(sample, sample))
