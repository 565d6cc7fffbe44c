"""Listening on an address, and running the app there."""

import re
import secrets
import socket

import uvicorn

from cbir_index.errors import CbirError, UsageError
from cbir_index.media.source import PathLike
from cbir_index.web.app import create_app
from cbir_index.web.guard import is_loopback

_TOKEN = re.compile(r"[A-Za-z0-9_.~-]{16,}")  # safe in a link and in a cookie
_CLOSING_SECONDS = 3


class Server:
    """Listens from the moment it is made, so `link` works even before `run`."""

    def __init__(
        self, collection: PathLike | None, host: str, port: int, token: str | None = None
    ) -> None:
        if token is not None and not _TOKEN.fullmatch(token):
            raise UsageError("a token needs at least 16 letters, digits or characters of -_.~")
        self.token = token or (None if is_loopback(host) else secrets.token_urlsafe(24))
        config = uvicorn.Config(
            create_app(collection, token=self.token),
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=_CLOSING_SECONDS,
        )
        self._uvicorn = uvicorn.Server(config)
        self._socket = _listen(host, port)
        name = socket.gethostname() if host in ("", "0.0.0.0", "::") else host
        name = f"[{name}]" if ":" in name else name
        self.link = f"http://{name}:{self._socket.getsockname()[1]}/"
        self.link += f"?token={self.token}" if self.token else ""

    def run(self) -> None:
        """Serve until `stop`, Ctrl-C or SIGTERM."""
        with self._socket:
            self._uvicorn.run([self._socket])

    def stop(self) -> None:
        self._uvicorn.should_exit = True


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0].lower()
        raise CbirError(
            f"cannot listen on {host} port {port}: {reason}; choose another --host or --port"
        ) from error
    # Connections inherit this. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
