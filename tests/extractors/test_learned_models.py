"""The real published models. The first run downloads them."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from learned_reference import LEAST_COSINE, REFERENCE_FILE, cosines, draw_picture, sample_patches

from cbir_index.extractors.models.cache import cached_files
from cbir_index.extractors.models.model import load_model
from cbir_index.extractors.models.recipes import RECIPES
from cbir_index.images.decode import load_picture


@pytest.fixture(params=["fast", "best"])
def model(request):
    return load_model(request.param)


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)


def test_outputs_match_timm_and_transformers(model):
    vector, patches = model.features(draw_picture())
    with np.load(REFERENCE_FILE) as reference:
        # A changed recipe needs `tools/checks/models.py --write`.
        assert model.fingerprint == reference[f"{model.name}_fingerprint"]
        least = LEAST_COSINE[model.name]
        assert cosines(vector, reference[f"{model.name}_vector"]) > least
        assert cosines(sample_patches(patches), reference[f"{model.name}_patches"]).min() > least


def test_any_shape_gives_a_unit_vector(model):
    black, mirrored = np.zeros((9, 9, 3), np.uint8), draw_picture()[:, ::-1]
    vectors = model.embed([noise(1, 1), noise(1, 256), noise(256, 1), black, mirrored])
    assert (vectors.shape, vectors.dtype) == ((5, model.dimensions), np.float32)
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert model.embed([]).shape == (0, model.dimensions)


def test_vector_is_the_same_in_any_batch_thread_or_call(model):
    picture = draw_picture()
    alone = model.embed([picture])[0]
    with ThreadPoolExecutor(4) as pool:
        batches = list(pool.map(model.embed, [[noise(n, 40), picture] for n in range(1, 9)]))
    assert all(np.array_equal(batch[1], alone) for batch in batches)
    assert np.array_equal(model.features(picture)[0], alone)


def test_an_edited_copy_is_nearer_than_another_picture(model):
    picture = draw_picture()
    original, copy, other = model.embed([picture, picture[::2, ::-2], noise(170, 256)])
    assert original @ copy > original @ other + 0.1


def test_patches_lie_where_the_image_changed(model):
    changed = draw_picture()
    changed[:50, -75:] = noise(50, 75)
    before, after = (model.features(image)[1] for image in (draw_picture(), changed))
    assert before.dtype == np.float32
    row, column = np.unravel_index(cosines(before, after).argmin(), before.shape[:2])
    assert row < before.shape[0] / 2 < column


def test_a_model_is_loaded_once():
    with ThreadPoolExecutor(4) as pool:
        assert len({id(model) for model in pool.map(load_model, ["fast"] * 4)}) == 1


def test_integer_weights_cannot_saturate_a_cpu_without_vnni():
    constants = onnx.load(cached_files(RECIPES["best"])[0]).graph.initializer
    matrices = [onnx.numpy_helper.to_array(constant) for constant in constants]
    largest = max(np.abs(each.astype(int)).max() for each in matrices if each.dtype == np.int8)
    assert 2 * 255 * largest <= np.iinfo(np.int16).max


def test_nearest_real_photo_is_of_the_same_class(model, real_data):
    folders = sorted(path for path in (real_data / "caltech25").iterdir() if path.is_dir())[:8]
    paths = [path for folder in folders for path in sorted(folder.glob("*.jpg"))[:6]]
    vectors = model.embed([load_picture(path).pixels for path in paths])
    nearest = (vectors @ vectors.T - 2 * np.eye(len(paths))).argmax(axis=1)
    same = [paths[other].parent == path.parent for path, other in zip(paths, nearest, strict=True)]
    assert np.mean(same) > 0.8
