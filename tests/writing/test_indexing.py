"""`index --ocr`: the choice, the models, the table, and erasing."""

import shutil
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

from cbir_index import Collection
from cbir_index.errors import ModelError, NotFoundError, UsageError
from cbir_index.extractors.extractor import Extractor
from cbir_index.extractors.writing import extractor, reading
from cbir_index.extractors.writing.model_files import model_files
from cbir_index.ingest.describing import describe_files
from tools.samples.drawing import draw
from tools.samples.media import exif_block, write_video
from tools.samples.writing import lettered


def texts(collection, path):
    return [line.text for line in collection.writing(path)]


def table(collection):
    return [row["text"] for row in collection.sql("select text from writing")]


def test_the_table_has_each_line_with_its_box(read, notes):
    rows = read.sql(
        "select writing.* from writing join images using (image_id) where path = ? order by y",
        [str(notes["plate"])],
    )
    assert [*rows[0]] == ["image_id", "text", "confidence", "x", "y", "w", "h", "at"]
    assert [row["text"] for row in rows] == ["Parked at level 3", "RE16 TGK"]
    assert rows[1]["at"] is None and 0.9 < rows[1]["confidence"] <= 1
    box = tuple(rows[1][name] for name in "xywh")
    assert box == pytest.approx((18, 77, 130, 32), abs=8)
    assert read.writing(rows[1]["image_id"])[1].box == box
    assert read.writing(notes["beach"]) == []
    with pytest.raises(NotFoundError, match="no image"):
        read.writing("elsewhere.png")


def test_the_choice_is_remembered_and_the_table_follows_the_files(empty, tmp_path):
    (folder := tmp_path / "notes").mkdir()
    lettered(["First note"], (200, 70)).save(folder / "a.png")
    empty.index(folder)
    assert table(empty) == [] and empty.info().ocr is None
    empty.index(ocr=True)
    lettered(["Second note"], (220, 70)).save(folder / "b.png")
    empty.index()
    assert table(empty) == ["First note", "Second note"] and empty.info().ocr == "default"
    (folder / "a.png").unlink()
    lettered(["Edited note"], (200, 70)).save(folder / "b.png")
    empty.index()
    assert table(empty) == ["Edited note"]


def test_turning_it_off_hides_the_lines_and_on_again_reads_nothing(read, cbir, monkeypatch):
    before = table(read)
    monkeypatch.delattr(reading, "read_picture")
    assert cbir("index", "--no-ocr").status == 0
    assert table(read) == [] and read.info().ocr is None
    assert cbir("index", "--ocr").status == 0
    assert sorted(table(read)) == sorted(before) != []


def test_small_print_is_read_from_the_file_with_its_orientation(empty, tmp_path):
    image = lettered(["Fine print 4711"], (1400, 60), letters=14).rotate(90, expand=True)
    image.save(path := tmp_path / "turned.jpg", exif=exif_block({274: 6}), quality=90)
    empty.index(path, ocr=True)
    [line] = empty.writing(path)
    assert line.text == "Fine print 4711" and line.box == pytest.approx((18, 20, 100, 18), abs=6)


def test_a_video_is_read_at_a_few_frames_and_keeps_a_line_once(empty, tmp_path):
    names = "Alpha", "Bravo", "Charlie", "Delta", "Echo", "Foxtrot"
    scenes = [draw(x, 1, (320, 240)) for x in ("beach", "city", "forest", "sunset", "flowers")]
    frames = []
    for name, scene in zip(names, [*scenes, draw("mountains", 1, (320, 240))], strict=True):
        scene.paste(lettered([name, "Channel 5"], (170, 110), pitch=40))
        frames += [scene] * 4
    write_video(path := tmp_path / "clip.mp4", frames, rate=1)
    empty.index(path, ocr=True)
    lines = empty.writing(path)
    assert [x.text for x in lines] == ["Alpha", "Channel 5", "Charlie", "Delta", "Foxtrot"]
    assert [x.at // 4 for x in lines] == [0, 0, 2, 3, 5]
    assert [row["at"] for row in empty.sql("from writing")] == [x.at for x in lines]


def test_a_file_that_vanishes_before_its_second_decode_fails_alone(tmp_path):
    paths = [str(tmp_path / f"{name}.png") for name in "ab"]
    for path in paths:
        lettered([], (600, 300)).save(path)

    def describe(items):
        Path(paths[0]).unlink(missing_ok=True)
        return {"width": [each.enlarged(500).shape[1] for each in items]}

    batch, failures, _ = describe_files(paths, [Extractor("large", 1, ("width",), describe)])
    assert [*failures] == paths[:1] and batch.paths == paths[1:]
    assert batch.tables["large"].columns["width"].tolist() == [500]


@pytest.fixture
def other_script(tmp_path):
    """The default recognizer, with a list of characters in which Cyrillic ones replace some."""
    (folder := tmp_path / "cyrillic").mkdir()
    model = onnx.load(model_files("default").recognizer)
    [listed] = (each.value for each in model.metadata_props if each.key == "character")
    del model.metadata_props[:]
    onnx.save(model, folder / "cyrillic_rec.onnx")
    (folder / "cyrillic_dict.txt").write_text(
        listed.translate(str.maketrans("DOM", "ДОМ")), "utf-8"
    )
    return folder


def test_a_folder_of_models_reads_everything_anew_and_is_remembered(empty, other_script, tmp_path):
    lettered(["DOM 12"], (160, 70)).save(path := tmp_path / "a.png")
    empty.index(path, ocr=True)
    empty.index(ocr_models=other_script)
    assert table(empty) == ["ДОМ 12"]
    empty.index(ocr=True)
    assert empty.info().ocr == str(other_script)
    empty.index(ocr_models="default")
    assert table(empty) == ["DOM 12"]


def test_wrong_models_and_options_are_refused_before_any_work(empty, notes, other_script):
    def refused(kind, message, **options):
        with pytest.raises(kind, match=message):
            empty.index(notes["plate"], **options)

    refused(UsageError, "contradicts", ocr=False, ocr_models=other_script)
    refused(UsageError, "goes to `ocr_models=`", ocr=str(other_script))
    refused(ModelError, "has no model", ocr_models=other_script / "absent")
    (other_script / "cyrillic_dict.txt").write_text("a\nb\n")
    refused(ModelError, "2 were found", ocr_models=other_script)
    shutil.copy(model_files("default").classifier, other_script / "cyrillic_rec.onnx")
    refused(ModelError, "not those of PP-OCR", ocr_models=other_script)
    (other_script / "cyrillic_rec.onnx").write_text("no model")
    refused(ModelError, "cannot load", ocr_models=other_script)
    (other_script / "second_rec.onnx").touch()
    refused(ModelError, "keep one there", ocr_models=other_script)
    assert not Path(empty.path).exists()


def test_a_restored_state_without_the_extra_says_what_to_do(read_once, empty, cbir, monkeypatch):
    Path(empty.path).mkdir()
    shutil.copy(Path(read_once) / "state.sqlite", empty.path)
    monkeypatch.setitem(sys.modules, "rapidocr", None)
    monkeypatch.setattr(extractor, "_networks", extractor._networks.__wrapped__)
    status, _, message = cbir("index")
    assert status == 1 and "cbir-index[ocr]" in message and "--no-ocr" in message
    assert cbir("index", "--no-ocr").status == 0 and empty.info().images == 6


def test_the_command_opens_no_socket_and_prints_no_log(notes, tmp_path):
    script = (
        "import sys; from cbir_index.cli.main import run\n"
        "sys.addaudithook(lambda event, _: event.startswith(('socket.connect', 'socket.getaddr'))"
        " and print(event, file=sys.stderr))\n"
        "sys.exit(run(sys.argv[1:]))"
    )
    words = "index", notes["plate"], notes["beach"], "--ocr", "-c", tmp_path / "c"
    done = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, text=True)
    assert done.returncode == 0
    assert [line for line in done.stderr.splitlines() if not line.startswith("Tip")] == []
    assert texts(Collection(tmp_path / "c"), notes["plate"])[1] == "RE16 TGK"


@pytest.mark.parametrize("before", ["nothing", "removed", "turned off"])
def test_a_purge_leaves_the_text_in_no_file(read, notes, before):
    def holding():
        files = (each for each in Path(read.path).rglob("*") if each.is_file())
        return {each.name for each in files if b"ixotr" in each.read_bytes()}

    assert "Password quixotry" in table(read) and len(holding()) >= 2
    if before == "removed":
        read.remove(notes["secret"])
    elif before == "turned off":
        read.index(ocr=False)
    read.remove(notes["secret"], purge=True)
    assert holding() == set()
    read.index(ocr=True)
    assert "RE16 TGK" in table(read) and read.check().ok


def test_the_text_is_no_formula_in_csv(read, cbir):
    shown = cbir("sql", "select text from writing where text like '=%'", "--format", "csv")
    assert shown.out.split() == ["text", "'=SUM(A1:A9)"]
