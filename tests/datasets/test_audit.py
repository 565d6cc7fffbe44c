import shutil
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image, ImageFilter

from cbir_index.arrays import unit_length
from cbir_index.datasets import clusters, outliers
from cbir_index.errors import CbirError, UsageError
from cbir_index.extractors import quality
from cbir_index.extractors.quality import BLANK_BELOW, BLURRED_FROM, measure_quality
from cbir_index.search.k_means import group
from tools.samples.drawing import SCENES, draw


def blobs(count, size, seed=0):
    random = np.random.default_rng(seed)
    labels = np.repeat(np.arange(count), size)
    vectors = random.normal(size=(count, 48))[labels] + 0.6 * random.normal(size=(len(labels), 48))
    return unit_length(vectors).astype("f4"), labels


def names(flags, problem):
    return [Path(each.path).name for each in flags if each.problem == problem]


def test_planted_faults_come_first(empty, library, cbir, tmp_path):
    (library / "city/city-1.jpg").rename(library / "forest/<swapped>.jpg")
    draw("beach", 50).resize((240, 160)).filter(ImageFilter.GaussianBlur(3)).save(
        library / "beach/soft.jpg"
    )
    Image.new("RGB", (240, 160), (90, 20, 20)).save(library / "city/red.png")
    squares = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)
    Image.fromarray(squares).resize((240, 160), Image.NEAREST).save(library / "sunset/squares.png")
    empty.index(library)
    flags = empty.audit()
    assert (Path(flags[0].path).name, flags[0].suggestion) == ("<swapped>.jpg", "city")
    assert names(flags, "outlier")[0] == "squares.png"
    assert (names(flags, "blurred")[0], names(flags, "blank")) == ("soft.jpg", ["red.png"])
    assert names(empty.audit(by="none"), "outlier")[0] == "squares.png"

    printed = cbir("audit", "--format", "json", "--html", tmp_path / "audit.html").json
    assert [(each["path"], each["score"]) for each in printed] == [(x.path, x.score) for x in flags]
    for page in ((tmp_path / "audit.html").read_text(), flags._repr_html_()):
        assert page.count("data:image/jpeg") == len(flags) and "&lt;swapped&gt;" in page


def test_no_photo_is_flagged_for_its_copies_in_another_folder(empty, library):
    (library / "best").mkdir()
    (library / "forest/stray.jpg").write_bytes((library / "city/city-5.jpg").read_bytes())
    (library / "resaved").mkdir()
    for scene in SCENES:
        original = library / scene / f"{scene}-1.jpg"
        (library / "best" / original.name).write_bytes(original.read_bytes())
        Image.open(original).save(library / "resaved" / f"{scene}.png")
    empty.index(library)
    flags = empty.audit()
    misfiled = [Path(each.path) for each in flags if each.problem == "mislabelled"]
    assert [path.name for path in misfiled if path.parent.name != "resaved"] == ["stray.jpg"]
    assert "a model checks folders far better" in " ".join(flags.notices)


def test_labels_from_an_attached_column(indexed, library, tmp_path):
    kinds = {each.name: each.parent.name for each in library.glob("*/*")} | {"city-2.jpg": "beach"}
    (tmp_path / "kinds.csv").write_text("file,kind\n" + "\n".join(map(",".join, kinds.items())))
    indexed.attach(tmp_path / "kinds.csv")
    assert names(indexed.audit(), "mislabelled") == []
    [flag] = (each for each in indexed.audit(by="kind") if each.problem == "mislabelled")
    assert (Path(flag.path).name, flag.label, flag.suggestion) == ("city-2.jpg", "beach", "city")
    with pytest.raises(CbirError, match="one of kind"):
        indexed.audit(by="nope")
    (tmp_path / "labels.csv").write_text(
        (tmp_path / "kinds.csv").read_text().replace("kind", "Label")
    )
    indexed.attach(tmp_path / "labels.csv")
    assert names(indexed.audit(), "mislabelled") == ["city-2.jpg"]


def test_files_are_decoded_once_and_changed_ones_are_named(indexed, library, monkeypatch):
    Image.new("RGB", (50, 50)).save(library / "city/city-1.jpg")
    flags = indexed.audit(under=library / "city")
    assert names(flags, "blank") == [] and "city-1.jpg" in flags.notices[-1]
    monkeypatch.setattr(quality, "measure_quality", None)
    assert indexed.audit(under=library / "city") == flags


def test_files_that_are_all_away_are_named(indexed, library, tmp_path):
    library.rename(tmp_path / "elsewhere")
    flags = indexed.audit()
    assert names(flags, "blank") == [] and flags.notices[-1].startswith("60 of the files")


def test_quality():
    random = np.random.default_rng(0)
    sharp = np.asarray(draw("city", 1).resize((360, 240)))
    background = cv2.GaussianBlur(sharp, (0, 0), 4)
    background[80:160, 120:240] = sharp[80:160, 120:240]
    stripes = np.zeros((90, 90, 3), np.uint8)
    stripes[:, 30:60] = 200
    for pixels in (sharp, sharp // 5, background, stripes):
        softness, contrast = measure_quality(pixels)
        assert softness < BLURRED_FROM and contrast > BLANK_BELOW
    assert measure_quality(cv2.blur(sharp, (13, 1)))[0] > BLURRED_FROM
    lens_cap = random.normal(12, 4, sharp.shape).clip(0).astype(np.uint8)
    assert measure_quality(lens_cap)[1] < BLANK_BELOW
    assert measure_quality(np.zeros((1, 1, 3), np.uint8)) == (0, 0)


@pytest.mark.parametrize("count", [2, 5, 40])
def test_swapped_labels_are_the_surest_flags(count):
    vectors, truth = blobs(count, 30)
    labels, swapped = truth.copy(), np.arange(0, len(truth), 23)
    labels[swapped] = (labels[swapped] + 1) % count
    fits = outliers.label_fits(vectors, labels)
    assert np.flatnonzero(fits.mislabelling() > outliers.UNUSUAL).tolist() == swapped.tolist()
    assert (fits.rival_label[swapped] == truth[swapped]).all() and fits.are_separable(count)
    shuffled = np.random.default_rng(0).permutation(labels)
    assert not outliers.label_fits(vectors, shuffled).are_separable(count)


def test_grouping_finds_the_blobs():
    vectors, truth = blobs(30, 15)
    assert len(set(zip(group(vectors, 30), truth, strict=True))) == 30
    assert set(group(np.repeat(vectors[:1], 9, axis=0), 4)) == {0}


@pytest.mark.parametrize("sample", [10_000, 45])
def test_clusters_are_the_scenes(indexed, monkeypatch, sample):
    monkeypatch.setattr(clusters, "_SAMPLE", sample)
    monkeypatch.setattr(clusters, "_SAMPLE_A_CLUSTER", 1)
    members = indexed.clusters(len(SCENES))
    pairs = Counter((each.cluster, Path(each.path).parent.name) for each in members)
    assert len({each.path for each in members}) == 60
    assert sum(count for _, count in pairs.most_common(len(SCENES))) >= 57
    order = [(each.cluster, -each.similarity) for each in members]
    assert order == sorted(order)


def test_the_clusters_command(indexed, cbir, library, tmp_path):
    shutil.copy(library / "city/city-1.jpg", library / "copy.jpg")
    indexed.index(library)
    printed = cbir("clusters", "-n", 61, "--format", "json", "--html", tmp_path / "groups.html")
    assert [each["cluster"] for each in printed.json[:3]] == [1, 1, 2] and "for 60" in printed.err
    assert (tmp_path / "groups.html").read_text().count("data:image/jpeg") == 61
    for count in (0, 62, 2.5):
        with pytest.raises(UsageError, match="from 1 to"):
            indexed.clusters(count)
