"""Real sockets: another address, in a network namespace of the test's own, and a reverse proxy."""

import json
import socket
import subprocess
import sys

import pytest
from page_driving import card, eventually, judgments, refined, shown_ids
from playwright.sync_api import expect

# Reserved for documentation. It exists only on the new namespace's one interface.
ADDRESS = "192.0.2.1"
SET_UP = f'ip link set lo up && ip address add {ADDRESS}/32 dev lo && exec "$@"'
INSIDE = f"""
import json, subprocess, sys
from http.client import HTTPConnection

assert len(open("/proc/net/route").readlines()) <= 1, "a route leads out of the namespace"
serve = [sys.executable, "-m", "cbir_index", "serve", "--host", "{ADDRESS}", "-c", sys.argv[1]]
refused = subprocess.run([*serve, "--no-token"], capture_output=True, text=True, timeout=100)
with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
    try:
        link = server.stdout.readline().strip()
        bearer = {{"authorization": "Bearer " + link.partition("=")[2]}}
        statuses = []
        for path, headers in ("/", {{}}), ("/api/images", {{}}), ("/api/images", bearer):
            connection = HTTPConnection("{ADDRESS}", 8000, timeout=60)
            connection.request("GET", path, headers=headers)
            statuses.append(connection.getresponse().status)
    finally:
        server.terminate()
print(json.dumps([refused.stderr, link, statuses]))
"""
# As in docs/web.md, but for the ports and nginx's own files.
NGINX = """
user root root; # Unused, as there are no workers, but root's run looks it up.
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
    scgi_temp_path .;
    server {{
        listen 127.0.0.1:{port};
        location /photos/ {{
            proxy_pass {address};
            proxy_set_header Host $http_host;
            client_max_body_size 64m;
        }}
    }}
}}
"""


def test_another_address_needs_the_token(indexed, program):
    program("ip")
    unshare = [program("unshare"), "--map-root-user", "--net"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("this system has no network namespaces")
    inside = [*unshare, "sh", "-c", SET_UP, "sh", sys.executable, "-c", INSIDE, indexed.path]
    refusal, link, statuses = json.loads(subprocess.check_output(inside))
    assert "only on a loopback address" in refusal
    assert link.startswith(f"http://{ADDRESS}:8000/?token=")
    assert statuses == [401, 401, 200]


def test_the_page_works_behind_a_reverse_proxy(indexed, serve, page, program, ids, tmp_path):
    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    server = serve(indexed)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (tmp_path / "nginx.conf").write_text(NGINX.format(port=port, address=server.address))
    command = [
        program("nginx"),
        "-p",
        tmp_path,
        "-c",
        "nginx.conf",
        "-e",
        "stderr",
    ]
    with subprocess.Popen(command) as proxy:
        try:
            eventually(page, listening)
            site = f"http://127.0.0.1:{port}/photos/"
            assert page.goto(site).status == 401
            page.goto(f"{site}?token={server.token}#/search?image={ids['city-1']}")
            first = shown_ids(page)[0]
            expect(card(page, first).locator("img")).to_have_js_property("naturalWidth", 240)
            refined(page, card(page, first).get_by_label("Not relevant").click)
            assert page.url.startswith(f"{site}#/search") and judgments(indexed) == {first: False}
        finally:
            proxy.terminate()
