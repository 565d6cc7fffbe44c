"""Words and sketches on the page, with a toy model, and a video among the hits."""

import hashlib
import re
import threading

import numpy as np
import pytest
from mock_hub import serving
from page_driving import (
    GIVE_FILE,
    HITS,
    card,
    drag,
    latest_hits,
    refined,
    settled,
    show,
    shown_ids,
    tab,
)
from playwright.sync_api import expect
from toy_words import draw_toy_photos, use_toy_model

from cbir_index.extractors.models.download import bytes_left, fetched
from cbir_index.extractors.models.recipes import Published
from cbir_index.ingest import service as indexing
from cbir_index.ingest.run import IndexRun
from cbir_index.web.routes import collection as routes
from tools.samples.drawing import draw


def latest(collection):
    return collection.sql("from searches order by search_id::bigint desc limit 1")[0]


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Adding words downloads 5 MB from a mock, by the real code, before it loads the model."""

    def download(size, progress):
        if not built:
            with fetched([weights], tmp_path, progress) as [path]:
                built.append(path.read_bytes())
        return choose_words(size, progress)

    content, built, choose_words = bytes(range(250)) * 20_000, [], indexing.choose_words
    weights = Published("toy/words", "0" * 40, hashlib.sha256(content).hexdigest(), len(content))
    with serving(content) as server:
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("CBIR_MODEL_DIR", raising=False)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
        monkeypatch.setattr("huggingface_hub.hf_hub_url", lambda *_, **__: server.address)
        monkeypatch.setattr(indexing, "choose_words", download)
        monkeypatch.setattr(routes, "bytes_to_download", lambda: bytes_left([weights], tmp_path))
        yield server
    assert built == [content]


def test_words_are_added_and_searched_for(visit, empty, newcomers, hub, monkeypatch):
    def ask(words):
        page.get_by_role("searchbox").fill(words)
        page.keyboard.press("Enter")

    use_toy_model(monkeypatch)
    empty.index(draw_toy_photos(newcomers))
    # Each index run waits for its turn, and has committed by then, as among many pictures.
    turns, run = threading.Semaphore(0), IndexRun.run

    def slow_run(self):
        self._writer.commit()
        turns.acquire(timeout=60)
        return run(self)

    monkeypatch.setattr(IndexRun, "run", slow_run)
    hub.faults = [(None, 3_000_000), (None, 0)]
    page = visit(empty, "teach", folders=[newcomers])
    expect(page.get_by_role("progressbar", name="Indexing")).to_be_visible()
    ask("a dog")
    page.get_by_role("button", name="Add words (5.0 MB download)").click()
    expect(page.locator("#work")).to_contain_text("Adding words stopped: cannot download")
    page.get_by_role("button", name="Add words (2.0 MB download)").click()
    expect(page.locator("#work")).to_contain_text("Words come next")
    assert [start for _, start, _ in hub.requests] == [None, *["bytes=3000000-"] * 2]
    turns.release()
    expect(page.locator(HITS)).to_have_count(12)  # by their folders' names, meanwhile
    expect(page.get_by_role("progressbar", name="Adding words")).to_be_visible()
    expect(page.locator("main code, .failed")).to_have_count(0)
    show(page, "search?image=1&method=words")
    expect(page.locator("main")).to_contain_text("still being read")
    page.go_back()
    turns.release(100)
    expect(page.locator(HITS)).to_have_count(36)
    assert empty.info().words == "fast" and latest(empty)["text"] == "a dog"
    expected = empty.search(text="a dog", k=40, record=False).hits
    assert shown_ids(page) == [hit.image_id for hit in expected]
    for _ in ("as searched", "as read back from the log"):
        above = page.locator(".hits > .card:has(~ .likely)")
        expect(above).to_have_count(12)  # the dogs
        page.reload()

    refined(page, lambda: ask("a giraffe"))
    expect(page.locator(".hits > :first-child")).to_contain_text("Nothing is likely")
    tab(page, "Report")
    page.get_by_role("link", name="a dog").click()
    expect(page.get_by_role("searchbox")).to_have_value("a dog")

    refined(page, page.locator(HITS).first.get_by_label("More like this").click)
    refined(page, lambda: ask("at night"))
    page.get_by_label("Without", exact=True).fill("cat")
    refined(page, lambda: page.keyboard.press("Enter"))
    assert latest(empty)["query"] == f"{expected[0].path} + at night + not:cat"
    assert shown_ids(page) == latest_hits(empty)

    refined(page, lambda: ask(""))
    page.get_by_label("Search without the picture").click()
    expect(page.locator("main")).to_contain_text("Search with words, a picture or a sketch")
    expect(page.get_by_role("button", name="Without cat")).to_be_visible()
    expect(page.get_by_label("Without", exact=True)).to_have_value("cat")
    page.go_back()
    settled(page)

    page.get_by_label("Search by sketch").click()
    drag(page, ".sketch canvas", (0.5, 0.1), (0.2, 0.8), (0.8, 0.8), (0.5, 0.1))
    refined(page, page.locator(".sketch").get_by_role("button", name="Search").click)
    expect(page.locator(".query h2")).to_have_text("Sketch")
    assert latest(empty)["query"] == "sketch:<image>" and shown_ids(page) == latest_hits(empty)

    # A new server has none of the old one's uploads.
    visit(empty, page.url.partition("#/")[2])
    expect(page.get_by_role("button", name="Search without the picture")).to_be_visible()
    refined(page, lambda: ask("a cat"))
    assert latest(empty)["query"] == "a cat" and shown_ids(page) == latest_hits(empty)


def test_a_video_hit_shows_its_frame_and_time(visit, own):
    av = pytest.importorskip("av")
    collection, photos = own
    with av.open(photos / "clip.mp4", "w") as video:
        stream = video.add_stream("mpeg4", rate=2, width=240, height=160, bit_rate=500_000)
        stream.cctx.gop_size = 2
        for scene in ["forest"] * 14 + ["sunset"] * 6:
            video.mux(stream.encode(av.VideoFrame.from_image(draw(scene, 1, (240, 160)))))
        video.mux(stream.encode())
    collection.index(photos)
    draw("sunset", 1, (240, 160)).save(still := photos / "still.jpg")
    hit = collection.search(still, record=False).hits[0]
    assert hit.path.endswith("clip.mp4") and hit.at >= 7

    page = visit(collection)
    expect(card(page, hit.image_id)).to_contain_text("0:10")
    with page.expect_response(re.compile(f"/{hit.image_id}/thumbnail.*at=")) as shown:
        page.evaluate(GIVE_FILE, ["drop", [*still.read_bytes()]])
    expect(page.locator(HITS).first).to_contain_text(f"0:0{int(hit.at)}")
    assert collection.search(shown.value.body(), record=False).hits[0].at >= 7
    card(page, hit.image_id).locator(".open").click()
    expect(page.get_by_label("Details")).to_contain_text(f"this frame is at 0:0{int(hit.at)}")

    matched = re.compile(f"[?&]at={hit.at:g}&")
    page.locator(".viewer .yes").click()
    expect(page.locator(".marks img")).to_have_attribute("src", matched)
    search_id = latest(collection)["search_id"]
    assert [mark.at for mark in collection.marks_on_query(search_id)] == [hit.at]
    why = collection.explain(search_id, 1)
    apart = np.sum(np.subtract(why.traits.colors, why.query_traits[0].colors) ** 2)
    assert [apart, why.hit.color_distance] == pytest.approx([hit.color_distance] * 2, rel=0.01)
    page.locator(".viewer").get_by_role("link", name="Teach").click()
    expect(page.locator(".teach .stage img")).to_have_attribute("src", matched)
    page.get_by_label("Label", exact=True).fill("dusk")
    page.get_by_label("Row 1, column 1").click()
    page.get_by_role("button", name="Teach 1 cell").click()
    expect(page.get_by_label("Remove this example")).to_have_count(1)
    taught = collection.example_picture(collection.examples()[0].id)
    assert collection.search(taught, record=False).hits[0].at >= 7


def test_the_box_needs_no_model_and_its_chips_take_parts_back(visit, empty, tagged):
    empty.index(tagged)
    page = visit(empty)
    page.get_by_role("searchbox").fill("2021 without videos")
    page.keyboard.press("Enter")
    expect(page.locator(HITS)).to_have_count(4)
    expect(page.locator(".understood")).to_have_text(["Date: 2021", "Without video"])
    refined(page, page.get_by_role("button", name="Date: 2021").click)
    expect(page.locator(HITS)).to_have_count(0)
    visit(empty, f"search?id={latest(empty)['search_id']}")
    expect(page.locator(".understood")).to_have_text(["Without video", "Plain words: 2021"])
    page.get_by_role("searchbox").fill("undated")
    refined(page, lambda: page.keyboard.press("Enter"))
    expect(page.locator(HITS)).to_have_text([re.compile("1 · name")])
    expect(page.locator(".understood")).to_have_count(0)
