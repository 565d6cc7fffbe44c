"""Who may talk to the server: this machine's own page and programs, or holders of the token."""

import hmac
import ipaddress
import re

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cbir_index.web.replies import failure

MAX_UPLOAD_BYTES = 64_000_000

_TOO_LARGE = f"the upload is larger than the limit of {MAX_UPLOAD_BYTES // 10**6} MB"
_HOST = re.compile(r"(?:\[(?P<bracketed>[^]]+)\]|(?P<plain>[^:]+))(?::\d+)?")
_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'none'; "
        b"frame-ancestors 'none'",
    ),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cross-origin-opener-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    # Browsers may keep a picture, but must ask before each use: ids differ between collections.
    (b"cache-control", b"private, no-cache"),
]


def is_loopback(host: str) -> bool:
    """Judged by spelling alone, since a name that resolves to this machine may be anyone's."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > MAX_UPLOAD_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_HEADERS]
            await send(message)

        request = Request(scope)
        refusal = (
            _check_site(request)
            or (_check_token(request, self._token) if self._token else _check_local(request))
            or _check_size(request)
        )
        await (refusal or self._app)(scope, receive_within_limit, send_with_headers)


def _check_site(request: Request) -> Response | None:
    """Another website may link to the page, and nothing more."""
    headers = request.headers
    host = headers.get("host", "")
    own_origin = headers.get("origin") in (None, f"http://{host}", f"https://{host}")
    own_site = headers.get("sec-fetch-site") in (None, "same-origin", "none")
    is_link = _is_page(request) and headers.get("sec-fetch-dest") == "document"
    if own_origin and (own_site or is_link):
        return None
    return failure(403, "requests from other websites are refused")


def _check_local(request: Request) -> Response | None:
    """The Host check stops a website whose name has been pointed at this machine."""
    if request.client and not is_loopback(request.client.host):
        return failure(403, "this server has no token, so it answers only its own machine")
    host = _HOST.fullmatch(request.headers.get("host", ""))
    if not host or not is_loopback(host["bracketed"] or host["plain"]):
        return failure(403, "unknown Host; use 127.0.0.1 or localhost, or serve with a token")
    return None


def _check_token(request: Request, token: str) -> Response | None:
    def matches(given: str | None) -> bool:
        return hmac.compare_digest((given or "").encode(errors="replace"), token.encode())

    # Browsers share cookies between ports, so each server names its own.
    cookie = f"cbir-token-{(request.scope.get('server') or ('', ''))[1]}"
    if _is_page(request) and matches(request.query_params.get("token")):
        onward = RedirectResponse("./", 303)  # takes the token out of the address bar
        onward.set_cookie(cookie, token, httponly=True, samesite="lax")
        return onward
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    if matches(request.cookies.get(cookie)) or (scheme.lower() == "bearer" and matches(bearer)):
        return None
    refusal = failure(401, "a token is required; open the link that `cbir serve` printed")
    refusal.headers["www-authenticate"] = "Bearer"
    return refusal


def _check_size(request: Request) -> Response | None:
    length = request.headers.get("content-length", "")
    too_large = length.isdecimal() and int(length) > MAX_UPLOAD_BYTES
    return failure(413, _TOO_LARGE) if too_large else None


def _is_page(request: Request) -> bool:
    return request.method == "GET" and request.scope["path"] == "/"
