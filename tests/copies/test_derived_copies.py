"""What the pixels prove: which file was made from which, and that nothing was changed."""

import shutil

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter

from cbir_index import Collection
from cbir_index.copies.spares.derived_copy import SOURCE, UNDECIDED, pixel_objection
from cbir_index.copies.spares.edit_detection import UNPROVEN
from cbir_index.copies.spares.inventory import take_inventory
from cbir_index.copies.spares.resampling import middle_rows
from tools.samples.copy_kinds import camera_tags, saved, scaled
from tools.samples.drawing import draw
from tools.samples.pages import screen
from tools.samples.resizers import RESIZERS

LIBRARIES = {f"{x} {name}": f for x in ("Pillow", "OpenCV") for name, f in RESIZERS[x].items()}


def objection(copy, kept, stripped=False):
    sides = [each for path in (copy, kept) for each in (str(path), take_inventory(path).coding)]
    return pixel_objection(*sides, stripped=stripped)


@pytest.mark.parametrize("suffix", [".jpg", ".webp"])
@pytest.mark.parametrize("resizer", LIBRARIES)
def test_a_reduction_by_any_usual_filter_is_a_lesser_copy(shelf, resizer, suffix):
    shelf.photo(scene="flowers", from_camera=False, size=(481, 321))
    source, copy = shelf.folder / "photo.jpg", shelf.folder / f"small{suffix}"
    LIBRARIES[resizer](source, copy, (216, 144), 75)
    assert objection(copy, source) is None


@pytest.mark.parametrize("seed", range(12))
def test_no_enlargement_makes_its_source_a_spare_whatever_its_tags(shelf, seed):
    rng = np.random.default_rng(seed)
    kind, quality = rng.choice(["JPEG", "WEBP", "PNG"]), int(rng.integers(70, 96))
    source = shelf.put("source.jpg", saved(draw("city", seed, (200, 140)), kind, quality=quality))
    large = scaled(Image.open(source), rng.uniform(1.1, 2), int(rng.integers(6)))
    tagged = saved(large, quality=int(rng.integers(60, 96)), exif=camera_tags())
    assert objection(source, shelf.put("large.jpg", tagged), stripped=True) in (SOURCE, UNDECIDED)


def test_the_source_leads_an_enlargement_that_has_a_cameras_tags(shelf):
    large = scaled(shelf.photo(from_camera=False), 1.5)
    shelf.put("large.jpg", saved(large, quality=95, exif=camera_tags()))
    assert [(name, x.relation, x.best) for name, x in shelf.files().items()] == [
        ("photo.jpg", "original", True),
        ("large.jpg", "edited copy", True),
    ]


def test_a_smaller_edit_does_not_lead_for_having_fewer_clipped_tones(shelf):
    shelf.put("photo.jpg", saved(photo := draw("beach", 1).point(lambda tone: 1.3 * tone)))
    shelf.put("darker.jpg", saved(scaled(photo.point(lambda tone: 0.9 * tone), 0.6)))
    assert list(shelf.files()) == ["photo.jpg", "darker.jpg"]


def test_neither_is_the_original_where_the_pixels_cannot_tell(shelf):
    for level in (1, 9):
        shelf.put(f"{level}.png", saved(draw("city", 1), "PNG", compress_level=level))
    found = [(x.relation, x.reason, x.best) for x in shelf.files().values()]
    assert found == [("unproven copy", UNDECIDED, True)] * 2


def test_a_faint_difference_is_unproven_and_a_plain_one_is_an_edit(shelf):
    small = scaled(shelf.photo(), 0.6)
    shelf.put("faint.jpg", saved(small.point(lambda tone: tone + 1), quality=90))
    shelf.put("soft.jpg", saved(small.filter(ImageFilter.GaussianBlur(1.2)), quality=90))
    found = {name: (x.relation, x.reason) for name, x in shelf.files().items()}
    assert found["faint.jpg"] == ("unproven copy", UNPROVEN)
    assert found["soft.jpg"][0] == "edited copy" and not shelf.offered()


@pytest.mark.parametrize("grey", [120, 170])
def test_a_faint_digit_is_judged_by_its_own_contrast(shelf, grey):
    kept = shelf.put("kept.jpg", saved(screen("483003", (grey,) * 3), quality=92))
    same = shelf.put("same.jpg", saved(scaled(Image.open(kept), 0.75), quality=80))
    other = shelf.put("other.jpg", saved(scaled(screen("483004", (grey,) * 3), 0.75), quality=80))
    assert [Collection.compare(kept, x).is_copy for x in (same, other)] == [True, False]
    assert objection(same, kept) is None and objection(other, kept)


def test_a_colored_dot_is_not_excused_by_black_and_white_print_around_it(shelf):
    print_ = screen("483003").crop((20, 40, 340, 280))
    kept = shelf.put("kept.jpg", saved(print_, quality=92))
    ImageDraw.Draw(print_).circle((60, 30), 2, "magenta")
    assert objection(shelf.put("dot.jpg", saved(scaled(print_, 0.45))), kept)


@pytest.mark.parametrize("heights", [(1200, 3000), (3000, 1067), (769, 770), (300, 900)])
def test_a_band_shows_the_same_part_of_both_sizes(heights):
    model, other = middle_rows(*(np.arange(height) for height in heights))
    assert model[0] % 16 == 0
    edges = np.array([model[0], model[-1] + 1]) * heights[1] / heights[0]
    assert edges == pytest.approx([other[0], other[-1] + 1], abs=0.5)


def test_real_enlargements_and_a_real_faint_digit(shelf, real_data):
    for name in ("enlarged", "digit"):
        shutil.copytree(real_data / "faults" / name, shelf.folder / name)
    groups = shelf.groups()
    assert all(file.best for group in groups for file in group.files)
    assert sorted(shelf.name(group.paths[0]) for group in groups) == [
        f"enlarged/source{name}" for name in ("1.jpg", "2.webp", "3.jpg")
    ]
