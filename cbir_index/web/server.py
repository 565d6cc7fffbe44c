"""Listening on an address, and running the app there."""

import os
import socket
import threading
import webbrowser
from collections.abc import Sequence
from contextlib import suppress

import uvicorn

from cbir_index.collection import Collection
from cbir_index.errors import CbirError, NotFoundError, UsageError
from cbir_index.media.paths import is_under
from cbir_index.media.source import PathLike, absolute
from cbir_index.web.access import kept_token
from cbir_index.web.app import create_app
from cbir_index.web.guard import is_loopback

_CLOSING_SECONDS = 3


class Server:
    """The app on a socket. It listens once it is made, so `link` works even before `run`."""

    def __init__(
        self,
        collection: PathLike | None,
        host: str,
        port: int,
        token: str | None = None,
        *,
        no_token: bool = False,
        folders: Sequence[PathLike] = (),
    ) -> None:
        if no_token and not is_loopback(host):
            raise UsageError(f"`no_token=` works only on a loopback address, and {host!r} is none")
        with Collection(collection) as opened:
            self.created = bool(folders) and _create(opened, folders)
            opened.info()  # No token is left where there is no collection.
        self.collection = opened.path
        self.token = None if no_token else kept_token(opened.path) if token is None else token
        self._app = create_app(opened.path, token=self.token, folders=folders)
        config = uvicorn.Config(
            self._app,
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
        self.address = f"http://{name}:{self._socket.getsockname()[1]}/"
        self.link = f"{self.address}?token={self.token}" if self.token else self.address

    def open_browser(self) -> None:
        access = self._app.state.access
        link = f"{self.address}?token={access.ticket()}" if access else self.address
        # Some browsers return only when they are closed.
        threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()

    def run(self) -> None:
        """Serve until `stop`, Ctrl-C or SIGTERM."""
        with self._socket:
            self._uvicorn.run([self._socket])

    def stop(self) -> None:
        self._uvicorn.should_exit = True


def _create(collection: Collection, folders: Sequence[PathLike]) -> bool:
    """Make the collection, and say if it is new. A folder must exist, unless it is known."""
    known = None
    with suppress(NotFoundError):
        known = collection.info().folders
    for folder in map(absolute, folders):
        if not os.path.exists(folder) and not any(is_under(folder, each) for each in known or ()):
            raise NotFoundError(f"there is no folder {folder}; check its spelling")
    collection.create()
    return known is None


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0].lower()
        raise CbirError(
            f"cannot listen on {host} port {port}: {reason}; choose another `host=` or `port=`"
        ) from error
    # Connections inherit this. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
