"""Decides who may use the page. Without a token, only a browser on this board may, and only from the page itself."""

import hmac
from urllib.parse import urlsplit

import structlog
from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from feedctl.config.remote import is_loopback

log = structlog.get_logger()

POLICY = (
    "default-src 'none'; connect-src 'self'; img-src blob: data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Real-IP")


def refusal(status: int, words: str) -> web.Response:
    return web.json_response({"error": words}, status=status)


def gate(token: str | None) -> Middleware:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        answer: web.StreamResponse | None = _refusal_of(request, token)
        try:
            answer = await handler(request) if answer is None else answer
        except web.HTTPException as error:
            answer = refusal(error.status, error.reason.lower())
        except ConnectionError:
            raise
        except Exception:
            log.exception("the page failed", path=request.path)
            answer = refusal(500, "feedctl failed; see its log")
        for name, value in HEADERS.items():
            answer.headers.setdefault(name, value)
        return answer

    return guard


def _refusal_of(request: web.Request, token: str | None) -> web.Response | None:
    headers = request.headers
    host = headers.get("Host", "").lower()
    # Another site can point its own name at 127.0.0.1, and a proxy can pass the whole network on to it.
    if token is None and (not _is_local(host) or any(name in headers for name in PROXY_HEADERS)):
        return refusal(403, "this page answers only as localhost until [page] has a token_file")
    if not request.path.startswith("/api/"):
        return None
    if headers.get("Origin", f"://{host}").lower().partition("://")[2] != host:
        return refusal(403, "the request came from another site")
    # A form on another site cannot send this type, and a script there may not.
    if request.method == "POST" and request.content_type != "application/json":
        return refusal(415, "send the request as application/json")
    shown = headers.get("Authorization", "").encode(errors="replace")
    if token is not None and not hmac.compare_digest(shown, f"Bearer {token}".encode()):
        return refusal(401, "the token is missing or wrong")
    return None


def _is_local(host: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False
