"""The guard, through the app object. The other addresses here are only text in a request."""

from pathlib import Path

import pytest

from cbir_index.errors import UsageError
from cbir_index.web import guard, server

TOKEN = "a-token-for-the-tests"
OTHER_MACHINE = "192.0.2.7"


def test_only_this_machines_names_are_hosts(api):
    def status(host):
        return api.get("/api/images/1/thumbnail", headers={"host": host}).status_code

    assert {*map(status, ["localhost", "LOCALHOST:9", "127.0.0.1:8000", "[::1]:8000"])} == {200}
    others = ["site.example", "localhost.site.example", "127.0.0.1.site.example:80", "0.0.0.0", ""]
    assert {*map(status, others)} == {403}


def test_other_websites_can_neither_read_nor_click(api, indexed):
    select = f"/api/searches/{api.post('/api/search?image=1').json()['search_id']}/select"
    for headers in (
        {"origin": "https://site.example"},
        {"origin": "http://127.0.0.1:8001"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site", "sec-fetch-dest": "document"},
    ):
        assert api.post(select, json={"ranks": [1]}, headers=headers).status_code == 403
        assert api.get("/api/images/1/thumbnail", headers=headers).status_code == 403
    assert indexed.sql("from judgments") == []
    own = {"origin": "http://127.0.0.1:8000", "sec-fetch-site": "same-origin"}
    assert api.post(select, json={"ranks": [1]}, headers=own).status_code == 200
    linked = api.get("/", headers={"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"})
    assert linked.status_code == 200
    assert "frame-ancestors 'none'" in linked.headers["content-security-policy"]
    assert linked.headers["cross-origin-resource-policy"] == "same-origin"


def test_without_a_token_other_machines_are_refused(connect):
    assert connect(peer=OTHER_MACHINE).get("/api/images").status_code == 403
    proxied = {"x-forwarded-for": OTHER_MACHINE}
    assert connect().get("/api/images", headers=proxied).status_code == 403


def test_a_token_opens_by_header_or_by_link(connect):
    api = connect(token=TOKEN, peer=OTHER_MACHINE, host="photos.example")
    for path in ("/", "/?token=wröng", "/static/js/main.js", f"/api/images?token={TOKEN}"):
        assert api.get(path).status_code == 401
    assert api.get("/api/images", headers={"authorization": "Bearer no"}).status_code == 401
    assert api.get("/api/images", headers={"authorization": f"Bearer {TOKEN}"}).status_code == 200
    entered = api.get(f"/?token={TOKEN}")
    cookie, key = entered.history[0].headers["set-cookie"], entered.url.params["key"]
    assert entered.status_code == 200 and "httponly" in cookie.lower()
    assert TOKEN not in cookie + str(entered.url)

    assert api.get("/api/images", headers={"x-cbir-key": key}).status_code == 200
    assert api.get(f"/api/images/1/thumbnail?key={key}").status_code == 200
    foreign = {"origin": "http://site.example", "x-cbir-key": key}
    assert api.post("/api/report", headers=foreign).status_code == 403
    assert api.get("/api/images").status_code == 401  # the cookie alone
    api.cookies.clear()
    assert api.get(f"/api/images/1/thumbnail?key={key}").status_code == 401  # the key alone


def test_without_the_token_people_get_a_page_and_programs_json(connect):
    api = connect(token=TOKEN)
    for reply in api.get("/"), api.get("/api/images", headers={"accept": "text/html,*/*"}):
        assert reply.headers["content-type"].startswith("text/html") and "private" in reply.text
    assert "Bearer" in api.get("/api/images").json()["error"]


def test_a_ticket_works_once(connect):
    api = connect(token=TOKEN)
    link = f"/?token={api.app.state.access.ticket()}"
    assert api.get(link).status_code == 200
    api.cookies.clear()
    assert api.get(link).status_code == 401


def test_the_token_is_kept_privately_and_is_needed_by_default(indexed, monkeypatch):
    class Unbound:
        def getsockname(self):
            return "", 8000

    monkeypatch.setattr(server, "_listen", lambda host, port: Unbound())
    kept = Path(indexed.path, "token")
    links = {server.Server(indexed.path, "127.0.0.1", 8000).link for _ in range(2)}
    first = kept.read_text().strip()
    assert links == {f"http://127.0.0.1:8000/?token={first}"} and len(first) >= 32
    assert kept.stat().st_mode & 0o077 == 0 and indexed.check().ok
    kept.chmod(0o644)  # as in sharing the collection
    assert server.Server(indexed.path, "127.0.0.1", 8000).token != first

    assert server.Server(indexed.path, "::1", 8000, no_token=True).link == "http://[::1]:8000/"
    for host in ("0.0.0.0", "::", "", OTHER_MACHINE, "photos.example"):
        with pytest.raises(UsageError, match="only on a loopback"):
            server.Server(indexed.path, host, 8000, no_token=True)
    with pytest.raises(UsageError, match="at least 16"):
        server.Server(indexed.path, "127.0.0.1", 8000, token="")


def test_requests_name_no_path_and_no_sql(api, library):
    picture = str(library / "city/city-1.jpg")
    for params in ({"image": picture}, {"image": 1, "where": "true"}, {"image": 1, "under": "/"}):
        assert api.post("/api/search", params=params).status_code == 400
    assert api.post("/api/recognize", params={"image": 1, "overlay": "x"}).status_code == 400
    assert api.post("/api/searches/1/select", json={"ranks": [picture]}).status_code == 400
    # A folder that exists gets the same answer as one that does not.
    for method, address in (("GET", "/api/images?"), ("POST", "/api/search?image=1&")):
        replies = [api.request(method, f"{address}folder={x}") for x in (library, library / "no")]
        assert [each.status_code for each in replies] == [404, 404]
        assert replies[0].text == replies[1].text
    assert api.get("/static/%2e%2e/app.py").status_code == 404


def test_uploads_have_a_limit_with_or_without_a_length(api, monkeypatch):
    monkeypatch.setattr(guard, "MAX_UPLOAD_BYTES", 1000)
    for path in ("/api/uploads", "/api/search", "/api/teach"):
        for content in (bytes(1001), iter([bytes(600), bytes(600)])):
            reply = api.post(path, content=content)
            assert reply.status_code == 413 and "64 MB" in reply.json()["error"]


def test_no_page_loads_from_a_cdn(api):
    assert [api.get(path).status_code for path in ("/docs", "/redoc")] == [404, 404]
