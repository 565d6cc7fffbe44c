import shutil

import pytest

from tools.samples.drawing import draw


@pytest.fixture
def used(indexed, library):
    """With one of each thing that users make."""
    (library / "bad.jpg").write_bytes(b"bad")
    shutil.copy(library / "city/city-1.jpg", library / "twin.jpg")
    indexed.index(library)
    indexed.select(indexed.search(draw("beach", 50)).search_id, 7)
    indexed.teach("concept", "sky", library / "beach/beach-1.jpg", box=(0, 0, 240, 40), defer=True)
    indexed.dismiss(library / "city/city-1.jpg", library / "twin.jpg")
    indexed.flush()
    indexed.close()
    return indexed
