import shutil

import pytest


@pytest.fixture
def few(drawn_library, tmp_path):
    """A small library that a test may change: four pictures in each of beach/ and city/."""
    for scene in ("beach", "city"):
        (tmp_path / "few" / scene).mkdir(parents=True)
        for number in range(1, 5):
            shutil.copy(drawn_library / scene / f"{scene}-{number}.jpg", tmp_path / "few" / scene)
    return tmp_path / "few"
