"""Hide known cells, learn without them, fill them, and compare the fills with the truth."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import starmap
from typing import Any

import numpy as np
import pandas as pd

from kerasimpute.backtest.masks.evaluation import Holdout, hide_at_random, hide_like_own_gaps
from kerasimpute.backtest.residuals import residuals
from kerasimpute.columns.judging import judged
from kerasimpute.core.limits import Limits
from kerasimpute.core.panel import Fills, Panel
from kerasimpute.core.predictor import Predictor, Progress
from kerasimpute.core.rules import Rules
from kerasimpute.core.sampling import sample_panel
from kerasimpute.errors import DataError, Setting
from kerasimpute.evaluation.distribution import DRAWS, compare_distributions
from kerasimpute.evaluation.gap_statistics import LENGTH_CLASSES, length_class
from kerasimpute.evaluation.scores import Evaluation, covers
from kerasimpute.methods.baselines import CONTEXT_ROWS, mean_and_deviation
from kerasimpute.methods.filling import FilledPanel
from kerasimpute.methods.fitting import check_settings, learn
from kerasimpute.methods.registry import BASELINES

DEFAULT_INTERVAL = 0.9
GIVEN_MODEL = "model"
FEW_CELLS = 100  # the RMSE of fewer is uncertain by more than about 7%


def evaluate_panel(
    panel: Panel,
    rules: Rules,
    *,
    methods: Sequence[str | Callable[..., Any]] = (),
    model: Predictor | None = None,
    rate: float | None = None,
    seed: int = 0,
    effort: float = 1.0,
    progress: Progress | None = None,
) -> Evaluation:
    """Score `model`, `methods` and the baselines, in that order, on the same hidden cells.

    A panel with no reading to spare gives an evaluation of no cells.
    """
    if rate is not None and not 0 < rate < 1:
        raise DataError(
            Setting("rate"), f" is the share of readings to hide, such as 0.2, not {rate}"
        )
    interval = rules.interval or DEFAULT_INTERVAL
    circular = (*rules.circular, *(model.metadata.columns_of("angle") if model else ()))
    rules = replace(rules, interval=interval, circular=circular, clean=False)
    check_settings(methods, seed, effort)
    sample = sample_panel(judged(panel, rules))
    # A suspect reading cannot serve as the truth, and one error of 1e9 would drown all the others.
    profiles, valid = sample.profiles, sample.valid()
    limits = tuple(profile.limits for profile in profiles)
    holdout = _hide(sample, valid, rules, rate, np.random.default_rng(seed))
    # Judged afresh, or the limits and profiles that the fills go by would know the hidden readings.
    shown = np.where(holdout.hidden, np.nan, sample.values[:])
    unjudged = replace(sample, profiles=(), faults=None, relations=(), notes=())
    tested = judged(replace(unjudged, values=shown), rules)

    predictors = {GIVEN_MODEL: model} if model else {}
    named = {method if isinstance(method, str) else "custom": method for method in methods}
    for done, (name, method) in enumerate(named.items()):
        part = _part_of(progress, done, len(named)) if progress else None
        predictors[name] = learn(tested, method, rules, seed, effort, part)
    predictors |= {name: learn(tested, name, rules) for name in BASELINES if name not in named}

    first, *others = (FilledPanel(tested, predictor, rules) for predictor in predictors.values())
    # Drawn before the fills are asked for, so that one pass gives both.
    draws = [draw.values[:].copy() for draw in first.draws(DRAWS, seed)]
    fills, scored = [one.fills for one in (first, *others)], holdout.scored
    for one in fills:
        scored = scored & ~np.isnan(one.values[:])
    cells = _compare(sample, tested, scored, dict(zip(predictors, fills, strict=True)), limits)
    distribution = compare_distributions(sample, first, draws, scored)
    notes = _notes(predictors, cells, len(sample.values), len(panel.values))
    return Evaluation(cells, predictors, holdout.pattern, interval, notes, distribution)


def _part_of(progress: Progress, done: int, parts: int) -> Progress:
    return lambda share: progress((done + share) / parts)


def _hide(
    panel: Panel, valid: np.ndarray, rules: Rules, rate: float | None, rng: np.random.Generator
) -> Holdout:
    if rate is None:
        holdout = hide_like_own_gaps(panel, rules.longest_gap(panel.step), rng)
    else:
        holdout = hide_at_random(panel, rate, rng)
    asked = ~np.isnan(valid) & ~np.isin(panel.columns, panel.context)
    # A sample's block starts in mid-series, where a real gap would have readings before it.
    for start, earlier, series in zip(
        panel.edges[1:], panel.series, panel.series[1:], strict=False
    ):
        if series == earlier:
            asked[start : start + CONTEXT_ROWS] = False
    return Holdout(holdout.hidden & asked, holdout.scored & asked, holdout.pattern)


def _compare(
    panel: Panel,
    tested: Panel,
    scored: np.ndarray,
    fills: dict[str, Fills],
    limits: Sequence[Limits],
) -> pd.DataFrame:
    """`Evaluation.cells`, from each method's fills."""
    valid = panel.valid()
    truth, shown = panel.values[:][None], ~np.isnan(tested.values[:])[None]
    turns = np.array([one.turn for one in limits])
    deviations = np.full(len(limits), np.nan)
    for at in np.flatnonzero(scored.any(axis=0)):
        readings = valid[:, at]
        deviations[at] = mean_and_deviation(readings[~np.isnan(readings)], turns[at])[1]

    def compared(method: int, filled: Fills) -> pd.DataFrame:
        assert filled.lower is not None and filled.upper is not None
        table = residuals(
            truth,
            shown,
            filled.values[:][None],
            scored=scored,
            turns=turns,
            edges=panel.edges,
        )
        lower, upper = (end[:][table.row, table.column] for end in (filled.lower, filled.upper))
        # A constant column has no deviation to measure by, and stays out of pooled errors.
        deviation = deviations[table.column]
        deviation[deviation <= 1e-12 * np.abs(table.truth)] = np.nan
        return pd.DataFrame(
            {
                "method": _categories(np.full(len(table), method), list(fills)),
                "column": _categories(table.column, panel.columns),
                "gap": table.gap,
                "gap_length": _categories(length_class(table.gap_rows), list(LENGTH_CLASSES)),
                "gap_rows": table.gap_rows,
                "error": -table.residual,
                "error_sd": -table.residual / deviation,
                "covered": covers(lower, upper, table.truth, turns[table.column]),
            }
        )

    return pd.concat(starmap(compared, enumerate(fills.values())), ignore_index=True)


def _categories(codes: np.ndarray, names: Sequence[str]) -> pd.Categorical:
    return pd.Categorical.from_codes(codes, pd.Index(names))


def _notes(
    predictors: dict[str, Predictor], cells: pd.DataFrame, used_rows: int, rows: int
) -> tuple[str, ...]:
    notes = []
    for name, predictor in predictors.items():
        if name == GIVEN_MODEL:
            notes.append(
                f"The {predictor.metadata.method} model was trained beforehand. If it saw this "
                "data, it saw the hidden readings too, and its errors here are too low."
            )
        elif predictor.metadata.method != name:
            notes.append(f"There are too few rows to train {name}, so it interpolates linearly.")
    if used_rows < rows:
        notes.append(f"Errors were measured on {used_rows:,} of {rows:,} rows, in even blocks.")
    if 0 < len(cells) < FEW_CELLS * len(predictors):
        notes.append("Few readings could be hidden, so the figures are rough.")
    return tuple(notes)
