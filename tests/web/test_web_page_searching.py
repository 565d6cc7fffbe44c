"""Searching and marking on the page. What a click did is confirmed in SQL."""

import re
import shutil
import threading

from page_driving import (
    GIVE_FILE,
    HITS,
    card,
    drag,
    eventually,
    ids_where,
    judgments,
    latest_hits,
    refined,
    settled,
    show,
    shown_ids,
    tab,
)
from playwright.sync_api import expect

from cbir_index import Collection
from tools.samples.drawing import draw

FOCUS = """[
  document.activeElement.dataset.name, document.activeElement.getBoundingClientRect().y, scrollY
]"""


def test_opening_is_logged_and_is_no_mark(visit, indexed, ids):
    page = visit(indexed)
    page.get_by_role("link", name=re.compile("^sunset 10")).click()
    expect(page.locator(".card")).to_have_count(10)
    card(page, ids["sunset-1"]).get_by_label("More like this").click()
    hits = shown_ids(page)
    assert hits == latest_hits(indexed)

    card(page, hits[2]).locator(".open").dblclick()
    expect(page.locator(".viewer canvas")).to_have_count(4)
    expect(page.locator(".viewer .yes")).to_have_attribute("aria-pressed", "false")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".viewer")).to_contain_text("Rank 4")
    opened = "select image_id from openings order by opened_at"
    eventually(page, lambda: [row["image_id"] for row in indexed.sql(opened)] == hits[2:4])
    assert judgments(indexed) == {}

    page.evaluate("history.back()")
    expect(card(page, hits[3]).locator(".open")).to_be_focused()
    page.evaluate("history.back()")
    expect(page.locator("h1")).to_have_text("sunset")
    page.evaluate("history.forward()")
    assert shown_ids(page) == hits
    page.reload()
    assert shown_ids(page) == hits
    assert len(indexed.sql("from searches")) == 1

    card(page, hits[2]).locator(".open").click()
    page.locator(".viewer .yes").dispatch_event("click")
    expect(page.locator(".viewer .yes")).to_have_attribute("aria-pressed", "true")
    assert judgments(indexed) == {hits[2]: True}


def test_every_mark_on_a_query_is_shown_and_undone(visit, indexed, ids):
    page = visit(indexed, f"search?image={ids['beach-1']}")
    first, *_, liked = shown_ids(page)[:8]
    refined(page, card(page, first).get_by_label("Not relevant").click)
    refined(page, card(page, liked).get_by_label("Relevant", exact=True).click)
    assert first not in shown_ids(page) == latest_hits(indexed)
    assert latest_hits(indexed)[0] == liked
    assert judgments(indexed) == {first: False, liked: True}

    refined(page, lambda: page.get_by_label("Method").select_option("color"))
    expect(page.locator(".marks button")).to_have_count(2)
    refined(page, lambda: page.get_by_label("Folder").select_option(label="beach"))
    expect(page.locator(".marks button")).to_have_count(2)
    refined(page, lambda: show(page, f"search?image={ids['beach-1']}"))
    refined(page, page.get_by_label("Undo: not relevant").click)
    expect(card(page, first)).to_be_visible()
    assert judgments(indexed) == {liked: True}

    [mark] = indexed.marks_on_query(re.search(r"id=(\d+)", page.url)[1])
    indexed.select(mark.search_id, mark.rank, undo=True)  # as from the command line
    expect(page.locator(".marks button")).to_have_count(0)


def test_identical_files_are_one_card_and_a_refresh_logs_nothing(visit, own):
    collection, photos = own
    shutil.copy(photos / "beach/beach-2.jpg", photos / "twin.jpg")
    collection.index(photos)
    [query] = ids_where(collection, "where name = 'beach-1.jpg'")
    twins = ids_where(collection, "where name in ('beach-2.jpg', 'twin.jpg')")
    page = visit(collection, f"search?image={query}")
    [shown] = {*shown_ids(page)} & {*twins}
    expect(card(page, shown)).to_contain_text("2 files")
    for marks in ([True], [], [True]):
        both = page.locator(HITS).filter(has_text="2 files")
        refined(page, both.get_by_label("Relevant", exact=True).click)
        assert [*judgments(collection).values()] == marks
        expect(page.locator('.card[data-mark="yes"]')).to_have_count(len(marks))
        expect(page.locator(".marks button")).to_have_count(len(marks))

    logged = len(collection.sql("from searches"))
    draw("beach", 77, (120, 80)).save(photos / "new.jpg")
    collection.index(photos)
    [new] = ids_where(collection, "where name = 'new.jpg'")
    expect(card(page, new)).to_be_visible()
    page.reload()
    expect(card(page, new)).to_be_visible()
    assert len(collection.sql("from searches")) == logged
    card(page, new).get_by_label("Not relevant").click()
    eventually(page, lambda: judgments(collection).get(new) is False)
    assert collection.report().totals[0]["searches"] == 1


def test_a_restored_search_shows_and_keeps_its_least_similarity(visit, indexed, ids):
    logged = indexed.search(ids["beach-1"], min_similarity=0.2)
    page = visit(indexed, f"search?id={logged.search_id}")
    expect(page.get_by_role("button", name="Similarity 0.2 or more")).to_be_visible()
    refined(page, page.get_by_role("link", name="Search again").click)
    assert 0 < len(logged) < 20 and shown_ids(page) == [hit.image_id for hit in logged]


def test_refinements_are_one_visit_and_the_report_names_each_query(visit, indexed, ids, library):
    page = visit(indexed, f"search?image={ids['beach-1']}")
    marked = shown_ids(page)[3:8]
    for each in marked:
        refined(page, card(page, each).get_by_label("Relevant", exact=True).click)
    rates = indexed.sql(
        "select image_id, selected, retrieved from selection_rates where selected > 0"
    )
    assert {tuple(row.values()) for row in rates} == {(each, 1, 1) for each in marked}
    [totals] = indexed.report().totals
    assert (totals["searches"], totals["without_click"], totals["selected"]) == (1, 0, 5)

    for scene in ("forest", "city"):
        bytes_ = (library / scene / f"{scene}-1.jpg").read_bytes() + b"new"
        refined(page, lambda sent=[*bytes_]: page.evaluate(GIVE_FILE, ["drop", sent]))
    indexed.search(library / "sunset/sunset-2.jpg", method="color", under=library / "city")
    tab(page, "Report")
    expect(page.locator(".verdict")).to_be_in_viewport()
    expect(page.locator(".verdict")).to_contain_text("Too few searches to tell (classic)")
    uploads = page.get_by_role("link", name=re.compile("^<image "))
    expect(uploads).to_have_count(2)
    uploads.first.click()
    expect(page.locator(".query img")).to_have_js_property("naturalWidth", 240)
    expect(page.locator(HITS).first).to_contain_text("city-1")
    tab(page, "Report")
    page.get_by_role("link", name=re.compile("sunset-2.jpg$")).first.click()
    expect(page.locator(".query h2")).to_have_text("sunset-2.jpg")
    expect(page.get_by_label("Method")).to_have_value("color")
    expect(page.get_by_role("link", name="Search again")).to_be_visible()
    expect(page.get_by_role("button", name="Only in city")).to_be_visible()


def test_a_double_tap_is_one_action(visit, indexed, ids):
    page = visit(indexed, f"search?image={ids['beach-1']}", width=360)
    first = shown_ids(page)[0]
    expect(card(page, first)).to_be_in_viewport(ratio=1)

    def tap_twice(control, between):
        control.scroll_into_view_if_needed()
        box = control.bounding_box()
        point = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        session, now = page.context.new_cdp_session(page), page.evaluate("Date.now()") / 1000
        for delay in (0, 0.35):  # by the events' own clock, however slow this machine is
            for kind, points in (
                ("touchStart", [dict(zip("xy", point, strict=True))]),
                ("touchEnd", []),
            ):
                event = {"type": kind, "touchPoints": points, "timestamp": now + delay}
                session.send("Input.dispatchTouchEvent", event)
            between()

    tap_twice(
        card(page, first).get_by_label("Not relevant"), expect(card(page, first)).to_be_hidden
    )
    eventually(page, lambda: first not in shown_ids(page) == latest_hits(indexed))
    second = card(page, shown_ids(page)[1]).locator(".open")
    tap_twice(second, expect(page.locator(".viewer")).to_be_visible)
    assert judgments(indexed) == {first: False}
    page.keyboard.press("Escape")
    undo = page.get_by_role("status").get_by_role("button", name="Undo")
    expect(undo).to_be_in_viewport()
    refined(page, lambda: undo.press("Enter"))
    assert judgments(indexed) == {} and shown_ids(page)[0] == first


def test_a_rejected_hit_goes_while_the_search_is_slow(visit, indexed, ids, monkeypatch):
    page = visit(indexed, f"search?image={ids['beach-1']}")
    first, second, third = shown_ids(page)[:3]
    release, search = threading.Event(), Collection.search
    monkeypatch.setattr(Collection, "search", lambda *a, **k: release.wait(60) and search(*a, **k))
    card(page, first).get_by_label("Not relevant").click()
    expect(card(page, first)).to_have_count(0)
    card(page, second).locator(".open").click()
    expect(page.locator(".viewer")).to_be_visible()
    page.keyboard.press("n")
    eventually(page, lambda: judgments(indexed) == {first: False, second: False})
    refined(page, release.set)
    page.keyboard.press("Escape")
    eventually(page, lambda: second not in shown_ids(page) == latest_hits(indexed))
    page.reload()
    assert {first, second, third} & {*shown_ids(page)} == {third}


def test_the_focus_stays_where_the_user_is(visit, indexed, ids):
    page = visit(indexed)
    start = card(page, ids["sunset-5"]).locator(".open")
    start.focus()
    in_browse = page.evaluate(FOCUS)
    page.keyboard.press("m")
    hits = shown_ids(page)
    page.go_back()
    expect(start).to_be_focused()
    assert page.evaluate(FOCUS) == in_browse and in_browse[2] > 1000

    page.go_forward()
    assert shown_ids(page) == hits
    card(page, hits[29]).locator(".open").focus()
    page.keyboard.press("ArrowRight")
    among_hits = page.evaluate(FOCUS)
    for marks in ({hits[30]: True}, {}, {hits[30]: True}):
        refined(page, lambda: page.keyboard.press("y"))
        assert judgments(indexed) == marks and page.evaluate(FOCUS) == among_hits
        expect(card(page, hits[30]).locator(".open")).to_be_focused()
    assert latest_hits(indexed)[0] == hits[30]
    page.keyboard.press("ArrowLeft")
    among_hits = page.evaluate(FOCUS)
    refined(page, lambda: page.keyboard.press("n"))
    assert page.evaluate(FOCUS) == among_hits
    expect(page.get_by_label("Undo: not relevant")).to_be_in_viewport()

    page.get_by_label("Undo: relevant").focus()
    refined(page, lambda: page.keyboard.press("Enter"))
    expect(page.get_by_label("Undo: not relevant")).to_be_focused()
    assert [*judgments(indexed).values()] == [False]

    page.locator(".query .stage").focus()
    for key in ("ArrowRight", "ArrowRight", "Shift+ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("button", name="Whole picture")).to_be_visible()
    assert "box=72%2C40%2C120%2C88" in page.url
    expect(page.locator(".query .stage")).to_be_focused()


def test_uploads_say_what_happens_and_where_they_search(visit, indexed, library, tmp_path):
    page = visit(indexed)
    page.get_by_role("link", name=re.compile("^city 10")).click()
    expect(page.locator("h1")).to_have_text("city")
    session, dropped = page.context.new_cdp_session(page), {"items": [], "dragOperationsMask": 1}
    # It lands on another element than it was last over, as when a card loads under the pointer.
    for kind, x in (("dragEnter", 100), ("dragOver", 100), ("drop", 600)):
        data = dropped | {"files": [str(library / "forest")]}
        session.send("Input.dispatchDragEvent", {"type": kind, "x": x, "y": 400, "data": data})
    expect(page.get_by_role("status")).to_contain_text("That is a folder")
    page.evaluate(GIVE_FILE, ["drop", [*b"not a picture"]])
    expect(page.get_by_role("status")).to_contain_text("not an image")

    draw("forest", 70).save(tmp_path / "query.tif")
    held = []
    page.route("**/api/uploads", lambda route: held.append(route), times=1)
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Search by picture").click()
    chooser.value.set_files(tmp_path / "query.tif")
    expect(page.get_by_role("progressbar", name="Sending the picture")).to_be_visible()
    eventually(page, lambda: held)
    held[0].continue_()
    expect(page.locator(HITS).first).to_contain_text("forest")  # not only in the folder on screen

    refined(page, lambda: page.get_by_label("Folder").select_option(label="city"))
    query = (library / "beach/beach-1.jpg").read_bytes()
    refined(page, lambda: page.evaluate(GIVE_FILE, ["paste", [*query]]))
    settled(page)
    refined(page, lambda: drag(page, ".query .stage", (0.25, 0.25), (0.75, 0.75)))
    expected = indexed.search(query, box=(60, 40, 120, 80), under=library / "city", record=False)
    assert shown_ids(page) == latest_hits(indexed) == [each.image_id for each in expected.hits]
    page.get_by_role("button", name="Only in city").click()
    expect(page.locator(HITS)).to_have_count(40)


def test_more_like_this_works_with_the_drive_away(visit, own):
    collection, photos = own
    page = visit(collection)
    first = shown_ids(page, ".card")[0]
    expect(card(page, first).locator("img")).to_have_js_property("naturalWidth", 240)
    expected = collection.search(photos / "beach/beach-1.jpg", 40, record=False).hits
    shutil.move(photos, photos.with_name("away"))
    card(page, first).get_by_label("More like this").click()
    assert shown_ids(page) == [each.image_id for each in expected]
    expect(page.locator(HITS).first).to_contain_text("Missing")
    expect(page.locator(".query img")).to_have_js_property("naturalWidth", 240)
    page.locator(HITS).first.locator(".open").click()
    expect(page.get_by_label("Details")).to_contain_text("The file is not there now")
    expect(visit(collection).locator(".card").first).to_contain_text("Missing")


def test_details_and_filters(visit, empty, tagged):
    def expect_hits(condition):
        wanted = ids_where(empty, f"where {condition} order by taken_at desc")
        eventually(page, lambda: shown_ids(page) == wanted)
        assert wanted == latest_hits(empty)

    empty.index(tagged)
    page = visit(empty)
    page.get_by_role("link", name="4.jpg").click()
    for text in ("2021-04-05 10:00:00", "48.00000, 2.50000", "O'Neill 1", "★★★★☆", "120 × 80"):
        expect(page.get_by_label("Details")).to_contain_text(text)
    page.get_by_role("link", name="Taken near this").dispatch_event("click")
    expect_hits("latitude = 48")
    page.get_by_label("Camera").select_option("O'Neill 1")
    expect_hits("latitude = 48 and camera like 'O%'")
    page.get_by_role("button", name="Within 5 km").click()
    expect_hits("camera like 'O%'")
    page.get_by_label("Rating").select_option("2")
    expect_hits("camera like 'O%' and rating >= 2")
    held = []
    page.route("**/api/search?*", lambda route: held.append(route), times=1)
    for label, date in (("From", "2021-05"), ("Before", "2022-08")):  # while the first one runs
        page.get_by_label(label, exact=True).fill(date)
        page.keyboard.press("Enter")
        eventually(page, lambda: held)
    expect_hits("name in ('10.jpg', '2.jpg')")
    page.get_by_label("From", exact=True).fill("soon")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("takes a date such as 2021")
