"""The methods that train a Keras model on the table."""

from __future__ import annotations

from copy import deepcopy
from importlib import import_module
from typing import Any

from kerasimpute.core.backend import require_tensorflow
from kerasimpute.core.panel import Panel
from kerasimpute.core.predictor import Predictor
from kerasimpute.core.training_options import TrainingOptions


def fit_network(panel: Panel, options: TrainingOptions, model: str, **arguments: Any) -> Predictor:
    """Train the class in `kerasimpute.models` that is called `model`."""
    if options.progress:
        options.progress(0.0)
    require_tensorflow()
    from kerasimpute.training.callbacks import Progress

    network = getattr(import_module("kerasimpute.models"), model)(
        columns=panel.columns,
        step=panel.step,
        limits=options.limits,
        seed=options.seed,
        effort=options.effort,
        **deepcopy(arguments),  # so that a network of the user's own is left untrained
    )
    callbacks = [Progress(options.progress)] if options.progress else []
    clocks = None if panel.clock is None else panel.split(panel.clock)
    network.fit(panel.split(panel.values), clock=clocks, callbacks=callbacks, verbose=0)
    network.drop_optimizer()
    return network
