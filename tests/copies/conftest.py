import os

import pytest
from PIL import Image

from tools.samples.copy_kinds import camera_tags, saved
from tools.samples.drawing import draw


class Shelf:
    """A small library, made file by file."""

    def __init__(self, folder, collection):
        self.folder, self.collection = folder, collection

    def put(self, name, contents):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents)
        return path

    def photo(
        self, name="photo.jpg", scene="city", *, from_camera=True, size=(320, 216), **options
    ):
        """Writes an original, and returns its pixels as an editor would open them."""
        tags = {"exif": camera_tags()} if from_camera else {}
        path = self.put(name, saved(draw(scene, 1, size), **{"quality": 90, **tags, **options}))
        with Image.open(path) as image:
            return Image.frombytes("RGB", image.size, image.convert("RGB").tobytes())

    def twin(self, name, of="photo.jpg"):
        return self.put(name, (self.folder / of).read_bytes())

    def name(self, path):
        return path.removeprefix(f"{self.folder}{os.sep}").replace(os.sep, "/")

    def groups(self, **options):
        self.collection.index(self.folder)
        return self.collection.duplicates(**options)

    def files(self, **options):
        return {self.name(x.path): x for group in self.groups(**options) for x in group.files}

    def offered(self, **options):
        return sorted(name for name, file in self.files(**options).items() if not file.best)


@pytest.fixture
def shelf(tmp_path, empty):
    return Shelf(tmp_path / "shelf", empty)
