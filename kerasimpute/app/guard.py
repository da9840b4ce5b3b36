"""Lets in only the page that `kerasimpute app` opened."""

from __future__ import annotations

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kerasimpute.app import uploads

MOST_JSON_BYTES = 10**6  # room to refill every run in the list of suspect readings at once
HEADERS = {
    # Plotly styles its charts inline, and draws a heat map as an image.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    """The token is the first step of every path. A cookie would also be sent to other ports."""

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app, self._prefix = app, f"/{token}/".encode()
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        await (self._refusal(scope) or self._app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> Response | None:
        headers, path = Headers(scope=scope), scope["raw_path"]
        host = headers.get("host")
        if (
            host not in self._hosts
            or headers.get("origin", f"http://{host}") != f"http://{host}"
            or not secrets.compare_digest(path[: len(self._prefix)], self._prefix)
        ):
            return PlainTextResponse("Open the whole address that `kerasimpute app` printed.", 403)
        if "transfer-encoding" in headers:  # the server holds a body only to a stated length
            return PlainTextResponse("A request must state its length.", 411)
        most = uploads.MOST_BYTES if b"/upload/" in path else MOST_JSON_BYTES
        if int(headers.get("content-length", 0)) > most:
            text = f"that is over {most / 1e6:g} MB; the command line takes files of any size"
            return JSONResponse({"text": text, "cures": []}, 413)
        return None
