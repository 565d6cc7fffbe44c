"""The token: where it is kept, and what a browser holds in its place."""

import hmac
import os
import re
import secrets
import time
from contextlib import suppress

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from cbir_index.errors import UsageError

TOKEN_FILE = "token"

_TOKEN = re.compile(r"[A-Za-z0-9_.~-]{16,}")  # safe in a link
_OWNER_ONLY = 0o600
_COOKIE_SECONDS = 400 * 24 * 3600  # the longest that browsers allow
_TICKET_SECONDS = 120


def kept_token(collection: str) -> str:
    """The collection's own token, made on first use. A read-only one gets a new token each time."""
    path, token = os.path.join(collection, TOKEN_FILE), secrets.token_urlsafe(24)
    with suppress(OSError):
        mode = os.stat(path).st_mode
        os.chmod(path, _OWNER_ONLY)
        if os.stat(path).st_mode != mode and mode & 0o077:  # Others may know it.
            os.remove(path)
    with suppress(OSError), open(path, "a", opener=_private) as file:
        if not file.tell():
            print(token, file=file)
    with suppress(OSError), open(path, errors="replace") as file:
        token = file.readline().strip()
    if not _TOKEN.fullmatch(token):
        raise UsageError(f"{path} holds no token; delete it to get a new one")
    return token


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, _OWNER_ONLY)


class Access:
    """Checks the token, or the two halves that a browser trades it for: a cookie and a key.

    Browsers send a cookie to every port of a host, so the cookie opens only the page's own code.
    The key stays in the page's storage, which belongs to one port. It also stands in the addresses
    of pictures, which people copy, so it opens nothing without the cookie.
    """

    def __init__(self, token: str) -> None:
        if not _TOKEN.fullmatch(token):
            raise UsageError("a token needs at least 16 letters, digits or characters of -_.~")
        self._token = token
        name, self._cookie, self._key = (
            hmac.new(token.encode(), purpose, "sha256").hexdigest()[:32]
            for purpose in (b"name", b"cookie", b"key")
        )
        self._cookie_name = f"cbir-{name[:8]}"  # so that two collections' servers do not clash
        self._tickets: dict[str, float] = {}

    def ticket(self) -> str:
        """A stand-in for the token that works once, since others can read a command line."""
        ticket = secrets.token_urlsafe(24)
        self._tickets[ticket] = time.monotonic() + _TICKET_SECONDS
        return ticket

    def welcome(self, given: str) -> Response | None:
        """The way into the page for one who gives the token or a ticket."""
        if not _same(given, self._token) and self._tickets.pop(given, 0) < time.monotonic():
            return None
        onward = RedirectResponse(f"./?key={self._key}", 303)
        onward.set_cookie(
            self._cookie_name, self._cookie, _COOKIE_SECONDS, httponly=True, samesite="lax"
        )
        return onward

    def has_cookie(self, request: Request) -> bool:
        return _same(request.cookies.get(self._cookie_name), self._cookie)

    def admits(self, request: Request) -> bool:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and _same(bearer, self._token):
            return True
        key = request.headers.get("x-cbir-key") or request.query_params.get("key")
        return self.has_cookie(request) and _same(key, self._key)


def _same(given: str | None, secret: str) -> bool:
    return hmac.compare_digest((given or "").encode(errors="replace"), secret.encode())
