"""Serves the app on this machine's loopback address."""

from __future__ import annotations

import secrets
import socket
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import uvicorn

from kerasimpute.app.guard import Guard
from kerasimpute.app.routes import application
from kerasimpute.app.session import Session
from kerasimpute.errors import DataError, Setting

LOOPBACK = "127.0.0.1"
PATIENCE = 3  # seconds that a download may go on after Ctrl+C


@dataclass(frozen=True)
class Server:
    """It already listens at `address`, so a browser may be sent there before `run`."""

    address: str
    session: Session
    _server: uvicorn.Server
    _socket: socket.socket

    def run(self) -> None:
        """Answer until a signal comes, or `stop` is called."""
        self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True


@contextmanager
def listening(port: int = 0) -> Iterator[Server]:
    """A server on this port, or on any free one. On leaving, all its files are removed."""
    try:
        bound = socket.create_server((LOOPBACK, port))
    except OSError:
        raise DataError(
            f"port {port} is taken or not allowed; leave out ", Setting("port")
        ) from None
    with (
        bound,
        tempfile.TemporaryDirectory(prefix="kerasimpute-app-") as folder,
        closing(Session(Path(folder))) as session,
    ):
        token, port = secrets.token_urlsafe(24), bound.getsockname()[1]
        config = uvicorn.Config(
            Guard(application(session, token), token, port),
            log_level="warning",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=PATIENCE,
        )
        yield Server(f"http://{LOOPBACK}:{port}/{token}/", session, uvicorn.Server(config), bound)
