"""What every request passes first: the token, the size limit, and a log that holds no text."""

import base64
import hmac
import json
import logging
import traceback
from collections.abc import Mapping
from typing import Any

from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mlf.serve.schema import MOST_BYTES

log = logging.getLogger(__name__)


def answer(content: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(json.dumps(content), status, headers, "application/json")


def problem(status: int, error: str, field: str | None = None) -> Response:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return answer(
        {"error": f"{field}: {error}" if field else error, "field": field}, status, headers
    )


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token and token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = dict(scope["headers"])
        if scope["path"] != "/health" and not self._admits(headers.get(b"authorization", b"")):
            refusal = problem(401, "give the token, as Bearer or as a password", "Authorization")
            return await refusal(scope, receive, send)
        body = await _body(receive, int(headers.get(b"content-length", 0)))
        if body is None:
            return await problem(413, f"is over {MOST_BYTES:,} bytes", "body")(scope, receive, send)

        async def replay() -> Message:
            return {"type": "http.request", "body": body}

        # curl -d calls any body a form.
        scope["headers"] = [*(headers | {b"content-type": b"application/json"}).items()]
        try:
            await self._app(scope, replay, send)
        except Exception as error:  # The app has answered 500. Its message may quote a document.
            last = traceback.extract_tb(error.__traceback__)[-1]
            log.error("%s at %s:%s", type(error).__name__, last.filename, last.lineno)

    def _admits(self, authorization: bytes) -> bool:
        """Label Studio can send only a name and a password."""
        if not self._token:
            return True
        kind, _, given = authorization.partition(b" ")
        if kind.lower() == b"basic":
            try:
                given = base64.b64decode(given).partition(b":")[2]
            except ValueError:
                return False
        return hmac.compare_digest(given.strip(), self._token)


async def _body(receive: Receive, stated: int) -> bytes | None:
    """Return None for one that is too large."""
    body = bytearray()
    while max(stated, len(body)) <= MOST_BYTES:
        message = await receive()
        body += message.get("body", b"")
        if not message.get("more_body"):
            return bytes(body) if len(body) <= MOST_BYTES else None
    return None
