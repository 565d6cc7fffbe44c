"""Collections as released versions wrote them. Never regenerate one; add the next format's."""

import subprocess
from pathlib import Path

from draw_samples import draw

from cbir_index import Collection


def test_format_1_opens_whole(tmp_path):
    # Three drawn pictures, an example, a folded selection and a rejection still in the journal.
    archive = Path(__file__).parent / "format-1.tar.xz"
    subprocess.run(["tar", "-xf", archive, "-C", tmp_path], check=True)
    collection = Collection(tmp_path / "format-1")
    assert collection.check().problems == []
    for method in ("classic", "color", "shape"):
        hit = collection.search(draw("forest", 1), method=method, record=False).hits[0]
        assert (
            hit.path == "/photos/forest.png"
            and hit.color_distance < 1
            and hit.shape_agreement > 0.99
        )
    assert collection.sql(
        "select name, relevant from judgments join images using (image_id) order by name"
    ) == [
        {"name": "beach.png", "relevant": False},
        {"name": "city.png", "relevant": True},
    ]
    assert collection.search(draw("beach", 2)).hits[0].path == "/photos/city.png"
    assert collection.sql("from skipped_files") == [
        {"path": "/photos/empty.jpg", "reason": "empty file"}
    ]
    assert collection.recognize(draw("beach", 1)).grid[0] == ["sky"] * 6
    assert collection.search(has="sky").hits[0].path == "/photos/beach.png"
