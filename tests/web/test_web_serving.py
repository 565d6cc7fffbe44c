import json
import os
import queue
import signal
import socket
import subprocess
import sys
import threading
import webbrowser
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

import duckdb
import pytest

from cbir_index.copies.records import Checked
from cbir_index.errors import BusyError, ModelError
from cbir_index.web.jobs import Jobs
from tools.samples.drawing import draw


def fetch(link, path, body=None):
    """As the manual tells scripts to: with the printed link's token as a header."""
    address, _, token = link.partition("?token=")
    request = Request(address + path, body, {"authorization": f"Bearer {token}"})
    with build_opener(ProxyHandler({})).open(request, timeout=60) as reply:
        return json.load(reply)


@pytest.mark.parametrize(
    ("stop", "status", "options"), [(signal.SIGINT, 0, []), (signal.SIGTERM, -15, ["--no-token"])]
)
def test_the_command_line_works_beside_the_server(indexed, newcomers, cbir, stop, status, options):
    command = [sys.executable, "-m", "cbir_index", "serve", "--port", "0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            link = server.stdout.readline().strip()
            assert link.startswith("http://127.0.0.1:") and ("?token=" in link) == (not options)
            assert fetch(link, "api/images")["total"] == 60
            draw("beach", 99).save(new := newcomers / "new.jpg")
            assert cbir("index", newcomers).status == 0
            assert fetch(link, "api/images")["total"] == 61
            assert fetch(link, "api/search", new.read_bytes())["hits"][0]["path"] == str(new)
            logged = cbir("sql", "select source from searches", "--format", "json").json
            assert logged == [{"source": "http"}]
            fetch(link, "api/search", new.read_bytes())
        finally:
            server.send_signal(stop)
    assert server.returncode == status
    with duckdb.connect(os.path.join(indexed.path, "catalog.duckdb"), read_only=True) as catalog:
        assert catalog.sql("select count(*) from searches").fetchall() == [(2,)]


def test_a_missing_collection_or_a_busy_port_is_one_line(cbir, library):
    missing = cbir("serve", "--port", 0)
    assert missing.status == 1 and "there is no collection" in missing.err
    mistyped = cbir("serve", library / "nowhere", "--port", 0)
    assert mistyped.status == 1 and "there is no folder" in mistyped.err
    assert not os.path.exists(os.environ["CBIR_COLLECTION"])
    cbir("index", library / "city")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        busy = cbir("serve", "--port", taken.getsockname()[1])
    assert busy.status == 1 and "choose another" in busy.err and busy.err.count("\n") == 1


def test_only_the_first_serve_says_that_it_starts_a_collection(cbir, newcomers, monkeypatch):
    monkeypatch.setattr("cbir_index.web.server.Server.run", lambda server: server._socket.close())
    monkeypatch.setattr("cbir_index.web.memory.tune_allocator", lambda: None)
    news = f"Started a new collection in {os.environ['CBIR_COLLECTION']}."
    assert [news in cbir("serve", newcomers, "--port", 0).err for _ in range(2)] == [True, False]


def test_open_keeps_the_token_off_the_command_line(indexed, serve, monkeypatch):
    opened, server = queue.Queue(), serve(indexed)
    monkeypatch.setattr(webbrowser, "open", opened.put)
    server.open_browser()
    link = opened.get(timeout=60)
    assert link.startswith(server.address) and server.token not in link
    with build_opener(ProxyHandler({}), HTTPCookieProcessor()).open(link, timeout=60) as reply:
        assert b"js/main.js" in reply.read()


def test_long_work_shows_progress_and_lets_searches_through(api, finish, monkeypatch):
    service, begun, release = api.app.state.service, threading.Event(), threading.Event()

    def slow_duplicates():
        service.jobs.progress("Verifying", 3, 10)
        begun.set()
        release.wait(60)
        return Checked()

    monkeypatch.setattr(service.collection, "duplicates", slow_duplicates)
    first = api.post("/api/duplicates")
    assert begun.wait(60)
    job = api.get(f"/api/jobs/{first.json()['job_id']}").json()
    assert (job["state"], job["step"], job["done"], job["total"]) == ("running", "Verifying", 3, 10)
    assert len(api.post("/api/search?image=1").json()["hits"]) == 20
    second, third = api.post("/api/duplicates"), api.post("/api/duplicates")
    assert first.json()["job_id"] != second.json()["job_id"] == third.json()["job_id"]
    release.set()
    assert finish(third) == []


def test_adding_words_waits_its_turn_and_a_failure_is_shown(api, monkeypatch):
    errors = [ModelError("no network"), BusyError("another run is changing the index")]

    def index(*, words):
        raise errors.pop()

    monkeypatch.setattr(api.app.state.service.collection, "index", index)
    assert api.get("/api/changes").json()["work"] == []
    api.get(f"/api/jobs/{api.post('/api/words').json()['job_id']}?wait=60")
    [job] = api.get("/api/changes").json()["work"]
    assert (job["kind"], job["error"], errors) == ("words", "no network", [])


def test_stopping_ends_a_job_at_its_next_step():
    jobs, begun = Jobs(), threading.Event()

    def endless():
        while True:
            jobs.progress("Working", 0, 1)
            begun.set()

    job = jobs.start("endless", endless)
    assert begun.wait(60)
    jobs.stop()
    assert job.state == "failed" and "stopping" in job.error
