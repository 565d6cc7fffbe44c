"""Teaching, duplicates, the audit and the clusters on the page, confirmed in the collection."""

import csv
import shutil
from pathlib import Path

from page_driving import HITS, card, drag, eventually, ids_where, shown_ids, tab
from PIL import Image
from playwright.sync_api import expect


def test_what_is_on_screen_is_taught(visit, indexed, ids, library):
    def teach(button, examples):
        page.get_by_role("button", name=button).click()
        expect(page.get_by_label("Remove this example")).to_have_count(examples)

    def choose_cells():
        for column in (1, 2, 3):
            page.get_by_label(f"Row 3, column {column}").click()

    page = visit(indexed, f"teach?image={ids['city-1']}")
    label = page.get_by_label("Label", exact=True)
    label.fill("<b>night</b>")
    choose_cells()
    teach("Teach 3 cells", 3)
    label.fill("meadow")
    page.get_by_role("link", name="flowers-1.jpg").click()
    expect(page.locator("h1")).to_have_text("flowers-1.jpg")
    expect(label).to_have_value("meadow")
    choose_cells()
    teach("Teach 3 cells", 6)

    page.get_by_role("button", name="Object").click()
    expect(page.get_by_role("button", name="Drag a box")).to_be_visible()
    label.fill("flower")
    drag(page, ".stage", (0.25, 0.25), (0.75, 0.75))
    for key in ("Enter", "Shift+ArrowRight", "Shift+ArrowRight"):
        page.locator(".stage").press(key)
    teach("Teach this box", 7)
    again = indexed.teach(
        "object", "flower", library / "flowers/flowers-1.jpg", box=(60, 40, 144, 80)
    )
    assert again.added == 0

    before = {(each.label, each.source, each.box) for each in indexed.examples()}
    meadow = page.get_by_role("group", name="meadow")
    expect(meadow.locator("img").first).not_to_have_js_property("naturalWidth", 0)
    meadow.get_by_label("Remove this example").first.dblclick()
    expect(meadow.locator("img")).to_have_count(2)
    taught = indexed.sql("select label, count(*) as n from examples group by all")
    assert {row["label"]: row["n"] for row in taught} == {
        "<b>night</b>": 3,
        "meadow": 2,
        "flower": 1,
    }

    page.get_by_role("status").get_by_role("button", name="Undo").click()
    expect(meadow.locator("img")).to_have_count(3)
    assert {(each.label, each.source, each.box) for each in indexed.examples()} == before

    page.get_by_role("button", name="Findings").click()
    expect(page.locator(".findings")).to_contain_text("meadow")
    page.get_by_role("link", name="<b>night</b>").last.click()
    expect(page.locator(HITS).first).to_contain_text("city")


def test_duplicates_are_compared_dismissed_and_restored(visit, own):
    collection, photos = own
    shutil.copy(photos / "city/city-1.jpg", photos / "twin.jpg")
    Image.open(photos / "beach/beach-2.jpg").resize((180, 120)).save(
        photos / "small.jpg", quality=70
    )
    shutil.copy(photos / "small.jpg", photos / "small twin.jpg")
    collection.index(photos)
    before = {path: path.read_bytes() for path in photos.rglob("*.jpg")}
    files = {
        Path(each.path).name: each for group in collection.duplicates() for each in group.files
    }
    [small] = ids_where(collection, "where name = 'small.jpg'")

    page = visit(collection, "duplicates")
    expect(page.locator("h1")).to_have_text("2 groups of copies")
    expect(page.locator(".totals-line")).to_contain_text("3 spares")
    for text in ("Spare", files["small.jpg"].relation, files["small.jpg"].reason):
        expect(card(page, small)).to_contain_text(text, ignore_case=True)
    card(page, small).get_by_role("button", name="Compare").click()
    expect(page.locator(".sides b")).to_have_text(["beach-2.jpg", "small.jpg"])
    page.keyboard.press("Escape")

    card(page, small).get_by_role("button", name="Not a duplicate").dblclick()
    expect(page.locator(".dismissal")).to_contain_text("beach-2.jpg")
    assert len(collection.duplicates(dismissed=True)) == 1
    left = [path for group in collection.duplicates() for path in group.paths]
    assert [collection.image(each).path for each in shown_ids(page, ".group .card")] == left
    expect(page.locator(".totals-line")).to_contain_text("2 spares")
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".totals-line")).to_contain_text("3 spares")
    assert collection.duplicates(dismissed=True) == []

    export = page.get_by_role("link", name="Export the spares")
    rows = csv.DictReader(export.evaluate("async a => (await fetch(a.href)).text()").splitlines())
    assert {Path(row["path"]).name for row in rows} == {"twin.jpg", "small.jpg", "small twin.jpg"}
    assert before == {path: path.read_bytes() for path in photos.rglob("*.jpg")}


def test_the_audit_and_the_clusters(visit, indexed, newcomers):
    Image.new("RGB", (240, 160), "white").save(newcomers / "white.png")
    indexed.index(newcomers)
    page = visit(indexed, "audit")
    expect(page.get_by_role("region", name="Blank")).to_contain_text("white.png")
    assert shown_ids(page, ".card") == [flag.image_id for flag in indexed.audit()]

    tab(page, "Clusters")
    page.get_by_label("Groups").select_option("5")
    expect(page.locator(".cover")).to_have_count(5)
    page.locator(".cover").nth(1).click()
    expect(page.locator("h1")).to_have_text("Group 2")
    members = [each.image_id for each in indexed.clusters(5) if each.cluster == 2]
    assert shown_ids(page, ".card") == members
    # It becomes the largest group, and so the first.
    for number in range(15):
        like = Image.open(indexed.image(members[0]).path)
        like.save(newcomers / f"{number}.jpg", quality=80 + number)
    indexed.remove(indexed.image(members[0]).path)
    indexed.index(newcomers)
    first = [each.image_id for each in indexed.clusters(5) if each.cluster == 1]
    assert members[1] in first
    eventually(page, lambda: shown_ids(page, ".card") == first)
    expect(page.locator("h1")).to_have_text("Group 2")
