"""Who may talk to the server: this machine's own page and programs, or holders of the token."""

import ipaddress
import re
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cbir_index.web.access import Access
from cbir_index.web.replies import failure

MAX_UPLOAD_BYTES = 64_000_000
STATIC = Path(__file__).parent / "static"

_TOO_LARGE = f"the upload is larger than the limit of {MAX_UPLOAD_BYTES // 10**6} MB"
_TOKEN_REQUIRED = (
    "a token is required; open the link that `cbir serve` printed, or send its token as "
    "`Authorization: Bearer TOKEN`"
)
_LOCKED_PAGE_NEEDS = ("/static/css/base.css", "/static/css/layout.css", "/static/logo.svg")
_HOST = re.compile(r"(?:\[(?P<bracketed>[^]]+)\]|(?P<plain>[^:]+))(?::\d+)?")
_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'self'; "
        b"frame-ancestors 'none'; media-src 'self' blob:",
    ),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cross-origin-opener-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    # Browsers may keep a picture, but must ask before each use: ids differ between collections.
    (b"cache-control", b"private, no-cache"),
]


def is_loopback(host: str) -> bool:
    """Whether a host is spelled as this machine. A name that resolves to it may be anyone's."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    def __init__(self, app: ASGIApp, access: Access | None) -> None:
        self._app, self._access = app, access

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
            or (_check_token(request, self._access) if self._access else _check_local(request))
            or _check_size(request)
        )
        await (refusal or self._app)(scope, receive_within_limit, send_with_headers)


def _check_site(request: Request) -> Response | None:
    """Refuse other websites all but a link to the page."""
    headers = request.headers
    host = headers.get("host", "")
    own_origin = headers.get("origin") in (None, f"http://{host}", f"https://{host}")
    own_site = headers.get("sec-fetch-site") in (None, "same-origin", "none")
    is_link = _is_page(request) and headers.get("sec-fetch-dest") == "document"
    if own_origin and (own_site or is_link):
        return None
    return failure(403, "requests from other websites are refused")


def _check_local(request: Request) -> Response | None:
    """Refuse other machines, and a website whose name has been pointed at this one."""
    proxied = "x-forwarded-for" in request.headers or "forwarded" in request.headers
    if proxied or (request.client and not is_loopback(request.client.host)):
        return failure(403, "this server has no token, so it answers only its own machine")
    host = _HOST.fullmatch(request.headers.get("host", ""))
    if not host or not is_loopback(host["bracketed"] or host["plain"]):
        return failure(403, "unknown Host; use 127.0.0.1 or localhost, or serve with a token")
    return None


def _check_token(request: Request, access: Access) -> Response | None:
    path, is_page = request.scope["path"], _is_page(request)
    # The whole link may have been pasted in place of its token.
    given = request.query_params.get("token", "").rpartition("token=")[2].partition("#")[0].strip()
    if is_page and (welcome := access.welcome(given)):
        return welcome
    is_code = is_page or path.startswith("/static/")
    if path in _LOCKED_PAGE_NEEDS or access.admits(request):
        return None
    if is_code and access.has_cookie(request):
        return None
    refusal: Response = failure(401, _TOKEN_REQUIRED)
    if is_page or "text/html" in request.headers.get("accept", ""):
        page = (STATIC / "locked.html").read_text(encoding="utf-8")
        wrong = "token" in request.query_params
        refusal = HTMLResponse(page.replace('"alert" hidden', '"alert"') if wrong else page, 401)
    refusal.headers["www-authenticate"] = "Bearer"
    return refusal


def _check_size(request: Request) -> Response | None:
    length = request.headers.get("content-length", "")
    too_large = length.isdecimal() and int(length) > MAX_UPLOAD_BYTES
    return failure(413, _TOO_LARGE) if too_large else None


def _is_page(request: Request) -> bool:
    return request.method == "GET" and request.scope["path"] == "/"
