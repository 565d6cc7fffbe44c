"""The regions of a picture as vectors that phrases can be compared with, at one bit a dimension.

They come from the patches that the words model computes anyway. A region's bits are the signs of
its vector, so nothing is fitted, and nothing has to be made again as a collection grows.
"""

import functools
from collections.abc import Sequence
from functools import partial

import numpy as np

from cbir_index.arrays import Array, Floats, Ints, unit_length
from cbir_index.extractors.extractor import ITEM, Columns, Extractor, Item
from cbir_index.extractors.learned import ModelChoice, load_chosen, model_output
from cbir_index.limits import WORKING_SIDE

DIMENSIONS = 768
REGION_COUNT = 81  # of 98 bytes each, which keeps a picture under 8 KB
PLACE_STEPS = 255  # A region's centre is a byte across and a byte down.
_LONG_FROM = 2.5  # times as long as wide; phone screens and cinema films stay below
_PART_PROPORTIONS = 4 / 3
_MOST_PARTS = 16


def regions_extractor(words: ModelChoice) -> Extractor:
    """Its columns are each region's bits, and its place."""
    name = f"regions-{words.fingerprint}"
    columns = name, f"{name}-places"
    return Extractor(name, 1, columns, partial(_describe, words, columns))


def part_count(width: Ints | int, height: Ints | int) -> Ints:
    """In how many parts pictures are read. Only a panorama or a long screenshot has several."""
    length = np.maximum(width, height) / np.minimum(width, height).clip(min=1)
    parts = np.rint(length / _PART_PROPORTIONS).clip(max=_MOST_PARTS)
    return np.where(length < _LONG_FROM, 1, parts).astype(np.int64)


def region_vectors(codes: Array) -> Floats:
    """The unit vectors that packed bits stand for."""
    return (np.unpackbits(codes, axis=-1) - np.float32(0.5)) * np.float32(2 / DIMENSIONS**0.5)


def boxed_vector(words: ModelChoice, item: Item, box: Floats) -> Floats | None:
    """The mean region under a box, which is given as fractions: left, top, right and bottom."""
    if (patches := _patch_vectors(words, item)) is None:
        return None
    down, across = (
        np.diff((np.arange(count + 1) / count).clip(*box[axis::2]))
        for axis, count in zip((1, 0), patches.shape, strict=False)
    )
    shares = np.outer(down, across)
    return np.tensordot(shares / shares.sum(), unit_length(np.sign(patches)), 2)


def _describe(words: ModelChoice, columns: tuple[str, ...], items: Sequence[Item]) -> Columns:
    codes, places = zip(*(_regions(_patch_vectors(words, each)) for each in items), strict=True)
    owners = np.repeat(np.arange(len(items)), [len(each) for each in codes])
    return {columns[0]: np.concatenate(codes), columns[1]: np.concatenate(places), ITEM: owners}


def _regions(patches: Floats | None) -> tuple[Array, Array]:
    """The bits and the places of the regions, for rows × columns patches."""
    if patches is None:
        return np.empty((0, DIMENSIONS // 8), np.uint8), np.empty((0, 2), np.uint8)
    vectors, typical = _merged(patches.reshape(-1, DIMENSIONS))
    rows, columns = np.unravel_index(typical, patches.shape[:2])
    centres = (np.column_stack([columns, rows]) + 0.5) / patches.shape[1::-1]
    return np.packbits(vectors > 0, axis=1), np.rint(centres * PLACE_STEPS).astype(np.uint8)


def _merged(patches: Floats) -> tuple[Floats, Ints]:
    """`REGION_COUNT` sums of like patches, each beside its most typical patch.

    Farthest-point clustering (Gonzalez, 1985) joins the sky's patches and leaves a small thing its
    own, where a coarser grid or k-means would blur that into its surroundings.
    """
    if len(patches) == REGION_COUNT:
        return patches, np.arange(REGION_COUNT)
    units = unit_length(patches)
    seeds = [int(np.argmin(units @ units.mean(axis=0)))]
    cosines = [nearest := units @ units[seeds[0]]]
    while len(seeds) < REGION_COUNT:
        seeds.append(int(np.argmin(nearest)))
        cosines.append(units @ units[seeds[-1]])
        nearest = np.maximum(nearest, cosines[-1])
    members = np.argmax(cosines, axis=0) == np.arange(REGION_COUNT)[:, None]
    members[np.arange(REGION_COUNT), seeds] = True  # Equal patches would leave a seed none.
    sums = members.astype(np.float32) @ patches
    return sums, np.where(members, sums @ units.T, -np.inf).argmax(axis=1)


def _patch_vectors(words: ModelChoice, item: Item) -> Floats | None:
    """Rows × columns vectors for the whole picture, or for its parts end to end."""
    width, height = item.picture.width, item.picture.height
    if (count := int(part_count(width, height))) == 1:
        parts = [model_output(words, item)[1]]
    else:
        pieces = np.array_split(item.enlarged(count * WORKING_SIDE), count, int(width > height))
        parts = [load_chosen(words).features(each)[1] for each in pieces]
    if not (known := [each for each in parts if each is not None]):
        return None
    patches, projection = np.concatenate(known, int(width > height)), _projection(words.name)
    vectors = patches.reshape(-1, DIMENSIONS) @ projection[:-1] + projection[-1]
    return vectors.reshape(patches.shape)


@functools.cache
def _projection(model: str) -> Floats:
    from cbir_index.extractors.models import cache, extra, recipes

    def read() -> Floats:
        head = extra.require("cbir_index.extractors.models.siglip_patches")
        return head.patch_projection(cache.cached_files(recipe)[0])

    recipe = recipes.RECIPES[model]
    name = recipes.fingerprint("patch-projection", recipe.fingerprint)
    return cache.remembered(name, read).reshape(-1, DIMENSIONS)
