import numpy as np
import pytest
from PIL import Image
from toy_scenes import GRASS, SKY, bands, lawn_with, place, teach_scenery, teach_things


@pytest.fixture
def scene(tmp_path):
    pixels = bands(SKY, GRASS, GRASS)
    Image.fromarray(place(pixels, "ball", 120, 120, 28)).save(tmp_path / "outline.png")
    Image.fromarray(pixels).save(tmp_path / "scene.png")
    return tmp_path / "scene.png"


def test_teach_recognize_and_forget(cbir, scene):
    assert (
        cbir("teach", "concept", "sky", scene, "--box", "0,0,240,60").out
        == "Examples: 1 added, 0 unchanged\n"
    )
    mask = scene.with_name("outline.png")
    assert (
        cbir("teach", "object", "ball", scene, "--mask", mask, "--format", "json").json["added"]
        == 1
    )
    [result] = cbir("recognize", scene, "--format", "json").json
    assert result["path"] == str(scene) and result["concepts"] == {"sky": 100 / 3}
    assert result["grid"] == [["sky"] * 6] * 2 + [[None] * 6] * 4
    assert result["objects"][0]["box"] == pytest.approx([92, 92, 57, 57], abs=6)
    assert "concepts: sky 33%" in cbir("recognize", scene).out
    assert f"{scene},object,ball," in cbir("recognize", scene, "--format", "csv").out
    assert cbir("recognize", scene, "--format", "paths").out == f"{scene}\n"
    assert cbir("forget", "ball", "--kind", "concept").status == 1
    assert cbir("forget", "ball").status == 0
    assert cbir("labels", "--format", "json").json == [
        {"kind": "concept", "label": "sky", "examples": 1}
    ]
    assert "no object" in cbir("recognize", scene).out


def test_teach_from_a_folder_and_search_by_label(cbir, indexed, library):
    assert cbir("teach", "object", "--from", library, "--format", "json").json["added"] == 60
    hits = cbir("search", "--has", "flowers", "--format", "json").json["hits"]
    assert len(hits) == 10 and all("/flowers/" in hit["path"] for hit in hits)


@pytest.mark.parametrize(
    "arguments",
    [
        ("teach", "concept"),
        ("teach", "concept", "sky"),
        ("teach", "concept", "sky", "--from", "."),
        ("teach", "feeling", "sky", "a.png"),
        ("recognize", "a.png", "--colors", "cmyk"),
        ("recognize", "a.png", "--method", "classic", "--exhaustive"),
    ],
)
def test_wrong_usage_is_one_line(cbir, empty, arguments):
    teach_scenery(empty)
    outcome = cbir(*arguments)
    assert outcome.status == 2 and outcome.err.count("\n") == 1


def test_an_unreadable_image_is_listed_and_fails_only_alone(cbir, empty, scene):
    teach_scenery(empty)
    outcome = cbir("recognize", "missing.png", scene, "--format", "json")
    assert len(outcome.json) == 1 and "missing.png" in outcome.err
    assert cbir("recognize", "missing.png").status == 1


def test_overlays_overwrite_nothing_and_do_not_pile_up(cbir, empty, scene):
    teach_scenery(empty)
    teach_things(empty)
    precious = scene.with_name("scene.overlay.png")
    Image.fromarray(lawn_with()).save(precious)
    before = precious.read_bytes(), scene.read_bytes()
    for _ in range(2):
        [result] = cbir("recognize", scene, "--overlay", scene.parent, "--format", "json").json
        assert result["overlays"] == [str(scene.with_name("scene.overlay-2.png"))]
    assert (precious.read_bytes(), scene.read_bytes()) == before
    with Image.open(result["overlays"][0]) as drawn:
        x, y, _, height = np.multiply(result["objects"][0]["box"], 4).tolist()
        assert drawn.size == (960, 720)
        assert drawn.getpixel((x, y + height // 3)) == drawn.getpixel((x + 30, y))  # the box's line


def test_paper_draws_its_seven_stages(cbir, empty, scene, tmp_path):
    teach_things(empty)
    assert cbir("recognize", scene, "--method", "paper", "--overlay", tmp_path / "new").status == 0
    names = sorted(path.name for path in (tmp_path / "new").iterdir())
    assert [name[:12] for name in names] == [
        "scene.overla",
        *(f"scene.stage{n}" for n in range(1, 8)),
    ]
