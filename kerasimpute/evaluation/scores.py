"""Errors on hidden cells, summed up by method, by column and by gap length."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from kerasimpute.core.limits import wrap
from kerasimpute.core.predictor import Predictor
from kerasimpute.errors import DataError, Setting
from kerasimpute.evaluation.wording import distribution_table, score_table

REFERENCE = "linear"


def covers(
    lower: np.ndarray, upper: np.ndarray, truth: np.ndarray, turns: np.ndarray
) -> np.ndarray:
    """Whether each interval holds the truth. An angle's runs clockwise from `lower` to `upper`."""
    arc = np.where(upper >= lower, upper - lower, upper - lower + turns)
    on_arc = wrap(truth - lower, 0, np.where(turns, turns, 1)) <= arc
    return np.where(turns, on_arc, (lower <= truth) & (truth <= upper))


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """A table's rows as strict JSON values: null stands for NaN and infinity."""
    return json.loads(table.reset_index().to_json(orient="records", double_precision=15))


@dataclass(frozen=True, repr=False)
class Evaluation:
    """How well each method filled readings that were hidden from it. It prints as the command does.

    `rmse` and `mae` are in a column's own units. Where columns are pooled, each error is first
    divided by its column's standard deviation, which gives `rmse_sd` and `mae_sd`. `vs_linear` is
    the RMSE over linear interpolation's, and `coverage` the share of intervals that held the truth.
    `bias` is the mean of fill minus truth, and `sum_rmse` the RMSE of the sums over whole gaps.

    Attributes:
        cells: A row for each method and hidden cell: `method`, `column`, `gap` (a number),
            `gap_length` (a class), `gap_rows`, `error`, `error_sd` and `covered`.
        predictors: Each method's model or baseline, as trained without the hidden cells.
        pattern: How the cells were hidden, in words.
        interval: The coverage that the intervals aim at.
        notes: What a reader must know before trusting the figures.
        distribution: For the first method, by column and by `source` (the hidden `readings`, their
            `fills` and their `draws`): `cells`, the variance over the readings' as
            `variance_ratio`, the percentiles `p90` and `p99`, and the `max`.
    """

    cells: pd.DataFrame
    predictors: dict[str, Predictor]
    pattern: str
    interval: float
    notes: tuple[str, ...] = ()
    distribution: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def hidden_cells(self) -> int:
        return len(self.cells) // len(self.predictors)

    @cached_property
    def overall(self) -> pd.DataFrame:
        return self._scores([], "_sd")

    @cached_property
    def by_column(self) -> pd.DataFrame:
        return self._scores(["column"], "")

    @cached_property
    def by_gap_length(self) -> pd.DataFrame:
        return self._scores(["gap_length"], "_sd")

    @cached_property
    def by_column_and_gap_length(self) -> pd.DataFrame:
        return self._scores(["column", "gap_length"], "")

    def require_cells(self) -> Evaluation:
        if not self.hidden_cells:
            raise DataError(
                "no reading could be hidden and filled; give a longer table, or a higher ",
                Setting("rate"),
                " or ",
                Setting("max_gap"),
            )
        return self

    def to_dict(self) -> dict[str, Any]:
        """The figures as strict JSON values, as the command line prints them for scripts."""
        facts = ("hidden_cells", "pattern", "interval", "notes")
        tables = ("overall", "by_column", "by_gap_length", "by_column_and_gap_length")
        return {name: getattr(self, name) for name in facts} | {
            name: records(getattr(self, name)) for name in (*tables, "distribution")
        }

    def __repr__(self) -> str:
        parts = [
            f"{self.hidden_cells:,} readings were hidden {self.pattern}.\n"
            f"Coverage is that of the {self.interval * 100:g}% interval; "
            "sd is each column's standard deviation.\n"
            "Bias is the mean of fill minus truth; sum RMSE is that of the sums over whole gaps.",
            f"By column, in its own units:\n{score_table(self.by_column)}",
            *self._on_distribution(),
            f"By gap length, in rows:\n{score_table(self.by_gap_length)}",
            f"All columns:\n{score_table(self.overall)}",
        ]
        return "\n\n".join([*parts, *self.notes])

    def _on_distribution(self) -> list[str]:
        if self.distribution.empty:
            return []
        heading = f"How {next(iter(self.predictors))} keeps the hidden readings' variance and peaks"
        return [f"{heading}:\n{distribution_table(self.distribution)}"]

    def _scores(self, keys: list[str], unit: str) -> pd.DataFrame:
        errors = self.cells[f"error{unit}"]
        cells = self.cells.assign(squared=errors**2, absolute=errors.abs())
        groups = cells.groupby([*keys, "method"], observed=True)
        means = groups[["squared", "absolute", "covered"]].mean()
        by_gap = cells.groupby([*keys, "method", "gap"], observed=True)[f"error{unit}"]
        sums = (by_gap.sum(min_count=1) ** 2).groupby([*keys, "method"], observed=True).mean()
        rmse = means["squared"] ** 0.5
        reference = rmse.where(rmse.index.get_level_values("method") == REFERENCE)
        reference = reference.groupby(keys or (lambda _: 0), observed=True).transform("max")
        return pd.DataFrame(
            {
                "cells": groups.size(),
                f"rmse{unit}": rmse,
                f"mae{unit}": means["absolute"],
                "vs_linear": (rmse / reference).replace(np.inf, np.nan),
                "coverage": means["covered"],
                f"bias{unit}": groups[f"error{unit}"].mean(),
                f"sum_rmse{unit}": sums**0.5,
            }
        )
