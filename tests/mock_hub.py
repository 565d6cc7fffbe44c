"""A stand-in for the Hugging Face hub, on this machine."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class HubHandler(BaseHTTPRequestHandler):
    """Each request takes the next of the server's `faults`: a status, or where to break off."""

    def do_GET(self):
        hub = self.server
        hub.requests.append((self.path, self.headers["Range"], self.headers["Authorization"]))
        status, length = hub.faults.pop(0) if hub.faults else (None, None)
        ranged = self.headers["Range"] and not status
        content = hub.content[int(self.headers["Range"][6:-1]) if ranged else 0 :]
        self.send_response(status or (206 if ranged else 200))
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(content[:length])

    def log_message(self, *arguments):
        """Keep the test output quiet."""


@contextmanager
def serving(content):
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.content, server.requests, server.faults = content, [], []
        server.address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()
