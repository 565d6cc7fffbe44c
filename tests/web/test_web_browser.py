"""The page in Chromium. What a click did is confirmed in SQL."""

import re
import shutil

import pytest
from draw_samples import draw
from playwright.sync_api import expect

HITS = ".hits .card"
GIVE_FILE = """([type, bytes]) => {
  const data = new DataTransfer();
  data.items.add(new File([new Uint8Array(bytes)], "query.jpg"));
  dispatchEvent(type === "drop" ? new DragEvent(type, { dataTransfer: data })
    : new ClipboardEvent(type, { clipboardData: data }));
}"""


def shown_ids(page):
    expect(page.locator(HITS).first).to_be_visible()
    return page.locator(HITS).evaluate_all("cards => cards.map(card => +card.dataset.id)")


def hit(page, image_id):
    return page.locator(f'{HITS}[data-id="{image_id}"]')


def latest_hits(collection):
    query = """select image_id from impressions
        where search_id = (select max(search_id::bigint)::text from searches) order by rank"""
    return [row["image_id"] for row in collection.sql(query)]


def judgments(collection):
    return {row["image_id"]: row["relevant"] for row in collection.sql("from judgments")}


def drag(page, selector, *shares):
    frame = page.locator(selector).bounding_box()
    for share, button in zip(shares, (page.mouse.down, page.mouse.up), strict=True):
        x, y = frame["x"] + share[0] * frame["width"], frame["y"] + share[1] * frame["height"]
        page.mouse.move(x, y, steps=3)
        button()


def test_search_open_and_go_back(page, indexed, ids):
    page.goto("/")
    page.get_by_role("link", name=re.compile("^sunset 10")).click()
    expect(page.locator(".card")).to_have_count(10)
    page.locator(f'.card[data-id="{ids["sunset-1"]}"]').get_by_label("More like this").click()
    hits = shown_ids(page)
    assert hits == latest_hits(indexed)

    hit(page, hits[2]).locator(".open").click()
    expect(page.locator(".viewer .yes")).to_have_attribute("aria-pressed", "true")
    expect(page.locator(".viewer canvas")).to_have_count(4)
    expect(page.locator(".viewer")).to_contain_text("Shape agreement")
    page.keyboard.press("ArrowRight")  # Stepping on is not choosing.
    expect(page.locator(".viewer")).to_contain_text("Rank 4")
    assert judgments(indexed) == {hits[2]: True}

    page.go_back()
    expect(page.locator(".viewer")).to_be_hidden()
    page.go_back()
    expect(page.locator("h1")).to_have_text("sunset")
    page.go_forward()
    expect(hit(page, hits[2])).to_have_attribute("data-mark", "yes")
    page.reload()
    assert shown_ids(page) == hits
    assert len(indexed.sql("from searches")) == 1


@pytest.mark.parametrize("method", ["classic", "color"])
def test_marks_refine_in_place_and_are_undone(page, indexed, ids, method):
    page.goto(f"/#/search?image={ids['beach-1']}&method={method}")
    first, second, *_, liked = shown_ids(page)[:9]
    hit(page, first).get_by_label("Not relevant").click()
    expect(hit(page, first)).to_have_count(0)
    hit(page, liked).locator(".open").focus()
    page.keyboard.press("y")
    expect(hit(page, liked).locator(".badge")).to_have_text("1")
    hit(page, second).get_by_label("Not relevant").click()
    expect(hit(page, second)).to_have_count(0)
    assert judgments(indexed) == {first: False, liked: True, second: False}
    assert first not in shown_ids(page) == latest_hits(indexed)

    page.get_by_label("Undo: not relevant").first.click()
    expect(hit(page, first)).to_be_visible()
    assert judgments(indexed) == {liked: True, second: False}
    assert len(indexed.sql("from searches where refines is not null")) == 4


def test_pick_drop_paste_box_and_filters(page, indexed, library, tmp_path):
    def expect_first(scene):
        expect(page.locator(HITS).first).to_contain_text(scene)

    draw("forest", 70).save(tmp_path / "query.tif")
    page.goto("/")
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Search by picture").click()
    chooser.value.set_files(tmp_path / "query.tif")
    expect_first("forest")
    expect(page.locator(".query img")).to_have_js_property("naturalWidth", 360)
    for event, scene in (("drop", "city"), ("paste", "beach")):
        page.evaluate(GIVE_FILE, [event, [*(library / scene / f"{scene}-1.jpg").read_bytes()]])
        expect_first(f"{scene}-1.jpg")

    drag(page, ".query .stage", (0.25, 0.25), (0.75, 0.75))
    expect(page.get_by_role("button", name="Whole picture")).to_be_visible()
    assert "box=60%2C40%2C120%2C80" in page.url
    page.get_by_label("Method").select_option("color")
    expect(page.locator(".chip")).to_have_text("color")
    page.get_by_label("Folder").select_option(label="city")
    expect(page.locator(HITS)).to_have_count(10)
    query = (library / "beach/beach-1.jpg").read_bytes()
    options = {"method": "color", "box": (60, 40, 120, 80), "under": library / "city"}
    expected = indexed.search(query, record=False, **options).hits
    assert shown_ids(page) == latest_hits(indexed) == [each.image_id for each in expected]


def test_keyboard_alone(page, indexed):
    page.goto("/")
    page.locator(".card .open").nth(2).focus()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("m")
    expect(page.locator(".query h2")).to_have_text("beach-3.jpg")
    page.locator(".query .stage").focus()
    for key in ("ArrowRight", "ArrowRight", "Shift+ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("button", name="Whole picture")).to_be_visible()
    assert "box=72%2C40%2C120%2C88" in page.url
    first = shown_ids(page)[0]
    hit(page, first).locator(".open").focus()
    page.keyboard.press("w")  # Asking why is not choosing.
    expect(page.locator(".viewer")).to_contain_text("Selection rate")
    assert judgments(indexed) == {}
    page.keyboard.press("n")
    page.keyboard.press("Escape")
    expect(hit(page, first)).to_have_count(0)
    assert judgments(indexed) == {first: False}


def test_teach_by_cells_and_by_box(page, indexed, ids):
    def teach(label, button):
        page.get_by_label("Label", exact=True).fill(label)
        page.get_by_role("button", name=button).click()
        expect(page.get_by_label(f"Forget {label}")).to_be_visible()

    for label, name in (("<b>night</b>", "city-1"), ("meadow", "flowers-1")):
        page.goto(f"/#/teach?image={ids[name]}")
        expect(page.locator("h1")).to_contain_text(name)
        for column in (1, 2, 3):
            page.get_by_label(f"Row 3, column {column}").click()
        teach(label, "Teach 3 cells")
    page.get_by_role("button", name="Object").click()
    expect(page.get_by_role("button", name="Drag a box")).to_be_visible()
    drag(page, ".stage", (0.2, 0.2), (0.7, 0.8))
    teach("flower", "Teach this box")
    expect(page.locator(".working")).to_have_count(0)

    taught = [(each.kind, each.label, each.examples) for each in indexed.labels()]
    assert taught == [
        ("concept", "<b>night</b>", 3),
        ("concept", "meadow", 3),
        ("object", "flower", 1),
    ]
    query = "select image_id from concepts where label = 'meadow' and percent >= 50"
    meadows = {row["image_id"] for row in indexed.sql(query)}
    assert ids["flowers-2"] in meadows and ids["city-2"] not in meadows
    assert indexed.sql(f"from objects where label = 'flower' and image_id = {ids['flowers-1']}")

    page.get_by_role("button", name="Findings").click()
    expect(page.locator(".findings")).to_contain_text("meadow")
    page.get_by_role("link", name="<b>night</b>").last.click()
    expect(page.locator(HITS).first).to_contain_text("city")


def test_new_images_duplicates_and_report(page, indexed, library, newcomers):
    page.goto("/")
    expect(page.locator(".card")).to_have_count(60)
    name = "<img src=x onerror=document.title=1>.jpg"
    shutil.copy(library / "city/city-1.jpg", newcomers / name)
    indexed.index(newcomers)
    expect(page.get_by_text(name)).to_be_visible()

    page.get_by_role("link", name="Duplicates", exact=True).click()
    page.get_by_role("button", name="Not a duplicate").click()
    expect(page.get_by_role("button", name="Undo")).to_be_visible()
    assert indexed.duplicates() == []

    page.get_by_role("link", name="Report", exact=True).click()
    expect(page.locator("main")).to_contain_text("Nothing to report yet")
    indexed.select(indexed.search(library / "city/city-1.jpg").search_id, 1)
    page.reload()
    expect(page.locator(".plot")).to_have_count(4)
    expect(page.get_by_text(name).first).to_be_visible()


def test_every_view_fits_a_phone_and_failures_explain_themselves(page, indexed, library):
    page.set_viewport_size({"width": 360, "height": 740})
    for view, sign in [
        ("browse", ".card"),
        ("search?image=1", HITS),
        ("teach?image=1", ".cells"),
        ("report", ".plot"),
        ("search?image=999", ".failed"),
    ]:
        page.goto(f"/#/{view}")
        expect(page.locator(sign).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, view
    expect(page.get_by_role("alert")).to_contain_text("no image 999")
    page.evaluate(GIVE_FILE, ["drop", [*b"not a picture"]])
    expect(page.get_by_role("status")).to_contain_text("not an image")
    indexed.remove(library)
    page.goto("/#/browse")
    expect(page.locator("main")).to_contain_text("cbir index FOLDER")
