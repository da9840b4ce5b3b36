"""The default method. It needs Keras only to fine-tune, or to be looked at as a Keras model."""

from __future__ import annotations

from functools import partial

from kerasimpute.core.backend import require_tensorflow
from kerasimpute.core.panel import Panel
from kerasimpute.core.predictor import Predictor
from kerasimpute.core.training_options import TrainingOptions
from kerasimpute.pretrained.fitting import fit_pretrained
from kerasimpute.pretrained.predictor import FittedPretrained


def fit(panel: Panel, options: TrainingOptions) -> Predictor:
    if options.effort <= 1:
        return fit_pretrained(panel, options)
    require_tensorflow()
    from kerasimpute.pretrained.keras.fine_tuning import fine_tune

    return fit_pretrained(
        panel, options, partial(fine_tune, seed=options.seed, effort=options.effort)
    )


def as_keras(predictor: Predictor) -> Predictor:
    """The pretrained model as a Keras model with the same weights; any other as it is."""
    if not isinstance(predictor, FittedPretrained):
        return predictor
    require_tensorflow()
    from kerasimpute.pretrained.keras.model import Pretrained

    return Pretrained.from_fitted(predictor)
