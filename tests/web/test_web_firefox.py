"""The main paths in the stock Firefox, which Playwright cannot drive. Confirmed in SQL."""

import shutil

import pytest
from page_driving import HITS, ids_where, judgments, latest_hits
from selenium import webdriver
from selenium.common import StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

QUIET = {
    "network.dns.disabled": True,  # The tests name only 127.0.0.1.
    "dom.ipc.processPrelaunch.enabled": False,
    "fission.autostart": False,
    "ui.prefersReducedMotion": 1,
}


class Tab:
    def __init__(self, driver):
        self.driver = driver

    def until(self, condition):
        wait = WebDriverWait(self.driver, 60, 0.1, [StaleElementReferenceException])
        return wait.until(lambda _: condition())

    def all(self, selector):
        return self.driver.find_elements("css selector", "body:has([aria-busy=false]) " + selector)

    def find(self, selector):
        return self.until(lambda: self.all(selector))[0]

    def click(self, selector):
        self.until(lambda: self.find(selector).click() or True)

    def shows(self, selector, text):
        self.until(lambda: text in self.find(selector).text)

    def ids(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(each => +each.dataset.id)"
        return self.driver.execute_script(script, selector)

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def drag(self, selector):
        actions = ActionChains(self.driver, duration=20).click_and_hold(self.find(selector))
        actions.move_by_offset(40, 30).move_by_offset(40, 30).release().perform()


@pytest.fixture(scope="module")
def tab(program):
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr", "firefox")
    options.add_argument("-headless")
    for name, value in QUIET.items():
        options.set_preference(name, value)
    with webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver"))) as driver:
        driver.set_window_size(1280, 800)
        yield Tab(driver)


def test_browse_search_open_mark_and_undo(tab, serve, empty, tagged):
    empty.index(tagged)
    tab.driver.get(serve(empty).link + "#/browse?by=date")
    tab.shows(".wall h2", "November 2022")
    newest = ids_where(empty, "order by taken_at desc")
    assert tab.ids(".card")[:3] == newest[:3]
    tab.until(lambda: tab.find(".card img").get_property("naturalWidth") == 120)
    tab.press(Keys.RIGHT, Keys.RIGHT)
    tab.find(f'.card[data-id="{newest[1]}"] .open:focus')
    tab.press("m")
    tab.find(HITS)
    hits = tab.ids(HITS)
    assert hits == latest_hits(empty) and newest[1] not in hits

    ActionChains(tab.driver).double_click(tab.find(f"{HITS} .open")).perform()
    tab.shows(".viewer", "Shape agreement")
    tab.until(lambda: empty.sql("select image_id from openings") == [{"image_id": hits[0]}])
    assert judgments(empty) == {}
    tab.press("n")
    tab.find(".viewer .no[aria-pressed=true]")
    tab.press(Keys.ESCAPE)
    tab.until(lambda: hits[0] not in tab.ids(HITS) == latest_hits(empty))
    assert judgments(empty) == {hits[0]: False}
    tab.driver.refresh()
    tab.click(".marks .no")
    tab.until(lambda: tab.ids(HITS) == hits)
    assert judgments(empty) == {}

    tab.driver.execute_script("document.getElementById('draw').click()")
    tab.drag(".sketch canvas")
    tab.click(".sketch .primary")
    tab.shows("main", "Add words")


def test_teach_and_dismiss(tab, serve, own):
    collection, photos = own
    server = serve(collection)
    tab.driver.get(server.link + "#/teach?image=1&mode=object")
    tab.drag(".stage")
    tab.find("main input").send_keys("thing", Keys.ENTER)
    tab.find(".examples img")
    assert collection.sql("select kind, label from examples") == [
        {"kind": "object", "label": "thing"}
    ]

    tab.driver.get(server.address + "#/duplicates")
    tab.shows("main", "No duplicates")
    shutil.copy(photos / "city/city-1.jpg", photos / "twin.jpg")
    collection.index(photos)
    tab.click("[data-name=dismiss]")
    tab.shows(".dismissal", "twin.jpg")
    assert collection.duplicates() == []
