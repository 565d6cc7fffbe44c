"""Words and sketches on the page, with a toy model, and a video among the hits."""

import re

import pytest
from page_driving import GIVE_FILE, HITS, card, drag, latest_hits, refined, shown_ids, tab
from playwright.sync_api import expect
from toy_words import draw_toy_photos, use_toy_model

from cbir_index.web.routes import collection as collection_routes
from tools.samples.drawing import draw


def latest(collection):
    return collection.sql("from searches order by search_id::bigint desc limit 1")[0]


def test_words_are_added_and_searched_for(visit, empty, newcomers, monkeypatch):
    def ask(words):
        page.get_by_role("searchbox").fill(words)
        page.keyboard.press("Enter")

    use_toy_model(monkeypatch)
    empty.index(draw_toy_photos(newcomers))
    monkeypatch.setattr(collection_routes, "bytes_to_download", lambda: 1_500_000_000)
    page = visit(empty, "teach")
    ask("a dog")
    page.get_by_role("button", name="Add words (1.5 GB download)").click()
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

    page.get_by_label("Search by sketch").click()
    drag(page, ".sketch canvas", (0.5, 0.1), (0.2, 0.8), (0.8, 0.8), (0.5, 0.1))
    refined(page, page.locator(".sketch").get_by_role("button", name="Search").click)
    expect(page.locator(".query h2")).to_have_text("Sketch")
    assert latest(empty)["query"] == "sketch:<image>" and shown_ids(page) == latest_hits(empty)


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
