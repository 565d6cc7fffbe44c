"""Writing in the search box."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from toy_words import draw_toy_photos, use_toy_model

from cbir_index.ingest import backfill
from cbir_index.search.text.folding import words_of
from cbir_index.writing.misreadings import misreadings, with_codes
from tools.samples.drawing import draw
from tools.samples.media import write_video
from tools.samples.writing import lettered


@pytest.fixture
def find(read, notes):
    names = {str(path): name for name, path in notes.items()}
    return lambda text: [names[hit.path] for hit in read.search(text=text, record=False).hits]


def test_what_is_typed_finds_its_pictures_in_order(find):
    expected = {
        **dict.fromkeys(("RE16", "re16tgk", "E16", "TGK", "RE16 TGK", "park", "REI6"), ("plate",)),
        **dict.fromkeys(("INV-2024-0117", "NV-2024-01", "0117", "1250", "250.00"), ("invoice",)),
        "invoice": ("invoice", "misread"),
        "margaret": ("misread",),
        "quixotry password": ("secret",),
        "quixatry": ("secret",),
        "pasword": ("secret",),
        '"invoice"': ("invoice",),
        '"total recall"': ("misread",),
        '"recall total"': (),
        '"park"': (),
        "0118": (),
        "zebra": (),
        "=SUM(A1:A9) <b>bold</b>": ("formula",),
        "') OR NEAR(* \"": (),
    }
    assert {text: tuple(find(text)) for text in expected} == expected


def test_a_hit_says_that_writing_matched_and_where(read, notes, cbir):
    [hit] = cbir("search", "RE16", "--format", "json").json["hits"]
    assert (hit["matched"], hit["likely"], hit["at"]) == (["writing"], True, None)
    assert hit["box"] == pytest.approx(read.writing(notes["plate"])[1].box, abs=1)
    assert [hit.likely for hit in read.search(text="invoice").hits] == [True, False]


def test_a_video_is_found_at_the_frame_with_the_line(empty, tmp_path):
    sign = draw("city", 1, (320, 240))
    sign.paste(lettered(["Gate B42"], (170, 70)))
    write_video(tmp_path / "clip.mp4", [draw("beach", 1, (320, 240))] * 4 + [sign] * 4, rate=1)
    empty.index(tmp_path / "clip.mp4", ocr=True)
    [hit] = empty.search(text="gate").hits
    assert 4 <= hit.at < 8 and hit.box[0] < 25


def test_the_index_follows_the_choice_and_the_files(read, notes, find):
    read.index(ocr=False)
    assert find("RE16") == []
    read.index(ocr=True)
    assert find("RE16") == ["plate"]
    read.remove(notes["plate"])
    assert find("RE16") == []


def is_found(typed, line):
    """As the index looks up misreadings: as runs of whole words."""
    words = words_of(with_codes(line))
    phrases = misreadings(typed, lambda part: [each for each in words if part in each])
    return any(f" {each} " in f" {' '.join(words)} " for each in phrases)


@given(st.text("ghkmnprt", min_size=7, max_size=14), st.data())
def test_any_one_slip_in_a_long_word_is_found(word, data):
    at = data.draw(st.integers(1, len(word) - 1))
    slip = data.draw(st.sampled_from(["", "z", "7", "z" + word[at], " " + word[at]]))
    assert is_found(word, f"see {word[:at]}{slip}{word[at + 1 :]} here")


@given(st.from_regex(r"[g-z]{1,3}[0-9]{1,4}[g-z]{1,3}[0-9]{1,3}", fullmatch=True), st.data())
def test_any_part_of_a_code_with_a_digit_is_found(code, data):
    start = data.draw(st.integers(0, len(code) - 3))
    part = code[start : data.draw(st.integers(start + 3, len(code)))]
    assert part.isalpha() or is_found(part, f"No. {code.upper()} paid")


@pytest.mark.parametrize(("typed", "line"), [("beach", "each"), ("dog", "fog"), ("4711", "4712")])
def test_another_short_word_or_number_is_no_misreading(typed, line):
    assert not is_found(typed, line)


def test_pictures_of_a_thing_lead_a_receipt_that_mentions_it(empty, tmp_path, monkeypatch):
    use_toy_model(monkeypatch)
    photos = draw_toy_photos(tmp_path / "photos")
    for number, folder in enumerate(sorted(photos.iterdir())):
        folder.rename(photos / str(number))
    lettered(["Hot dog by card"], (260, 70)).save(receipt := photos / "receipt.png")
    empty.index(photos, words="fast", ocr=True)
    hits = empty.search(text="dog", k=14).hits
    assert [hit.matched for hit in hits[:6]] == [["picture"]] * 4 + [["writing"], ["picture"]]
    assert hits[4].path == str(receipt) and all(hit.likely for hit in hits[:13])
    assert not any("writing" in hit.matched for hit in empty.search(text="car", k=40).hits)


def test_a_search_counts_the_pictures_that_are_not_read_yet(empty, notes, monkeypatch):
    empty.index(notes["plate"].parent)
    monkeypatch.setattr(backfill, "extract_indexed", lambda *_: [])
    empty.index(ocr=True)
    assert any("in 6 images is not read" in each for each in empty.search(text="RE16").notices)
