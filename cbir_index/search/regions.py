"""How well a phrase or a boxed thing matches the regions of some pictures, and where."""

from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from cbir_index.arrays import Array, Floats, Ints, unit_length
from cbir_index.extractors.regions import (
    DIMENSIONS,
    PLACE_STEPS,
    REGION_COUNT,
    part_count,
    region_vectors,
    regions_extractor,
)
from cbir_index.extractors.words import category_nearness, subject_of
from cbir_index.search.similarity import in_pixels
from cbir_index.spaces.regions import REGIONS
from cbir_index.spaces.words import WORDS
from cbir_index.store.index.snapshot import Snapshot

_CODE_BYTES = DIMENSIONS // 8
_BYTE_VECTORS = region_vectors(np.arange(256, dtype=np.uint8)[:, None])
_SAMPLED_PICTURES, _SAMPLED_REGIONS = 512, slice(None, None, 10)

# The rule for `likely`, fitted on everyday photos and on Caltech's objects. The evidence is the
# mean of the strongest regions, plus the whole picture, less part of the mean of all regions.
_STRONGEST, _GROUND_WEIGHT = 4, 0.6
# By the length of a phrase's subject, from a plain noun to a sentence, which no one region meets.
_LENGTHS, _LIKELY_EVIDENCE = (0.35, 0.55, 0.9), (0.364, 0.344, 0.285)
# A word such as "animal" has many looks, and matches none closely. By a phrase's nearness to one:
_CATEGORY_NEARNESS, _CATEGORY_ALLOWANCE = (0.55, 0.8), (0, 0.13)
# The cosines of the strongest regions and of all, as lines over that of the whole picture. With
# them a picture that has no regions yet is likely as rightly as one that has.
_STRONG_OFFSET, _STRONG_SLOPE, _GROUND_SLOPE = 0.08, 1.15, 0.4

# Boxes, in sides of a region.
_AGREEMENT_REACH, _THING_REACH = 0.7, 1.5
_THING_FROM = 0.45  # of the way from the picture's mean cosine to its best

_means: WeakKeyDictionary[Snapshot, tuple[Floats, Floats]] = WeakKeyDictionary()


class RegionCosines(NamedTuple):
    """A unit vector's cosines with some pictures."""

    whole: Floats  # one for each picture
    regions: Floats  # a row for each picture that has regions
    strongest: Floats  # a row for each picture, the best first
    ground: Floats  # the mean over a picture's regions

    @property
    def peak(self) -> Floats:
        """The best region, with a little of the next, which a chance match lacks."""
        return self.strongest[:, :2] @ np.array([0.75, 0.25], np.float32)


class PhraseSubject(NamedTuple):
    """What a phrase names, as a unit vector and a length."""

    direction: Floats
    length: float

    @classmethod
    def of(cls, text_vector: Floats) -> "PhraseSubject":
        subject = subject_of(text_vector)
        return cls(unit_length(subject).astype(np.float32), float(np.linalg.norm(subject)))

    def margins(self, match: RegionCosines) -> Floats:
        """From 0 up, a picture likely shows it. Nothing but that picture has a say."""
        evidence = match.strongest.mean(axis=1) + match.whole
        least = float(np.interp(self.length, _LENGTHS, _LIKELY_EVIDENCE))
        nearness = category_nearness(self.direction)
        least -= float(np.interp(nearness, _CATEGORY_NEARNESS, _CATEGORY_ALLOWANCE))
        return evidence - _GROUND_WEIGHT * match.ground - least


class Regions:
    """The regions of some items, whose whole pictures have these vectors. Some may have none."""

    def __init__(self, snapshot: Snapshot, rows: Ints, vectors: Floats) -> None:
        column, self._place_column = regions_extractor(snapshot.manifest.models["words"]).columns
        self._table, self._vectors = snapshot.table(column), vectors
        self._entries = snapshot.entries(rows)
        owners, self._rows = self._table.rows_of(rows)
        self.held = owners[::REGION_COUNT]  # the places of the items that have regions
        codes = self._table.take(column, self._rows).astype(np.uint8, copy=False)
        self.codes = codes.reshape(-1, REGION_COUNT, _CODE_BYTES)
        self._parts = part_count(self._entries["width"], self._entries["height"])

    def match(self, direction: Floats, *, roughly: bool = False) -> RegionCosines:
        """`roughly` compares only signs, which is several times as fast."""
        whole = self._vectors @ direction
        regions = self._by_signs(direction) if roughly else self._exactly(direction)
        strongest = np.repeat(_STRONG_OFFSET + _STRONG_SLOPE * whole[:, None], _STRONGEST, axis=1)
        strongest[self.held] = np.sort(regions, axis=1)[:, : -_STRONGEST - 1 : -1]
        ground = _GROUND_SLOPE * whole
        ground[self.held] = regions.mean(axis=1)
        # In a panorama a thing has merged into two regions at most. They also speak for the whole,
        # whose own vector is that of a squeezed picture.
        long = self._parts > 1
        strongest[long, 2:] = strongest[long, :2]
        whole[long] = (strongest[long].mean(axis=1) - _STRONG_OFFSET) / _STRONG_SLOPE
        return RegionCosines(whole, regions, strongest, ground)

    def _exactly(self, direction: Floats) -> Floats:
        """Asymmetric distances (Jégou et al., 2011): each byte is looked up, and not unpacked."""
        tables = direction.reshape(_CODE_BYTES, 8).astype(np.float32) @ _BYTE_VECTORS.T
        sums = np.zeros(self.codes.shape[:2], np.float32)
        for number, table in enumerate(tables):
            sums += table.take(self._by_word[number // 8, ..., number % 8])
        return sums

    @cached_property
    def _by_word(self) -> Array:
        """Each run of eight bytes of all regions together, so that a pass stays in the cache."""
        words = np.ascontiguousarray(np.moveaxis(self.codes.view(np.uint64), 2, 0))
        return words[..., None].view(np.uint8)

    def _by_signs(self, direction: Floats) -> Floats:
        words = np.packbits(direction > 0).view(np.uint64)
        differences = np.bitwise_count(self.codes.view(np.uint64) ^ words)
        shares = differences.astype(np.float32) @ np.full(len(words), 1 / DIMENSIONS, np.float32)
        return np.sin(np.pi * (0.5 - shares)) * np.float32(2 / np.pi) ** 0.5

    def best_vectors(self, match: RegionCosines) -> Floats:
        """The best region of each picture that has any."""
        return region_vectors(self.codes[np.arange(len(self.held)), match.regions.argmax(axis=1)])

    def boxes(self, match: RegionCosines) -> Array:
        """For each picture, the box in pixels around its best regions, or None."""
        boxes = np.full(len(self._entries), None)
        if len(self.held):
            entries = self._entries[self.held]
            places = self._table.take(self._place_column, self._rows).astype(np.float32)
            lying = np.column_stack([entries["width"] > entries["height"]] * 2) == [True, False]
            counts = REGION_COUNT**0.5 * np.where(lying, self._parts[self.held, None], 1)
            sides = (1 / counts).astype(np.float32)
            centres = places.reshape(-1, REGION_COUNT, 2) / PLACE_STEPS
            boxes[self.held] = in_pixels(_around_the_best(match.regions, centres, sides), entries)
        return boxes


def has_regions(snapshot: Snapshot) -> bool:
    space = snapshot.spaces.get(REGIONS)
    return bool(space and snapshot.table(space.column).columns)


def pending_regions(snapshot: Snapshot) -> list[str]:
    """A notice, if some images are described for words but have no regions yet."""
    columns = snapshot.spaces[WORDS].column, snapshot.spaces[REGIONS].column
    if not (count := snapshot.lacking(*columns) - snapshot.lacking(columns[0])):
        return []
    return [
        f"{count} of {snapshot.count} images are searched only as a whole; `cbir index` adds their "
        "regions, which find small things"
    ]


def collection_means(snapshot: Snapshot) -> tuple[Floats, Floats]:
    """The mean picture and the mean region, in a sample that is chosen by content."""
    if snapshot not in _means:
        whole, regions = snapshot.spaces[WORDS].column, snapshot.spaces[REGIONS].column
        rows = np.flatnonzero(snapshot.covered(whole, regions))
        if len(rows) > _SAMPLED_PICTURES:
            lowest = np.argpartition(snapshot.field("key")[rows], _SAMPLED_PICTURES)
            rows = rows[lowest[:_SAMPLED_PICTURES]]
        rows = rows[np.argsort(snapshot.entries(rows)["key"])]
        vectors = snapshot.take(whole, rows)
        codes = Regions(snapshot, rows, vectors).codes.reshape(-1, _CODE_BYTES)[_SAMPLED_REGIONS]
        picture, region = (
            each.sum(axis=0, dtype=np.float32) / max(len(each), 1)
            for each in (vectors, region_vectors(codes))
        )
        _means[snapshot] = picture, region
    return _means[snapshot]


def _around_the_best(cosines: Floats, centres: Floats, sides: Floats) -> Floats:
    """Boxes as fractions, from each picture's regions' cosines and centres, and a region's size."""
    pictures = np.arange(len(cosines))[:, None]
    across, down = np.moveaxis(centres / sides[:, None], 2, 0)
    excess = cosines - cosines.mean(axis=1, keepdims=True)
    heights = excess / excess.max(axis=1, keepdims=True).clip(min=1e-6)

    def nearness(chosen: Ints, reach: float) -> Floats:
        gaps = (each[:, None] - each[pictures, chosen][..., None] for each in (across, down))
        return np.exp(sum(each * each for each in gaps) / np.float32(-2 * reach**2))

    # A lone region may be high by chance, so the peak is the one that its neighbours agree with.
    strongest = np.argpartition(cosines, -_STRONGEST, axis=1)[:, -_STRONGEST:]
    agreement = (nearness(strongest, _AGREEMENT_REACH) * heights[:, None]).sum(axis=2)
    peaks = strongest[pictures, agreement.argmax(axis=1)[:, None]]
    weights = nearness(peaks, _THING_REACH)[:, 0] * (heights - _THING_FROM).clip(min=1e-6)
    weights = (weights / weights.sum(axis=1, keepdims=True))[:, None]
    middles = weights @ centres
    variances = (weights @ np.square(centres - middles))[:, 0]
    halves = np.sqrt(3 * variances + (0.75 * sides) ** 2)  # A uniform spread is √3 deviations.
    halves = np.minimum(halves, np.minimum(middles, 1 - middles)[:, 0])
    return np.hstack([middles[:, 0] - halves, 2 * halves])
