"""The checks that every request passes first: its site, its token and its size."""

import base64
import hmac
import logging
import traceback
from collections.abc import Callable

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from mlf.serve.schema import MAX_BYTES, Refusal
from mlf.serve.sites import AllowedSites

log = logging.getLogger(__name__)


class SiteGuard:
    """Checks `Host` and `Origin`. `refuse` formats a refusal for the kind of client."""

    def __init__(
        self, app: ASGIApp, sites: AllowedSites, refuse: Callable[[Scope, Refusal], Response]
    ) -> None:
        self._app, self._sites, self._refuse = app, sites, refuse

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            try:
                self._sites.check(Headers(scope=scope))
            except Refusal as refusal:
                return await self._refuse(scope, refusal)(scope, receive, send)
        return await self._app(scope, receive, send)


class Guard:
    """Checks the token and the size, and hands `app` the whole body as `scope["body"]`."""

    def __init__(
        self, app: ASGIApp, token: str | None, refuse: Callable[[Scope, Refusal], Response]
    ) -> None:
        self._app, self._token, self._refuse = app, token and token.encode(), refuse

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = dict(scope["headers"])
        try:
            if scope["path"] != "/health" and not self._admits(headers.get(b"authorization", b"")):
                raise Refusal(
                    "Authorization",
                    "send the server's token, as a Bearer token or as a Basic password",
                    401,
                )
            scope["body"] = await _body(receive, int(headers.get(b"content-length", 0)))
        except Refusal as refusal:
            return await self._refuse(scope, refusal)(scope, receive, send)
        try:
            await self._app(scope, receive, send)
        except Exception as error:  # The app has answered 500. Its message may quote a document.
            last = traceback.extract_tb(error.__traceback__)[-1]
            log.error(
                "a request failed with an internal error: %s at %s:%s",
                type(error).__name__,
                last.filename,
                last.lineno,
            )

    def _admits(self, authorization: bytes) -> bool:
        """Label Studio and Annif can send only a name and a password."""
        if not self._token:
            return True
        kind, _, given = authorization.partition(b" ")
        if kind.lower() == b"basic":
            try:
                given = base64.b64decode(given).partition(b":")[2]
            except ValueError:
                return False
        return hmac.compare_digest(given.strip(), self._token)


async def _body(receive: Receive, stated: int) -> bytes:
    body, has_more = bytearray(), True
    while max(stated, len(body)) <= MAX_BYTES:
        if not has_more:
            return bytes(body)
        if (message := await receive())["type"] == "http.disconnect":
            raise Refusal("body", "was cut off", 400)
        body += message.get("body", b"")
        has_more = message.get("more_body", False)
    raise Refusal("body", f"is over {MAX_BYTES:,} bytes; send fewer documents per request", 413)
