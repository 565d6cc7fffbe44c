"""The writing in pictures, on the page."""

from page_driving import HITS
from playwright.sync_api import expect

from tools.samples.writing import lettered

LINES = ["<b>Parked</b> here", "RE16 TGK"]


def test_writing_is_read_on_request_and_is_then_found_marked_and_copied(visit, empty, newcomers):
    lettered(LINES, (340, 130)).save(newcomers / "a.png")
    lettered(["Other words"], (340, 130)).save(newcomers / "b.png")
    empty.index(newcomers)
    page = visit(empty, "search?text=RE16")
    page.get_by_role("button", name="Read the writing").click()
    expect(page.locator(HITS)).to_have_count(1)
    expect(page.get_by_role("button", name="Read the writing")).to_have_count(0)

    page.locator(f"{HITS} .open").click()
    expect(page.locator(".writing .lines div")).to_have_text(LINES)
    expect(page.locator(".writing mark")).to_have_text("RE16 TGK")
    line = page.locator(".layer.text text").last.bounding_box()
    middle = line["y"] + line["height"] / 2
    page.mouse.move(line["x"] + 2, middle)
    page.mouse.down()
    page.mouse.move(line["x"] + line["width"] - 2, middle, steps=3)
    page.mouse.up()
    assert page.evaluate("String(getSelection())") == "RE16 TGK"

    page.evaluate("addEventListener('copy', () => window.copied = String(getSelection()))")
    page.get_by_role("button", name="Copy all").click()
    assert page.evaluate("copied").splitlines() == LINES


def test_the_lines_of_an_unknown_image_are_not_found(api, ids):
    assert api.get(f"/api/images/{ids['beach-1']}/writing").json() == []
    assert api.get("/api/images/999999/writing").status_code == 404
    assert api.get(f"/api/images/{10**30}/writing").status_code == 404
