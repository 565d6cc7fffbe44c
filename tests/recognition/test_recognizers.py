"""Every method, on examples held in memory."""

import cv2
import numpy as np
import pytest
from toy_scenes import GRASS, MAGENTA, SAND, SKY, bands, lawn_with, place, surface

from cbir_index.arrays import unit_length
from cbir_index.extractors.region_features import quantization
from cbir_index.extractors.region_features.hog import flipped_order, hog
from cbir_index.extractors.region_features.record import NO_MODEL
from cbir_index.extractors.region_features.regions import FeatureExtractor
from cbir_index.images.decode import load_picture
from cbir_index.media.source import content_hash
from cbir_index.recognition.classifiers import concepts, objects, ridge
from cbir_index.recognition.classifiers.positive_unlabelled import KernelClassifier, fit_classifier
from cbir_index.recognition.classifiers.recognizer import FittedRecognizer
from cbir_index.recognition.classifiers.ridge import RidgeSystem, Samples
from cbir_index.recognition.classifiers.training_set import ExampleFeatures, TrainingSet
from cbir_index.recognition.examples.example import make_example
from cbir_index.recognition.options import PaperOptions
from cbir_index.recognition.paper.concepts import fit_paper_concepts
from cbir_index.recognition.paper.objects import fit_paper_objects
from cbir_index.recognition.paper.recognizer import PaperRecognizer
from cbir_index.store.index.fits import pack, unpack

FITTED = ["classic", "patches", "vector"]


def toy_model(pixels, with_patches):
    patches = cv2.resize(pixels, (5, 4), interpolation=cv2.INTER_AREA) - np.float32(127.5)
    mean = patches.mean(axis=(0, 1))
    return mean / np.linalg.norm(mean), patches if with_patches else None


def build(method, *, paper=None, **taught):
    """A function from pixels to findings. Its state has been through storage."""

    def embed(pixels):
        return (
            NO_MODEL if method in ("paper", "classic") else toy_model(pixels, method == "patches")
        )

    def fit(kind, examples):
        if paper:
            return (fit_paper_concepts if kind == "concept" else fit_paper_objects)(examples, paper)
        describe = concepts.describe_concept if kind == "concept" else objects.describe_object
        described = [
            describe(FeatureExtractor(each.pixels, embed(each.pixels), (240, 180)), each)
            for each in examples
        ]
        training = TrainingSet(
            [ExampleFeatures.unpacked(*each.packed()) for each in described],
            *np.unique([each.label for each in examples], return_inverse=True),
            np.unique([content_hash(each.pixels) for each in examples], return_inverse=True)[1],
        )
        return (concepts.fit_concepts if kind == "concept" else objects.fit_objects)(training)

    paper = paper or (PaperOptions() if method == "paper" else None)
    states = {kind: unpack(pack(fit(kind, each))) for kind, each in taught.items()}
    recognizer = PaperRecognizer(states, paper) if paper else FittedRecognizer(states, embed)
    return lambda pixels, **options: recognizer.recognize(load_picture(pixels), **options)


def whole(label, pixels):
    return make_example(label, load_picture(pixels))


def thing(label, style="mask", radius=40):
    pixels = surface(GRASS, seed=radius)
    mask = place(pixels, label, 110, 90, radius) * np.uint8(255)
    if style == "cut-out":
        return whole(label, np.dstack([pixels, mask]))
    marks = {"mask": {"mask": load_picture(mask)}, "box": {"box": cv2.boundingRect(mask)}}
    return make_example(label, load_picture(pixels), **marks.get(style, {}))


@pytest.mark.parametrize("method", ["paper", *FITTED])
@pytest.mark.parametrize("side", [40, 180])
def test_one_example_each_labels_cells_and_leaves_strangers_unknown(method, side):
    taught = [whole("sky", surface(SKY, side, side)), whole("grass", surface(GRASS, side, side))]
    result = build(method, concept=taught)(bands(SKY, SKY, SKY, MAGENTA, MAGENTA, GRASS))
    assert result.grid == [[label] * 6 for label in ("sky", "sky", "sky", None, None, "grass")]
    known = 24 if method == "paper" else 36  # Eq. 4 leaves out the unknown cells.
    assert result.concepts == {"sky": 1800 / known, "grass": 600 / known}


@pytest.mark.parametrize("method", ["paper", *FITTED])
def test_a_single_concept_does_not_claim_everything(method):
    recognize = build(method, concept=[whole("sky", surface(SKY))])
    assert recognize(bands(SKY, GRASS), grid=2).grid == [["sky", "sky"], [None, None]]
    assert recognize(surface(SAND)).concepts == {}


@pytest.mark.parametrize("method", ["paper", "classic"])
def test_many_examples_of_one_concept_do_not_drown_another(method, monkeypatch):
    monkeypatch.setattr(concepts, "MAX_SAMPLES", 20)
    taught = [whole("sky", surface(SKY, seed=seed)) for seed in range(30)]
    taught.append(whole("sea", surface((70, 120, 200))))
    result = build(method, concept=taught)(bands(SKY, (70, 120, 200)))
    assert result.concepts == {"sky": 50, "sea": 50}


def test_height_in_the_frame_parts_concepts_that_look_the_same():
    picture = load_picture(surface(SKY))
    taught = [
        make_example(label, picture, box=(0, top, 240, 60))
        for label, top in (("sky", 0), ("sea", 120))
    ]
    grid = build("classic", concept=taught)(surface(SKY, seed=7)).grid
    assert (grid[0], grid[5]) == (["sky"] * 6, ["sea"] * 6)


@pytest.mark.parametrize("method", ["classic", "patches"])
@pytest.mark.parametrize("style", ["mask", "box", "whole", "cut-out"])
def test_objects_are_named_and_boxed_however_they_were_taught(method, style):
    recognize = build(method, object=[thing("ball", style), thing("crate", style)])
    found = recognize(lawn_with(("ball", 60, 60, 30), ("crate", 180, 120, 30))).objects
    boxes = {each.label: each.box for each in found}
    assert boxes == {
        "ball": pytest.approx((30, 30, 61, 61), abs=6),
        "crate": pytest.approx((150, 90, 61, 61), abs=6),
    }
    assert recognize(lawn_with()).objects == []


@pytest.mark.parametrize("method", ["paper", "classic"])
def test_one_example_finds_its_object_on_new_ground_and_no_other(method):
    recognize, beach = build(method, object=[thing("crate")]), surface(SKY)
    place(beach, "crate", 170, 110, 45)
    [found] = recognize(
        cv2.resize(beach, None, fx=4, fy=4, interpolation=cv2.INTER_NEAREST)
    ).objects
    assert found.box == pytest.approx((500, 260, 364, 364), abs=16)
    assert recognize(lawn_with(("cone", 120, 90, 40))).objects == []


def test_a_lower_least_probability_shows_the_rejected_guesses():
    recognize = build("classic", object=[thing("ball"), thing("crate")])
    guesses = recognize(lawn_with(("cone", 120, 90, 40)), min_probability=0).objects
    assert len(guesses) == 2 and 50 > guesses[0].probability >= guesses[1].probability >= 0


def test_more_objects_than_the_budget_keep_every_label(monkeypatch):
    monkeypatch.setattr(objects, "MAX_SAMPLES", 8)
    taught = [thing("ball", radius=radius) for radius in range(30, 42)] + [thing("crate")]
    assert (
        build("classic", object=taught)(lawn_with(("crate", 90, 90, 35))).objects[0].label
        == "crate"
    )


@pytest.mark.parametrize("method", ["paper", *FITTED])
@pytest.mark.parametrize("shape", [(1, 1), (3, 256), (256, 2), (50, 50)])
@pytest.mark.filterwarnings("error")
def test_tiny_and_flat_pictures_teach_and_are_recognized(method, shape):
    flat = np.full((*shape, 3), 90, np.uint8)
    recognize = build(method, concept=[whole("fog", flat)], object=[whole("slab", flat)])
    result = recognize(flat, grid=10)
    assert result.grid == [["fog"] * 10] * 10
    assert all(each.box == (0, 0, *shape[::-1]) for each in result.objects)


def test_the_shortlist_gives_the_full_scans_answer():
    taught = [thing(label, radius=r) for label in ("ball", "crate", "cone") for r in range(20, 45)]
    short, full = (
        build("paper", paper=PaperOptions(exhaustive=each), object=taught) for each in (False, True)
    )
    for label in ("ball", "crate", "cone"):
        query = lawn_with((label, 140, 80, 33))
        assert short(query).objects[0].label == full(query).objects[0].label == label


@pytest.mark.parametrize(
    "limit",
    [{"min_slope": 200}, {"min_piece": 5000}, {"max_dissimilarity": 0}, {"min_colors": 100}],
)
def test_each_of_the_papers_limits_can_reject_an_object(limit):
    query, taught = lawn_with(("crate", 90, 90, 20)), [thing("crate")]
    assert build("paper", object=taught)(query).objects
    assert not build("paper", paper=PaperOptions(**limit), object=taught)(query).objects


def test_neighbours_overrule_a_doubtful_cell_only_under_rd():
    taught = [
        whole("dark", np.zeros((24, 24, 3), np.uint8)),
        whole("lit", np.full((24, 24, 3), 255, np.uint8)),
    ]
    query = np.zeros((60, 60, 3), np.uint8)
    query[20:31, 20:40] = 255
    centres = [
        build("paper", paper=PaperOptions(factor=factor), concept=taught)(query, grid=3).grid[1][1]
        for factor in ("d", "od", "rd")
    ]
    assert centres == ["lit", "lit", "dark"]


def test_held_out_scores_equal_a_fit_without_the_fold(monkeypatch):
    rows = np.random.default_rng(0).random((18, 3), np.float32)
    labels, folds = np.arange(18) % 3, np.arange(18) // 6
    quick = RidgeSystem(Samples(rows, labels, folds), rows[:0], 0, 18).held_out(folds)
    monkeypatch.setattr(ridge, "_LABEL_WEIGHT", ridge._LABEL_WEIGHT * 12 / 18)  # the same a sample
    refit = RidgeSystem(Samples(rows[6:], labels[6:], folds[6:]), rows[:0], 0, 18)
    assert quick[:6] == pytest.approx(refit.kernel(rows[:6]) @ refit.solve(), abs=1e-4)


@pytest.mark.parametrize("length", [3, 635, 960])
def test_compact_rows_keep_distances(length):
    vectors = unit_length(np.random.default_rng(length).random((40, length), np.float32) ** 4)
    restored = quantization.project(vectors, 128) * quantization.scales(128, 1)
    before, after = (((each[:, None] - each) ** 2).sum(axis=-1) for each in (vectors, restored))
    assert np.abs(after - before).mean() < 0.1 * before.mean()


def test_a_flipped_hog_is_that_of_the_flipped_picture():
    pixels = cv2.resize(lawn_with(("cone", 70, 60, 40)), (64, 64), interpolation=cv2.INTER_AREA)
    assert hog(np.ascontiguousarray(pixels[:, ::-1]), 4) @ hog(pixels, 4)[flipped_order(4)] > 0.98


def test_the_background_turns_down_a_like_surface_and_keeps_the_true_one():
    random = np.random.default_rng(0)

    def cloud(centre, count):
        return (
            random.normal(0, 0.1, (count, 16)).astype(np.float32)
            + np.eye(16, dtype="f")[0] * centre
        )

    taught = Samples(cloud(0, 30), np.zeros(30, int), np.arange(30))
    background = np.vstack([cloud(0, 200), cloud(0.7, 800)])
    fitted = KernelClassifier(fit_classifier(RidgeSystem(taught, background, 1, 300), []))
    true, like = fitted.scores(cloud(0, 100)), fitted.scores(cloud(0.7, 100))
    assert like.choice.mean() > 0.5  # The examples alone would accept it.
    assert (true.contrast > 0.5).mean() > 0.85 and (like.contrast > 0.5).mean() < 0.05
