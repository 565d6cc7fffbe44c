import numpy as np
import pytest

from tools.benchmarks import recognition as bench
from tools.benchmarks import recognition_few as few


@pytest.mark.usefixtures("real_data")
def test_classic_meets_its_targets_on_objects(empty):
    empty.teach_folder("object", bench.data("objects") / "teach")
    figures, targets = bench.object_figures(empty), bench.TARGETS["classic"]
    assert figures["top-1"] >= targets["top-1"] and figures["alarms"] <= targets["alarms"]


@pytest.mark.usefixtures("real_data")
def test_classic_finds_water_and_not_roads_when_roads_are_not_taught(empty, tmp_path):
    truth, labels = few.scene_library(tmp_path / "scenes"), ("sky", "grass", "water")
    empty.index(tmp_path / "scenes")
    few.teach_only(empty, labels)
    precision, recall = np.array([few.precision_and_recall(empty, truth, e) for e in labels]).T
    assert precision.mean() >= 0.75 and recall.mean() >= 0.7 and precision.min() >= 0.6
