"""From a panel to a predictor: samples it, settles each column's limits, and trains."""

from __future__ import annotations

import math
from dataclasses import replace
from numbers import Integral

import numpy as np

from kerasimpute.core.limits import Limits, angle_limits, infer_limits
from kerasimpute.core.panel import Panel
from kerasimpute.core.predictor import Predictor, Progress
from kerasimpute.core.rows import slices
from kerasimpute.core.sampling import sample_panel
from kerasimpute.core.training_options import TrainingOptions
from kerasimpute.errors import DataError, Setting
from kerasimpute.methods.registry import BASELINES, find_method
from kerasimpute.pipeline.rules import Rules

MIN_LEARNING_ROWS = 32


def learn(
    panel: Panel,
    method: str,
    rules: Rules,
    seed: int = 0,
    effort: float = 1.0,
    progress: Progress | None = None,
    *,
    always_train: bool = False,
    only_for_gaps: bool = False,
) -> Predictor:
    """A model or baseline for the panel's columns, less those with no reading.

    With fewer than `MIN_LEARNING_ROWS` rows of readings it is linear interpolation, whatever the
    `method`, unless `always_train`. With `only_for_gaps`, a panel that has nothing to fill gets
    the mean, at no cost. The predictor's `metadata.method` tells.
    """
    _check_settings(method, seed, effort)
    rules.check(panel.columns, panel.step)
    sample = sample_panel(panel)
    values = sample.values[:]
    known = ~np.isnan(values)
    if not known.any():
        raise DataError("there is no reading to learn from: every cell is empty")
    present = known.any(axis=0)
    columns = tuple(name for name, kept in zip(panel.columns, present, strict=True) if kept)
    values = values[:, present]
    limits = tuple(
        _limits(name, column, rules) for name, column in zip(columns, values.T, strict=True)
    )
    if only_for_gaps and not _has_gaps(panel, present):
        method = "mean"
    elif (
        method not in BASELINES and not always_train and known.any(axis=1).sum() < MIN_LEARNING_ROWS
    ):
        method = "linear"
    options = TrainingOptions(limits, seed, effort, progress)
    return find_method(method).fit(replace(sample, columns=columns, values=values), options)


def _check_settings(method: str, seed: int, effort: float) -> None:
    find_method(method)
    if not 0 < effort < math.inf:
        raise DataError(Setting("effort"), f" must be a number above 0, not {effort}")
    if not (isinstance(seed, Integral) and 0 <= int(seed) < 2**31):
        raise DataError(
            Setting("seed"), f" must be a whole number from 0 to {2**31 - 1}, not {seed}"
        )


def _has_gaps(panel: Panel, columns: np.ndarray) -> bool:
    spans = slices(len(panel.values), len(columns))
    return any(np.isnan(panel.values[rows][:, columns]).any() for rows in spans)


def _limits(name: str, column: np.ndarray, rules: Rules) -> Limits:
    shown = angle_limits(column) if name in rules.circular else infer_limits(column)
    return rules.limits(name, shown)
