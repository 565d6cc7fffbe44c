import bench_recognition as bench
import pytest


@pytest.mark.usefixtures("real_data")
def test_classic_meets_its_targets_on_objects(empty):
    empty.teach_folder("object", bench.data("objects") / "teach")
    figures, targets = bench.object_figures(empty), bench.TARGETS["classic"]
    assert figures["top-1"] >= targets["top-1"] and figures["alarms"] <= targets["alarms"]
