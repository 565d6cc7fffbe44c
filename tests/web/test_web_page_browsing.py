"""Browsing on the page, and how every view follows the collection."""

import re
import shlex
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import groupby
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
import pytest
from page_driving import HITS, eventually, ids_where, settled, show, shown_ids, tab
from PIL import Image
from playwright.sync_api import expect

from cbir_index import Collection
from tools.samples.drawing import draw

LONG = "A very long name of a photo from the summer holiday at the sea"
# The letters that can be seen of the first elements' texts, with those cut off left out.
LEGIBLE = """elements => elements.slice(0, 5).map(element => {
  element.scrollIntoView({ block: "center" });
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  let seen = "";
  for (let node; (node = walker.nextNode()); ) {
    for (let at = 0; at < node.length; at++) {
      const range = new Range();
      range.setStart(node, at), range.setEnd(node, at + 1);
      const { x, y, width, height } = range.getBoundingClientRect();
      if (document.elementFromPoint(x + width / 2, y + height / 2) === node.parentElement)
        seen += node.data[at];
    }
  }
  return seen;
})"""

SHAPES = """[...document.querySelectorAll(".card")].map(card => {
  const [{ top, right, height }, frame, rows] =
    [card, card.querySelector(".frame"), card.parentNode].map(each => each.getBoundingClientRect());
  const ratio = frame.width / frame.height;
  return { id: +card.dataset.id, top, height, ratio, spare: Math.round(rows.right - right) };
})"""


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    """One folder of 1.png to 510.png."""
    folder = tmp_path_factory.mktemp("many")
    for number in range(1, 511):
        Image.new("RGB", (12, 8), (number % 256, number // 2, 90)).save(folder / f"{number}.png")
    with Collection(folder / ".cbir") as collection:
        collection.index(folder)
        yield collection


def test_arrows_go_through_a_large_folder_and_the_place_is_kept(visit, many):
    def press(key, times):
        send = "([key, times]) => { while (times--) document.activeElement.dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true})) }"  # noqa: E501
        page.evaluate(send, [key, times])

    def link(number):
        return page.get_by_role("link", name=f"{number}.png", exact=True)

    page, failed = visit(many), []
    page.route("**/api/images?*offset=240*", lambda route: failed.append(route.abort()), times=4)
    link(1).focus()
    press("ArrowRight", 130)
    press("ArrowDown", 1)
    expect(link(134)).to_be_focused()
    page.evaluate("scrollTo(0, document.body.scrollHeight * 0.55)")
    expect(link(290)).to_be_attached()
    assert len(failed) == 4

    link(290).click()
    expect(page.locator(".viewer h2").first).to_have_text("290.png")
    press("ArrowRight", 230)
    expect(page.locator(".viewer h2").first).to_have_text("510.png")
    press("ArrowLeft", 30)
    [wanted] = ids_where(many, "where name = '480.png'")
    expect(page).to_have_url(re.compile(f"open={wanted}$"))
    page.reload()
    expect(page.locator(".viewer h2").first).to_have_text("480.png")
    press("ArrowRight", 1)
    expect(page.locator(".viewer h2").first).to_have_text("481.png")
    page.keyboard.press("Escape")
    expect(link(481)).to_be_focused()
    scrolled = page.evaluate("scrollY")
    page.reload()
    expect(link(481)).to_be_focused()
    expect(link(481)).to_be_in_viewport()
    assert page.evaluate("scrollY") == scrolled and page.locator(".card").count() <= 360


def test_a_filter_alone_is_counted_and_all_can_be_reached(visit, many):
    page = visit(many, f"search?folder={many.folders()[0].folder_id}")
    expect(page.locator("h1")).to_have_text("510 hits")
    page.locator(f"{HITS} .open").nth(39).click()
    page.get_by_role("button", name="Next").click()
    [wanted] = many.search(under=many.folders()[0].path, k=41, record=False).hits[40:]
    expect(page).to_have_url(re.compile(f"open={wanted.image_id}$"))
    page.keyboard.press("Escape")
    for shown in (80, 160, 320):
        expect(page.locator(HITS)).to_have_count(shown)
        page.get_by_role("button", name="Show more").press("Enter")
    expect(page.locator(HITS)).to_have_count(510)
    expect(page.get_by_role("button", name="Show more")).to_be_hidden()


def test_pictures_are_whole_and_fill_their_rows(visit, empty, newcomers):
    sizes = [(90, 60), (40, 60), (60, 60), (80, 60), (300, 30), (45, 60), (12, 60)] * 5
    for number, size in enumerate(sizes):
        draw("city", number, size).save(newcomers / f"{number}.png")
    empty.index(newcomers)
    ratios = {each.image_id: each.width / each.height for each in empty.browse().images}
    page = visit(empty)
    for view, width in (("browse", 1000), ("browse", 360), ("search?image=1", 1000)):
        page.set_viewport_size({"width": width, "height": 700})
        if view != "browse":
            show(page, view)
        shown_ids(page, ".card")
        eventually(page, lambda: all(each["spare"] >= 0 for each in page.evaluate(SHAPES)))
        cards = page.evaluate(SHAPES)
        for each in cards:
            assert each["ratio"] == pytest.approx(ratios[each["id"]], rel=0.01)
        rows = [[*row] for _, row in groupby(cards, lambda each: each["top"])]
        assert all(np.ptp([each["height"] for each in row]) < 1 for row in rows)
        assert np.median([row[-1]["spare"] for row in rows]) < 2


def test_by_date(visit, empty, tagged):
    empty.index(tagged)
    page = visit(empty)
    assert shown_ids(page, ".card") == ids_where(empty, "order by try_cast(name[:-5] as int)")
    page.get_by_role("button", name="By date").click()
    expect(page.locator(".wall h2").first).to_have_text("November 2022")
    first = shown_ids(page, ".card")
    assert first == ids_where(empty, "order by taken_at desc")[: len(first)]
    for width, month, name in ((360, "June 2020", "6.jpg"), (1000, "March 2020", "3.jpg")):
        page.set_viewport_size({"width": width, "height": 600})
        page.get_by_role("button", name=month).press("Enter")
        expect(page.get_by_role("link", name=name)).to_be_focused()
        expect(page.get_by_role("link", name=name)).to_be_in_viewport()
    page.keyboard.press("ArrowDown")
    expect(page.get_by_role("link", name="undated.png")).to_be_focused()


def test_every_view_follows_any_change(visit, own):
    def swap(old, new):
        draw("forest", len(new), (120, 80)).save(photos / new)
        (photos / old).unlink()
        collection.index(photos)

    collection, photos = own
    page = visit(collection)
    page.get_by_role("link", name=re.compile("^city 10")).focus()
    (photos / "beach").rename(photos / "coast")
    collection.index(photos)
    expect(page.get_by_role("link", name=re.compile("^coast 10"))).to_be_visible()
    expect(page.get_by_role("link", name=re.compile("^city 10"))).to_be_focused()
    name = "<img src=x onerror=document.title=1>.jpg"
    swap("city/city-1.jpg", name)
    expect(page.get_by_role("link", name=name)).to_be_visible()
    assert {*shown_ids(page, ".card")} == {*ids_where(collection, "")}

    page.get_by_role("figure").filter(has_text="city-2").get_by_label("More like this").click()
    expect(page.locator(HITS)).to_have_count(19)
    swap("city/city-3.jpg", "new.jpg")
    expect(page.get_by_role("link", name="new.jpg")).to_be_visible()
    expect(page.get_by_role("link", name="city-3.jpg")).to_have_count(0)

    (photos / "city/city-2.jpg").rename(photos / "query.jpg")
    collection.index(photos)
    expect(page.locator(".query h2")).to_have_text("query.jpg")
    expect(page.locator(HITS)).to_have_count(19)

    tab(page, "Duplicates")
    expect(page.locator("main")).to_contain_text("No duplicates")
    for twin in ("twin-a.jpg", "twin-b.jpg"):
        shutil.copy(photos / "coast/beach-1.jpg", photos / twin)
    collection.index(photos)
    expect(page.locator(".card").first).to_contain_text("beach-1.jpg")
    swap("coast/beach-1.jpg", "newer.jpg")
    expect(page.locator(".card").first).to_contain_text("twin-a.jpg")
    collection.remove(photos)
    expect(page.locator("main")).to_contain_text("No pictures yet")
    command = shlex.split(page.locator("main code").text_content())
    assert command == ["cbir", "index", "FOLDER", "--collection", collection.path]
    page.get_by_role("main").get_by_role("link", name="About this collection").click()
    expect(page.get_by_role("region", name="Where it is")).to_contain_text("watches no folder")


def test_serving_a_folder_indexes_and_watches_it(visit, empty, library, tmp_path, monkeypatch):
    release, index = threading.Event(), Collection.index
    monkeypatch.setattr(Collection, "index", lambda *a, **k: release.wait(60) and index(*a, **k))
    photos = shutil.copytree(library / "city", tmp_path / "photos")
    page = visit(empty, folders=[photos])
    expect(page.locator("main")).to_contain_text("Indexing has begun")
    expect(page.get_by_role("progressbar", name="Indexing")).to_be_visible()
    release.set()
    expect(page.locator(".card")).to_have_count(10)
    expect(page.get_by_role("progressbar")).to_have_count(0)
    shutil.copy(library / "beach/beach-1.jpg", photos)
    expect(page.get_by_role("link", name="beach-1.jpg")).to_be_visible()
    assert len(ids_where(empty, "")) == 11
    (photos / "broken.jpg").write_text("not a picture")
    page.get_by_role("link", name="Watched · 1 file skipped").click()
    [skipped] = empty.sql("from skipped_files")
    expect(page.locator(".facts dd")).to_have_text([empty.path, str(photos), str(photos)])
    expect(page.get_by_role("region", name="Still to read")).to_contain_text("has been read")
    expect(page.get_by_role("region", name="Skipped: 1")).to_contain_text(
        skipped["path"] + skipped["reason"], ignore_case=True
    )


def test_every_view_is_readable_at_320_pixels(visit, own):
    collection, photos = own
    for number in (1, 2):
        (folder := photos / f"{LONG} {number}" / "inner").mkdir(parents=True)
        shutil.copy(photos / "city/city-1.jpg", folder / f"{LONG} {number}.jpg")
        collection.teach("object", f"{LONG[:40]} {number}", photos / f"beach/beach-{number}.jpg")
    collection.index(photos)
    collection.select(collection.search(folder / f"{LONG} 2.jpg").search_id, 1)
    collection.search(folder / f"{LONG} 2.jpg")
    page = visit(collection, "search", width=320)
    for view, names, ends in [
        ("browse", ".tree a", ["1/inner", "2/inner", "beach", "city"]),
        ("browse?by=date", ".card", []),
        ("search?image=1", HITS, []),
        ("teach?image=1", ".labels a", [" 1", " 2"]),
        ("duplicates", ".group .name", [f"{LONG} 1.jpg", f"{LONG} 2.jpg"]),
        ("audit", "main :is(h1, h2)", []),
        ("clusters", ".cover", []),
        ("collection", ".facts dd", []),
        ("report", "td.number", []),
        ("search?image=999", ".failed", ["no image 999"]),
    ]:
        show(page, view)
        expect(page.locator(names).last).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 320, view
        seen = page.locator(names).evaluate_all(LEGIBLE) if ends else []
        for end in ends:
            assert any(end.replace(" ", "") in each.replace(" ", "") for each in seen), (view, seen)
        lines = "cells => cells.map(cell => { const range = new Range(); range.selectNodeContents(cell); return range.getClientRects().length })"  # noqa: E501
        assert max(page.locator("td.number, .totals b").evaluate_all(lines), default=1) == 1


def test_a_bookmark_lasts_and_another_local_server_learns_nothing(page, serve, indexed):
    class Neighbour(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(self.headers)
            self.send_response(200)
            self.end_headers()

    heard, server = [], serve(indexed)
    page.goto(server.address)
    expect(page.get_by_role("alert")).to_be_hidden()
    page.get_by_label("Token").fill(server.token[:-1])
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not this server's token")
    page.get_by_label("Token").fill(f" {server.link}#/browse")
    page.keyboard.press("Enter")
    expect(page.locator(".card")).to_have_count(60)
    assert page.url == f"{server.address}#/browse"
    with HTTPServer(("127.0.0.1", 0), Neighbour) as neighbour:
        threading.Thread(target=neighbour.serve_forever, args=[0.05], daemon=True).start()
        page.goto(f"http://127.0.0.1:{neighbour.server_port}/")
        assert page.evaluate("localStorage.length") == 0
        page.goto(f"{server.address}#/browse?by=date")
        neighbour.shutdown()
    settled(page)
    eventually(page, lambda: page.locator(".card img").first.evaluate("img => img.naturalWidth"))

    cookie = heard[0]["cookie"]
    value = cookie.partition("=")[2]
    assert server.token not in str(heard[0])
    for path in ("api/images", "api/images/1/thumbnail"):
        headers = {"cookie": cookie, "x-cbir-key": value, "authorization": f"Bearer {value}"}
        with pytest.raises(HTTPError, match="401"):
            build_opener(ProxyHandler({})).open(Request(server.address + path, headers=headers))
