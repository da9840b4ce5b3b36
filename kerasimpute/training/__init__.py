"""Training a model by the name of its method."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from kerasimpute.limits import Limits
from kerasimpute.methods import DEFAULT_METHOD, create_model

if TYPE_CHECKING:
    from kerasimpute.models.base import ImputationModel


def train(
    series: Sequence[np.ndarray],
    clocks: Sequence[np.ndarray] | None = None,
    *,
    method: str = DEFAULT_METHOD,
    columns: Sequence[str] | None = None,
    step: str | None = None,
    limits: Sequence[Limits] | None = None,
    seed: int = 0,
    effort: float = 1.0,
    progress: Callable[[float], None] | None = None,
) -> ImputationModel:
    """Train on `[time, column]` arrays. `progress` is told the share done, from 0 to 1."""
    from kerasimpute.training.callbacks import Progress

    model = create_model(
        method, columns=columns, step=step, limits=limits, seed=seed, effort=effort
    )
    if progress:
        progress(0.0)
    callbacks = [Progress(progress)] if progress else []
    model.fit(series, clock=clocks, callbacks=callbacks, verbose=0)
    model.drop_optimizer()
    return model
