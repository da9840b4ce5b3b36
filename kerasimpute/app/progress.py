"""Follows a job that runs on another thread, and stops it when asked."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import FrameType

from kerasimpute.api.observer import Observer
from kerasimpute.app.fields import worded
from kerasimpute.core.predictor import Progress
from kerasimpute.errors import Message
from kerasimpute.evaluation.summary import Line


class Cancelled(BaseException):
    """Like `KeyboardInterrupt`, it passes every `except Exception`."""


class Monitor(Observer):
    """Keeps the current step's `label` and `share`, and the `lines` that it is told."""

    def __init__(self) -> None:
        self.label = "Starting"
        self.share: float | None = None
        self.lines: list[Line] = []
        self.cancelled = threading.Event()

    @contextmanager
    def step(self, label: str) -> Iterator[Progress]:
        self.label, self.share = label, None
        yield self._advance

    def _advance(self, share: float) -> None:
        self.share = share

    def tell(self, lines: Iterable[Line]) -> None:
        self.lines.extend(lines)

    def spell(self, message: Message) -> str:
        return worded(message)

    @contextmanager
    def cancellable(self) -> Iterator[None]:
        """Once `cancelled` is set, this thread raises at its next call into the library.

        Reading and fitting report no progress, so a check in the callback could be many seconds
        away, and the next correction would have to wait for it.
        """

        def check(frame: FrameType, _event: str, _argument: object) -> None:
            module = frame.f_globals.get("__name__", "") if self.cancelled.is_set() else ""
            if module.startswith("kerasimpute.") and module != __name__:
                raise Cancelled

        earlier = sys.gettrace()
        sys.settrace(check)
        try:
            yield
        finally:
            sys.settrace(earlier)
