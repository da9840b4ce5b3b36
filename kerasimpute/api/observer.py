"""How a job tells its caller what it is doing."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext

from kerasimpute.core.predictor import Progress
from kerasimpute.errors import Message
from kerasimpute.evaluation.summary import Line


class Observer:
    """Python's: it turns doubts into warnings, and shows nothing else.

    The command line has its own, which prints every line and draws progress bars.
    """

    def step(self, label: str) -> AbstractContextManager[Progress | None]:
        """Wraps a long step. What it yields, if anything, is told the share that is done."""
        return nullcontext()

    def tell(self, lines: Iterable[Line]) -> None:
        for line in lines:
            if line.is_warning:
                warnings.warn(str(line.message).strip(), stacklevel=2)

    def spell(self, message: Message) -> str:
        """A message, with its settings as this interface names them."""
        return str(message)
