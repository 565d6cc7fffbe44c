"""What the tests of the web page share."""

import re

from playwright.sync_api import expect

HITS = ".hits .card"
GIVE_FILE = """([type, bytes]) => {
  const data = new DataTransfer();
  data.items.add(new File([new Uint8Array(bytes)], "query.jpg"));
  dispatchEvent(type === "drop" ? new DragEvent(type, { dataTransfer: data })
    : new ClipboardEvent(type, { clipboardData: data }));
}"""


def settled(page):
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")


def shown_ids(page, cards=HITS):
    settled(page)
    expect(page.locator(cards).first).to_be_attached()
    return page.locator(cards).evaluate_all("cards => cards.map(card => +card.dataset.id)")


def card(page, image_id):
    return page.locator(f'.card[data-id="{image_id}"]')


def tab(page, name):
    page.get_by_role("navigation", name="Views").get_by_role("link", name=name).click()


def show(page, view):
    go = "view => new Promise(done => { onhashchange = () => done(); location.hash = `#/${view}` })"
    page.evaluate(go, view)
    settled(page)


def refined(page, action):
    """Does something that runs the search again, and waits until the address names the new one."""
    before = page.evaluate("location.hash.match(/id=\\d+/)[0]")
    action()
    expect(page).to_have_url(re.compile(rf"\b(?!{before})id=\d"))
    settled(page)


def eventually(page, condition):
    for _ in range(300):
        if condition():
            return
        page.wait_for_timeout(150)
    raise AssertionError("it never came true")


def drag(page, selector, *shares):
    """From the first point through the others, given as shares of the element's sides."""
    frame = page.locator(selector).bounding_box()
    for place, (across, down) in enumerate(shares):
        x, y = frame["x"] + across * frame["width"], frame["y"] + down * frame["height"]
        page.mouse.move(x, y, steps=2)
        if not place:
            page.mouse.down()
    page.mouse.up()


def latest_hits(collection):
    query = """select image_id from impressions
        where search_id = (select max(search_id::bigint)::text from searches) order by rank"""
    return [row["image_id"] for row in collection.sql(query)]


def judgments(collection):
    return {row["image_id"]: row["relevant"] for row in collection.sql("from judgments")}


def ids_where(collection, condition):
    return [row["image_id"] for row in collection.sql(f"select image_id from images {condition}")]
