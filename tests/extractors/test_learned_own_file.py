"""A user's own ONNX file, within the documented convention and outside it."""

import shutil

import numpy as np
import onnx
import pytest

from cbir_index.errors import ModelError, UsageError
from cbir_index.extractors.models.model import load_model

POOL = "pooled = GlobalAveragePool(x) y = Flatten(pooled)"
ORANGE = np.full((20, 30, 3), (255, 128, 0), np.uint8)


@pytest.fixture
def write(tmp_path):
    def write(inputs="float[N,3,8,12] x", outputs="float[N,3] y", nodes=POOL):
        header = '<ir_version: 8, opset_import: ["": 17]>'
        graph = onnx.parser.parse_model(f"{header} own ({inputs}) => ({outputs}) {{ {nodes} }}")
        onnx.save(graph, tmp_path / "own.onnx")
        return str(tmp_path / "own.onnx")

    return write


@pytest.mark.parametrize("shape", ["N,3,8,12", "1,3,8,12", "N,C,H,W"])
def test_input_is_rgb_normalized_as_for_imagenet(write, shape):
    model = load_model(write(f"float[{shape}] x"))
    expected = (np.array([255, 128, 0]) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    assert model.dimensions == 3
    assert np.allclose(model.embed([ORANGE] * 2), expected / np.linalg.norm(expected), atol=1e-3)
    assert model.features(ORANGE)[1] is None


@pytest.mark.parametrize(("shape", "grid"), [("1,3,8,12", (8, 12)), ("1,3,H,W", (224, 224))])
def test_second_output_gives_patches(write, shape, grid):
    outputs = "float[1,3] y, float[1,3,R,C] z"
    model = load_model(write(f"float[{shape}] x", outputs, f"{POOL} z = Identity(x)"))
    assert model.features(ORANGE)[1].shape == (*grid, 3)


def test_open_dimensions_are_found_by_a_run(write):
    assert load_model(write("float[N,C,H,W] x", "float[N,D] y")).dimensions == 3


def test_name_is_the_path_and_fingerprint_follows_content(write, tmp_path, monkeypatch):
    path = write()
    monkeypatch.chdir(tmp_path)
    first = load_model("own.onnx")
    assert first.name == path
    assert load_model(path) is first
    assert load_model(shutil.copy(path, "copy.onnx")).fingerprint == first.fingerprint
    assert load_model(write("float[N,3,160,160] x")).fingerprint != first.fingerprint


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (("float[1,8,8,3] x", "float[1,8] y"), r"takes .*\[1, 8, 8, 3\].*1 × 3 × height × width"),
        (("float[4,3,8,8] x", "float[4,3] y"), "1 × 3 × height × width"),
        (("float[1,3,8,8] x, float[1] more",), "one float32 input"),
        (("uint8[1,3,8,8] x", "uint8[1,192] y", "y = Flatten(x)"), "one float32 input"),
        (("float[1,3,8,8] x", "float[1,3,8,8] y", "y = Relu(x)"), "pool its first output"),
        (("float[1,3,8,8] x", "float[1,192] y", "z = Log(x) y = Flatten(z)"), "not finite"),
        (("float[1,3,8,8] x", "float[1,3] y", "y = NoSuchOperator(x)"), "cannot be loaded"),
        (
            (
                "float[1,3,H,W] x",
                "float[1,192] y",
                "shape = Constant<value = int64[2] {1, 192}>() y = Reshape(x, shape)",
            ),
            "fails on a 224×224 image",
        ),
    ],
)
def test_breaking_the_convention_is_one_line(write, capfd, graph, message):
    with pytest.raises(ModelError, match=message) as caught:
        load_model(write(*graph)).embed([ORANGE])
    assert "\n" not in str(caught.value)
    assert capfd.readouterr() == ("", "")


def test_weights_in_a_second_file_are_refused(write, tmp_path, monkeypatch):
    path = write("float[1,3,8,8] x", "float[1,9] y", "z = Flatten(x) y = MatMul(z, weights)")
    graph = onnx.load(path)
    weights = onnx.numpy_helper.from_array(np.ones((192, 9), np.float32), "weights")
    graph.graph.initializer.append(weights)
    onnx.save(graph, path, save_as_external_data=True, location="own.data")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ModelError, match="self-contained"):
        load_model(path)


@pytest.mark.parametrize("content", [b"", b"not a model"])
def test_file_that_is_no_model(tmp_path, content):
    (tmp_path / "bad.onnx").write_bytes(content)
    with pytest.raises(ModelError, match="cannot be loaded"):
        load_model(str(tmp_path / "bad.onnx"))


def test_wrong_arguments(tmp_path):
    with pytest.raises(ModelError, match=r"gone\.onnx \(No such file"):
        load_model(str(tmp_path / "gone.onnx"))
    with pytest.raises(UsageError, match="choose fast, best or"):
        load_model("fastest")
