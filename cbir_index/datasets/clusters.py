"""`clusters`. The groups are found in a sample, so time is linear and memory bounded."""

from numbers import Integral

import numpy as np

from cbir_index.arguments import Folders
from cbir_index.arrays import Floats, Ints, unit_length
from cbir_index.datasets.cluster_names import name_clusters
from cbir_index.datasets.galleries import CLUSTER_GALLERY
from cbir_index.datasets.records import Member
from cbir_index.datasets.vectors import select
from cbir_index.errors import UsageError
from cbir_index.export import check_page
from cbir_index.media.source import PathLike
from cbir_index.records import Results
from cbir_index.search.k_means import centres_of, group
from cbir_index.store.index.neighbours import nearest_among
from cbir_index.store.store import Store

_SAMPLE, _SAMPLE_A_CLUSTER = 20_000, 30
_MOST_BY_DEFAULT = 100
_ROWS_AT_ONCE = 16_384


def find_clusters(
    store: Store, count: int | None, under: Folders, html: PathLike | None
) -> Results[Member]:
    """The largest cluster first, and in each its most typical images."""
    page, snapshot, progress = check_page(html), store.snapshot(), store.progress
    selection = select(snapshot, None, under)

    def vectors(some: Ints) -> Floats:
        return unit_length(snapshot.take(selection.column, some).astype(np.float32))

    rows = np.flatnonzero(selection.files)
    entries = snapshot.entries(rows)
    # In the order of their hashes, so that neither names nor the order of indexing matter.
    _, first, content = np.unique(entries["key"], return_index=True, return_inverse=True)
    distinct, count = rows[first], _check_count(count, len(first), len(rows))
    progress("Clustering", 0, len(distinct))
    sample = vectors(distinct[: max(_SAMPLE, _SAMPLE_A_CLUSTER * count)])
    groups = group(sample, min(count, len(sample)))
    centres = centres_of(sample, groups)
    parts = [(np.einsum("ij,ij->i", sample, centres[groups]), groups)]
    for start in range(len(sample), len(distinct), _ROWS_AT_ONCE):
        progress("Clustering", start, len(distinct))
        found = nearest_among(centres, vectors(distinct[start : start + _ROWS_AT_ONCE]), 1)
        parts.append((found[0][:, 0], found[1][:, 0]))
    progress("Clustering", len(distinct), len(distinct))
    similarity, groups = (np.concatenate(each)[content] for each in zip(*parts, strict=True))

    numbers = np.argsort(np.argsort(-np.bincount(groups), kind="stable"))[groups] + 1
    order = np.lexsort((entries["path_key"], -similarity, numbers))
    clusters = np.split(rows[order], np.flatnonzero(np.diff(numbers[order])) + 1)
    names = name_clusters(snapshot, clusters, progress)
    members = map(
        Member,
        numbers[order].tolist(),
        snapshot.paths(rows[order]),
        [names[each - 1] for each in numbers[order]],
        similarity[order].clip(max=1).tolist(),
        entries["image_id"][order].tolist(),
    )
    fewer = [f"the images differ only enough for {len(centres)} clusters"] * (len(centres) < count)
    return CLUSTER_GALLERY.show(members, selection.notices + fewer, page)


def _check_count(count: int | None, distinct: int, images: int) -> int:
    if count is None:
        return min(_MOST_BY_DEFAULT, max(1, round((distinct / 2) ** 0.5)))
    if not isinstance(count, Integral) or not 1 <= count <= images:
        raise UsageError(
            f"the number of clusters must be from 1 to that of the images, {images:,}, not {count}"
        )
    return int(count)
