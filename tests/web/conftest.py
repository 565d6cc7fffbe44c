import os
import shutil
import threading
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from cbir_index import Collection
from cbir_index.web.app import create_app
from cbir_index.web.server import Server

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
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
def site(indexed):
    """The link to a real server on 127.0.0.1."""
    server = Server(indexed.path, "127.0.0.1", 0)
    thread = threading.Thread(target=server.run)
    thread.start()
    yield server.link
    server.stop()
    thread.join()


# For one module only: Playwright keeps an event loop running, which other tests must not meet.
@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    if not program:
        give_up = pytest.fail if os.environ.get("CBIR_REQUIRE_BROWSER") == "1" else pytest.skip
        give_up(f"the browser tests need one of {', '.join(BROWSERS)} on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET_BROWSER)


@pytest.fixture
def page(browser, site):
    """A tab that fails its test if a script fails, or if anything is asked of another server."""
    tab, problems = browser.new_page(base_url=site, reduced_motion="reduce"), []
    tab.on("pageerror", lambda error: problems.append(error))
    tab.on("console", lambda line: "Security Policy" in line.text and problems.append(line.text))
    tab.on("request", lambda sent: sent.url.startswith(site) or problems.append(sent.url))
    yield tab
    tab.close()
    assert not problems
