"""The work so far, and the one thread that carries it on. It outlives any reload of the page."""

from __future__ import annotations

import itertools
import logging
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from kerasimpute.app.choices import Choices
from kerasimpute.app.progress import Cancelled, Monitor
from kerasimpute.app.run import Run
from kerasimpute.errors import KerasImputeError, Message

RUNS_KEPT = 3  # so that undoing is instant for the last steps; each holds a whole table


@dataclass
class Attempt:
    """The work towards a new history of `steps`, which is taken only once it has been shown."""

    steps: tuple[Choices, ...]
    monitor: Monitor = field(default_factory=Monitor)
    failure: Message | None = None


class Session:
    """A step that fails or is cancelled leaves all as it was.

    Attributes:
        steps: Those that succeeded. The last is what `run` shows.
        attempt: What is running, or has just failed.
        version: Changes whenever the table or the fills of `run` do.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.lock = folder, threading.RLock()
        self.steps: tuple[Choices, ...] = ()
        self.attempt: Attempt | None = None
        self.run: Run | None = None
        self.version, self._versions = 0, itertools.count(1)
        self._recent: list[Run] = []
        self._worker: threading.Thread | None = None

    @property
    def latest(self) -> Choices:
        """What the next change builds on."""
        return (self._base(amend=False) or (Choices(),))[-1]

    def change(self, edit: Callable[[Choices], Choices], amend: bool = False) -> None:
        """Add a step. With `amend`, it builds on a step that has just failed."""
        with self.lock:
            steps = self._base(amend)
            choices = edit(steps[-1] if steps else Choices())
            if self.attempt and self.attempt.failure and steps != self.steps:
                steps = self.steps  # undoing must not lead back to a step that fails
            self._start((*steps, choices))

    def undo(self) -> None:
        with self.lock:
            steps = self.attempt.steps if self.attempt else self.steps
            if self.attempt and self.attempt.failure and steps[:-1] == self.steps:
                self.cancel()
            else:
                self._start(steps[:-1])

    def resume(self) -> None:
        """Finish whatever was cancelled of the last step."""
        with self.lock:
            self._start(self.steps)

    def cancel(self) -> None:
        """Stop what is running, or forget what failed."""
        with self.lock:
            if self.attempt:
                self.attempt.monitor.cancelled.set()
            self.attempt = None

    def close(self) -> None:
        self.cancel()
        self.wait()

    def wait(self) -> None:
        if self._worker:
            self._worker.join()

    def _base(self, amend: bool) -> tuple[Choices, ...]:
        if self.attempt is None:
            return self.steps
        # New files that were refused have nothing else to go back to.
        is_new = not self.steps or self.attempt.steps[-1].files != self.steps[-1].files
        return self.attempt.steps if amend or is_new or not self.attempt.failure else self.steps

    def _start(self, steps: tuple[Choices, ...]) -> None:
        if self.attempt and not self.attempt.failure and steps[-1:] == self.attempt.steps[-1:]:
            # The steps differ only in which suspect readings are kept, so the work goes on.
            self.steps = steps if self.steps == self.attempt.steps else self.steps
            self.attempt.steps = steps
            return
        self.cancel()
        if not steps:
            self.steps, self.run, self.version = (), None, next(self._versions)
            return
        self.attempt = Attempt(steps)
        arguments = self.attempt, self._worker
        self._worker = threading.Thread(target=self._work, args=arguments, daemon=True)
        self._worker.start()

    def _work(self, attempt: Attempt, earlier: threading.Thread | None) -> None:
        if earlier:
            earlier.join()
        failure = None
        try:
            with suppress(Cancelled), attempt.monitor.cancellable():
                for run in self._first_run(attempt).advance(attempt.monitor, self._recent):
                    self._show(attempt, run)
        except Exception as error:
            failure = explained(error)
        with self.lock:
            attempt.failure = failure
            if self.attempt is attempt and not failure:
                self.attempt = None

    def _first_run(self, attempt: Attempt) -> Run:
        choices = attempt.steps[-1]
        for run in self._recent:
            if choices in (run.choices, replace(run.choices, fills=True)):
                return replace(run, choices=choices)
        folder = Path(tempfile.mkdtemp(prefix="run-", dir=self.folder))
        return Run(choices, choices.job(folder, attempt.monitor), folder)

    def _show(self, attempt: Attempt, run: Run) -> None:
        with self.lock:
            if self.attempt is attempt:
                others = [one for one in self._recent if one.choices != run.choices]
                self._recent = [run, *others][:RUNS_KEPT]
                is_same = self.run and self.run.job is run.job and self.run.result is run.result
                version = self.version if is_same else next(self._versions)
                self.steps, self.run, self.version = attempt.steps, run, version


def explained(error: Exception) -> Message:
    if isinstance(error, KerasImputeError):
        return error.message
    if isinstance(error, MemoryError):
        return Message("there is not enough memory; close other programs, or fill fewer columns")
    if isinstance(error, OSError) and error.strerror:
        return Message(error.strerror)
    logging.getLogger(__name__).error("A run failed", exc_info=error)
    return Message(
        f"{type(error).__name__}: {error}. This is a fault in kerasimpute. To report it, send "
        "what the terminal shows."
    )
