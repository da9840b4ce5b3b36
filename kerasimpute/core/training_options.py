"""What a method is told, beside the panel that it is fitted to."""

from __future__ import annotations

from dataclasses import dataclass

from kerasimpute.core.limits import Limits
from kerasimpute.core.predictor import Progress


@dataclass(frozen=True)
class TrainingOptions:
    """Each column's `limits`, the `seed`, and the `effort`, which multiplies the training time."""

    limits: tuple[Limits, ...]
    seed: int = 0
    effort: float = 1.0
    progress: Progress | None = None
