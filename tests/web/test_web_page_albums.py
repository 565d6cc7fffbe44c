"""Selecting, albums, originals and video, in a browser."""

import zipfile
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect

from tools.samples.media import write_video


def test_select_many_and_keep_an_album(visit, indexed):
    page, paths = visit(indexed), [each.path for each in indexed.browse().images]
    cards, bar = page.locator(".card .open"), page.get_by_role("region", name="Selected pictures")

    def press(name):
        page.get_by_role("button", name=name, exact=True).last.click()

    page.get_by_label("Select beach-2.jpg").click()
    cards.nth(4).click(modifiers=["Shift"])
    expect(bar).to_contain_text("4 selected")
    cards.nth(7).focus()
    for key, total in ("Space", 5), ("Shift+ArrowRight", 6), ("Shift+ArrowRight", 7):
        page.keyboard.press(key)
        expect(bar).to_contain_text(f"{total} selected")
    page.keyboard.press("Shift+ArrowLeft")
    expect(bar).to_contain_text("6 selected")
    chosen = [paths[place] for place in (1, 2, 3, 4, 7, 8)]
    with page.expect_download() as download:
        page.keyboard.press("d")
    with zipfile.ZipFile(download.value.path()) as archive:
        assert [*map(archive.read, archive.namelist())] == [Path(x).read_bytes() for x in chosen]

    page.keyboard.press("a")
    page.get_by_label("New album").fill("<b>/Book")
    page.keyboard.press("Enter")
    expect(bar).to_be_hidden()
    assert [each.path for each in indexed.album("<b>/Book").images] == chosen
    page.keyboard.press("Control+a")
    expect(bar).to_contain_text("60 selected")
    page.keyboard.press("Escape")

    page.get_by_role("link", name="Albums").click()
    page.get_by_role("link", name="<b>/Book").click()
    page.get_by_label("Select beach-2.jpg").click()
    press("Remove from album")
    expect(cards).to_have_count(5)
    press("Rename")
    page.get_by_label("Name", exact=True).fill("Trip")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Trip")
    press("Empty")
    page.get_by_role("dialog").get_by_role("button", name="Empty").click()
    expect(page.get_by_text("This album is empty")).to_be_visible()
    press("Delete")
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("No albums yet")).to_be_visible()


def test_an_original_opens_and_saves_and_its_path_is_copied(visit, indexed):
    [image] = indexed.browse(limit=1).images
    page = visit(indexed, f"browse?open={image.image_id}")
    with page.expect_download() as download:
        page.get_by_role("link", name="Save original").click()
    assert download.value.suggested_filename == "beach-1.jpg"
    assert Path(download.value.path()).read_bytes() == Path(image.path).read_bytes()
    with page.expect_popup() as opened:
        page.get_by_role("link", name="Open original").click()
    expect(opened.value.locator("img")).to_have_js_property("naturalWidth", image.width)
    opened.value.close()
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy path").click()
    expect(page.get_by_text("Copied the path")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == image.path


SEEN = """async (video, to) => {
  if (to !== null) video.currentTime = to;
  while (video.isConnected && (video.readyState < 2 || video.seeking))
    await new Promise((go) => setTimeout(go, 20));
  video.pause();
  const pen = new OffscreenCanvas(1, 1).getContext("2d");
  pen.drawImage(video, 0, 0, 1, 1);
  return [video.currentTime, pen.getImageData(0, 0, 1, 1).data[0], video.duration];
}"""


@pytest.mark.parametrize(("name", "codec"), [("a.webm", "libvpx"), ("a.avi", "mpeg4")])
def test_a_video_plays_from_the_matched_second_and_seeks(
    visit, empty, library, newcomers, name, codec
):
    greys = [Image.new("RGB", (240, 160), (10 * second,) * 3) for second in range(20)]
    greys[13:16] = [Image.open(library / "city/city-1.jpg")] * 3
    write_video(newcomers / name, greys, rate=1, codec=codec)
    empty.index(newcomers, library / "city/city-1.jpg")
    result = empty.search(library / "city/city-1.jpg")
    [hit] = result.hits
    page = visit(empty, f"search?id={result.search_id}&open={hit.image_id}")
    video = page.locator(".viewer video")
    at, _, duration = video.evaluate(SEEN, None)
    assert (at, duration) == (pytest.approx(hit.at, abs=1), pytest.approx(20, abs=0.1))
    assert hit.at >= 13
    assert video.evaluate("video => video.src").startswith("blob:") == (codec == "mpeg4")
    for second in (4, 19, 0):
        assert video.evaluate(SEEN, second + 0.5)[1] == pytest.approx(10 * second, abs=5)
