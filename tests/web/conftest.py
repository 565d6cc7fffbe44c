import shutil
import threading
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from PIL import Image
from PIL.ExifTags import IFD, Base

from cbir_index import Collection
from cbir_index.web.app import create_app
from cbir_index.web.server import Server
from tools.samples.drawing import draw

BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
QUIET_BROWSER = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="session")
def library(drawn_library):
    """Shared, so that it is indexed only once. New pictures go in `newcomers`."""
    return drawn_library


@pytest.fixture(scope="session")
def indexed_once(library, tmp_path_factory):
    with Collection(tmp_path_factory.mktemp("web") / "once.cbir") as collection:
        collection.index(library)
    return collection.path


@pytest.fixture
def indexed(empty, indexed_once):
    shutil.copytree(indexed_once, empty.path)
    return empty


@pytest.fixture
def newcomers(tmp_path):
    (tmp_path / "newcomers").mkdir()
    return tmp_path / "newcomers"


@pytest.fixture
def connect(indexed):
    """Makes a client that calls the app object. No socket is opened, whatever the addresses."""

    def client(*, token=None, peer="127.0.0.1", host="127.0.0.1:8000"):
        app = create_app(indexed.path, token=token)
        return TestClient(app, base_url=f"http://{host}", client=(peer, 50000))

    return client


@pytest.fixture
def api(connect):
    with connect() as client:
        yield client


@pytest.fixture
def finish(api):
    """Waits for the job that a reply names, and returns its result."""

    def result(reply):
        job = api.get(f"/api/jobs/{reply.json()['job_id']}?wait=60").json()
        assert job["state"] == "done", job
        return job["result"]

    return result


@pytest.fixture
def ids(indexed):
    """Image ids by file name without its suffix."""
    return {Path(image.path).stem: image.image_id for image in indexed.browse().images}


@pytest.fixture
def serve():
    """Starts real servers on 127.0.0.1, which stop with the test."""
    started = []

    def server(collection, **options):
        made = Server(collection.path, "127.0.0.1", 0, **options)
        started.append((made, threading.Thread(target=made.run)))
        started[-1][1].start()
        return made

    yield server
    for made, thread in started:
        made.stop()
        thread.join()


@pytest.fixture(scope="session")
def program():
    """Finds one of some programs, or skips the test."""

    def path(*names):
        if not (found := next(filter(None, map(shutil.which, names)), None)):
            pytest.skip(f"needs {' or '.join(names)} on PATH")
        return found

    return path


# For one module only: Playwright keeps an event loop running, which other tests must not meet.
@pytest.fixture(scope="module")
def browser(program):
    from playwright.sync_api import expect, sync_playwright

    path = program(*BROWSERS)
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET_BROWSER)


@pytest.fixture(scope="module")
def shared_page(browser):
    """A new tab costs more than most tests. Each server's port has a storage of its own anyway."""
    return browser.new_page(reduced_motion="reduce")


@pytest.fixture
def page(shared_page, serve):
    """The test fails if a script does, or if the page's policy has to refuse anything."""
    problems = []
    listeners = {
        "pageerror": lambda error: problems.append(error),
        "console": lambda line: "Security Policy" in line.text and problems.append(line.text),
    }
    for event, listener in listeners.items():
        shared_page.on(event, listener)
    shared_page.context.clear_cookies()
    shared_page.set_viewport_size({"width": 1000, "height": 600})
    yield shared_page
    shared_page.unroute_all()
    shared_page.goto("about:blank")
    for event, listener in listeners.items():
        shared_page.remove_listener(event, listener)
    assert not problems


@pytest.fixture
def visit(page, serve):
    """Opens a collection's page, as its printed link does."""

    def opened(collection, view="browse", *, folders=(), width=None):
        if width:
            page.set_viewport_size({"width": width, "height": 700})
        page.goto(f"{serve(collection, folders=folders).link}#/{view}")
        return page

    return opened


@pytest.fixture
def own(empty, library, tmp_path):
    """A collection of two scenes, whose files a test may change, and their folder."""
    for scene in ("beach", "city"):
        shutil.copytree(library / scene, tmp_path / "photos" / scene)
    empty.index(tmp_path / "photos")
    return empty, tmp_path / "photos"


@pytest.fixture(scope="session")
def tagged(tmp_path_factory):
    """Twelve pictures with metadata, over three years and two towns, and one without."""
    folder = tmp_path_factory.mktemp("tagged")
    for number in range(1, 13):
        exif = Image.Exif()
        exif[Base.Model], exif[Base.Rating] = ("O'Neill 1", "Plain 2")[number % 2], number % 6
        exif.get_ifd(IFD.Exif)[Base.DateTimeOriginal] = (
            f"{2020 + number % 3}:{number:02}:05 10:00:00"
        )
        north = 48.0 if number <= 4 else 52.0
        exif.get_ifd(IFD.GPSInfo).update(
            {1: "N", 2: (north, 0.0, 0.0), 3: "E", 4: (2.0, 30.0, 0.0)}
        )
        draw("forest", number, (120, 80)).save(folder / f"{number}.jpg", exif=exif)
    draw("city", 1, (120, 80)).save(folder / "undated.png")
    return folder
