"""The peers that need no neural network. Each fills a case's test part, in the table's units."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.interpolate import PchipInterpolator
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

from benchmarks.scoreboard import autoregression
from benchmarks.scoreboard.cases import Case

PROFILE_DAYS = 21


@dataclass(frozen=True)
class Rows:
    """A case's standardised rows, both parts together, and which of them are to learn from."""

    values: pd.DataFrame
    series: np.ndarray
    times: pd.DatetimeIndex | None
    training: np.ndarray

    def shifted(self, rows: int) -> pd.DataFrame:
        return self.values.groupby(self.series).shift(rows)


def fill(peer: str, case: Case) -> np.ndarray:
    table = pd.concat([case.train, case.test], ignore_index=True)
    training = np.arange(len(table)) < len(table if case.train is None else case.train)
    readings = table[case.columns]
    mean, deviation = readings[training].mean(), readings[training].std().replace(0, 1)
    rows = Rows(
        (readings - mean) / deviation,
        table["series"].to_numpy() if "series" in table else np.zeros(len(table)),
        pd.DatetimeIndex(table["time"]) if "time" in table else None,
        training,
    )
    filled = np.nan_to_num(PEERS[peer](rows)[-len(case.test) :])
    return filled * deviation.to_numpy() + mean.to_numpy()


def interpolate(rows: Rows, cubic: bool = False) -> np.ndarray:
    """Each column of each series by itself, with its ends held flat."""
    filled = rows.values.to_numpy(copy=True)
    for series in np.split(filled, np.flatnonzero(np.diff(rows.series)) + 1):
        for column in series.T:
            known = np.flatnonzero(~np.isnan(column))
            if cubic and len(known) > 2:
                inside = np.arange(len(column)).clip(known[0], known[-1])
                column[:] = PchipInterpolator(known, column[known])(inside)
            elif len(known):
                column[:] = np.interp(np.arange(len(column)), known, column[known])
    return filled


def seasonal(rows: Rows) -> np.ndarray:
    """Take off the daily profile of the days around, interpolate, and put the profile back."""
    period = 0 if rows.times is None else pd.Timedelta("1D") // (rows.times[1] - rows.times[0])
    if not 1 < period <= len(rows.values) // 3:
        return interpolate(rows)
    level = rows.values.rolling(period, center=True, min_periods=1).mean()
    by_hour = (rows.values - level).groupby(np.arange(len(level)) % period)
    days = by_hour.rolling(PROFILE_DAYS, center=True, min_periods=1).mean()
    profile = days.droplevel(0).sort_index().fillna(0)
    rest = (rows.values - profile).interpolate(limit_direction="both")
    return (rest + profile).to_numpy()


def mice(rows: Rows, shifts: tuple[int, ...] = (0,)) -> np.ndarray:
    """scikit-learn's chained regressions. Neighbouring rows join as further columns."""
    table = np.hstack([rows.shifted(shift) for shift in shifts])
    imputer = IterativeImputer(max_iter=10, random_state=0, keep_empty_features=True)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return imputer.fit(table[rows.training]).transform(table)[:, : rows.values.shape[1]]


def trees(rows: Rows) -> np.ndarray:
    """Boosted trees for each column, on the others at three rows, the row's number and the time."""
    filled = rows.values.to_numpy(copy=True)
    around = np.stack([rows.shifted(shift) for shift in (-1, 0, 1)], axis=2)
    when = [np.arange(len(filled))]
    if rows.times is not None:
        when += [rows.times.hour + rows.times.minute / 60, rows.times.day_of_week]
    for at, column in enumerate(filled.T):
        features = np.column_stack([np.delete(around, at, 1).reshape(len(filled), -1), *when])
        gaps = np.isnan(column)
        model = HistGradientBoostingRegressor(max_iter=150, random_state=0)
        model.fit(features[rows.training & ~gaps], column[rows.training & ~gaps])
        column[gaps] = model.predict(features[gaps])
    return filled


def var(rows: Rows) -> np.ndarray:
    """A Gaussian vector autoregression, with exact smoothing."""
    values, training = rows.values.to_numpy(), rows.training
    start = np.nan_to_num(interpolate(rows))
    model = autoregression.fit(values[training], rows.series[training], start[training])
    return autoregression.smooth(model, values, rows.series)


PEERS: dict[str, Callable[[Rows], np.ndarray]] = {
    "line": interpolate,
    "pchip": partial(interpolate, cubic=True),
    "seasonal": seasonal,
    "MICE": mice,
    "MICE_lags": partial(mice, shifts=(0, 1, -1)),
    "trees": trees,
    "VAR": var,
}
