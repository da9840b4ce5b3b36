"""Single figures on a run, for the whole table or one column, that a scheduled job can test."""

from __future__ import annotations

import math

import numpy as np
import pandas as pd

from kerasimpute.core.panel import Panel
from kerasimpute.core.panel_gaps import find_gaps
from kerasimpute.evaluation.scores import Evaluation
from kerasimpute.methods.filling import FilledPanel


def filled_share(filled: FilledPanel, column: str | None) -> float:
    """Of the cells that are due in the columns that are written."""
    panel, chosen = filled.counted, _chosen(filled.panel, column)
    cells = len(panel.values) * chosen.sum() if panel.due is None else panel.due[:, chosen].sum()
    fills = filled.counts.filled
    return (fills[column] if column else fills.total()) / max(int(cells), 1)


def longest_gap(filled: FilledPanel, column: str | None) -> float:
    """In rows, whether it was filled or not."""
    chosen = _chosen(filled.panel, column)
    gaps = find_gaps(filled.counted, with_suspect=filled.rules.clean)
    return float(max(lengths[chosen[columns]].max(initial=0) for columns, _, lengths in gaps))


def evaluated(evaluation: Evaluation, name: str, column: str | None) -> float:
    """The first method's `vs_linear` or `coverage`."""
    if not evaluation.hidden_cells:
        return math.nan
    method = next(iter(evaluation.predictors))
    scores = evaluation.by_column if column else evaluation.overall
    return float(scores[name].get((column, method) if column else method, math.nan))


def backtested(panel: Panel, errors: pd.DataFrame, name: str, column: str | None) -> float:
    """The same from the backtest, which shows a model before any fallback covers for it.

    The judged `panel` has its own readings' deviations, and not those that a model learnt.
    """
    errors = errors[errors.index.isin(np.array(panel.columns)[_chosen(panel, column)])]
    if errors.empty:
        return math.nan
    if name == "coverage":
        return float(np.average(errors["coverage"], weights=errors["cells"]))
    # Each column in its standard deviations, as `evaluate` pools them.
    deviation = pd.Series([profile.deviation for profile in panel.profiles], panel.columns)
    weights = (errors["cells"] / deviation[deviation > 0] ** 2).dropna()
    model, line = ((errors[one] ** 2 * weights).sum() for one in ("rmse", "line_rmse"))
    return math.sqrt(model / line) if line else math.nan


def _chosen(panel: Panel, column: str | None) -> np.ndarray:
    names = panel.columns
    return np.isin(names, [column]) if column else ~np.isin(names, panel.context)
