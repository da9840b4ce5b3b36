"""Several estimates of a fill's error, each read from the driver, and what to weigh them by.

Arrays are `[batch, time, column]`, for the columns that have a driver. A series' *offset* is its
reading minus the driver.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kerasimpute.core.gaps import interpolate, neighbours

FADE_ROWS = 24.0  # a correction is carried about this far into a gap of the driver
CYCLE_DAYS = 7  # on either side: enough days to average an hour's offset, within one season
CYCLE_PRIOR = 8.0  # kernel weight of no offset, about half a day's, so that one day cannot decide
SIBLINGS = 3  # other columns whose offsets are read; each one doubles the patterns of gaps
SIBLING_RIDGE = 0.02  # keeps the regression on two copies of a column solvable
AGREEMENT_ROWS = 12  # changes over this many rows show shared events, not noise or slow drift
AGREEMENT_PRIOR = 12  # changes' worth of belief that a series goes with its driver
FULL_AGREEMENT = 0.3  # a series that correlates less with its driver has its corrections cut
DEPTH_KNOTS = np.log([1, 4, 16, 64])  # rows to the nearest reading; deeper cells are alike
DOUBT_KNOTS = np.array([0, 0.25, 0.5, 1])  # closer together where the model is surer
DOUBT_POWER = 0.25  # fades corrections where the model is sure, and little elsewhere
SHARED = 3.0  # the constant basis function; being larger, it is shrunk less than the knots


@dataclass(frozen=True)
class Features:
    """What the drivers say of each cell.

    Attributes:
        errors: `[batch, time, column, estimate]`, estimates of the truth minus the fill.
        depth: The rows to the series' nearest reading.
        doubt: The model's share of its own variance and the offset's together, from 0 to 1.
        support: From 0, where the driver says nothing of a gap, to 1.
    """

    errors: np.ndarray
    depth: np.ndarray
    doubt: np.ndarray
    support: np.ndarray

    def basis(self, cells: tuple) -> np.ndarray:
        """`[cell, function]`: a constant, and linear splines in the depth and in the doubt."""
        depth, doubt = np.log(self.depth[cells]), self.doubt[cells]
        splines = [
            np.interp(values, knots, peak)
            for values, knots in ((depth, DEPTH_KNOTS), (doubt, DOUBT_KNOTS))
            for peak in np.eye(len(knots))
        ]
        return np.column_stack([np.full(len(depth), SHARED), *splines])


def features(
    readings: np.ndarray,
    driver: np.ndarray,
    filled: np.ndarray,
    spread: np.ndarray,
    day: int,
) -> Features:
    """From the model's `filled` and `spread`.

    `day` is the number of rows in a day, or 0.
    """
    gaps, offset = np.isnan(readings), readings - driver
    mean_offset, variance = moments(offset)
    anomaly = offset - mean_offset
    unknown = np.isnan(offset)
    by_siblings, by_hour = _from_siblings(anomaly), _daily_cycle(anomaly, day)
    estimates = [
        driver + mean_offset - filled,
        driver + mean_offset + _bridged(anomaly, unknown) - filled,
        by_siblings,
        by_siblings - _bridged(by_siblings, unknown),
        by_hour - _bridged(by_hour, unknown),
    ]
    # Across a gap of the driver, each estimate runs to its next value, or to 0 at a reading.
    undriven = np.isnan(driver)
    blind = gaps & undriven
    weight = np.exp(-_distance(~undriven) / FADE_ROWS) * _agreement(readings, driver)
    errors = [_bridged(np.where(gaps, estimate, 0), blind) * weight for estimate in estimates]
    errors.append(_smoothed(errors[0], 1))  # for a driver that is noisy
    doubt = spread**2 / (spread**2 + variance).clip(1e-300)
    support = _bridged(gaps.astype(float), blind) * weight
    stacked = np.stack(errors, -1) * doubt[..., None] ** DOUBT_POWER
    return Features(stacked, _distance(~gaps).clip(1), doubt, support)


def moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance over time, without NaN; 0 where there is no value."""
    known = ~np.isnan(values)
    counts = _total(known, known).clip(1)
    mean = _total(values, known) / counts
    return mean, _total((values - mean) ** 2, known) / counts


def _total(values: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The sum over time of these cells. A product is far quicker than NumPy's sum with a mask."""
    return np.ones((1, values.shape[1])) @ np.where(cells, values, 0.0)


def _distance(known: np.ndarray) -> np.ndarray:
    """The rows to the nearest known cell; infinite if there is none."""
    before, after = neighbours(known)
    length = known.shape[1]
    rows = np.arange(length)[:, None]
    return np.minimum(
        np.where(before < 0, np.inf, rows - before), np.where(after == length, np.inf, after - rows)
    )


def _bridged(values: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """With straight lines across the `gaps`; 0 in a column that has nothing else."""
    if not gaps.any():
        return values
    return np.nan_to_num(interpolate(np.where(gaps, np.nan, values)))


def _smoothed(values: np.ndarray, reach: int) -> np.ndarray:
    """Along time, with a triangular kernel: a running mean of `reach` rows each way, twice."""
    width = 2 * reach + 1
    for _ in range(2):
        sums = np.pad(values, [(0, 0), (reach + 1, reach), (0, 0)]).cumsum(axis=1)
        values = (sums[:, width:] - sums[:, :-width]) / width
    return values


def _daily_cycle(anomaly: np.ndarray, day: int) -> np.ndarray:
    """The mean offset at the same time of the nearby days."""
    batch, length, width = anomaly.shape
    if not 1 < day < length:
        return np.zeros(anomaly.shape)
    days = np.pad(anomaly, [(0, 0), (0, -length % day), (0, 0)], constant_values=np.nan)
    days = days.reshape(batch, -1, day * width)
    total = _smoothed(np.nan_to_num(days), CYCLE_DAYS)
    count = _smoothed(1.0 - np.isnan(days), CYCLE_DAYS) + CYCLE_PRIOR / (2 * CYCLE_DAYS + 1) ** 2
    return (total / count).reshape(batch, -1, width)[:, :length]


def _from_siblings(anomaly: np.ndarray) -> np.ndarray:
    """Each offset, regressed on those of the most correlated columns that are read in its row.

    A station that is warmer than its neighbours today is probably also less humid.
    """
    batch, _, width = anomaly.shape
    count = min(SIBLINGS, width - 1)
    if not count:
        return np.zeros(anomaly.shape)
    known, deviation = ~np.isnan(anomaly), np.sqrt(moments(anomaly)[1]).clip(1e-150)
    scores, known = np.nan_to_num(anomaly / deviation).swapaxes(1, 2), known.swapaxes(1, 2)
    # Gaps count as zeros, which keeps the matrix positive semi-definite.
    products = scores @ scores.swapaxes(1, 2)
    norms = np.sqrt(np.einsum("bcc->bc", products)).clip(1e-150)
    correlation = products / norms[:, :, None] / norms[:, None]
    ranked = np.argsort(2 * np.eye(width) - np.abs(correlation), kind="stable")
    siblings, series = ranked[..., :count], np.arange(batch)[:, None, None]

    # One regression for each pattern of read siblings: `[batch, column, pattern, sibling]`.
    read = (np.arange(2**count)[:, None] >> np.arange(count)) & 1
    among = correlation[series[..., None], siblings[..., None], siblings[:, :, None]]
    among = among[:, :, None] * read[:, :, None] * read[:, None] + SIBLING_RIDGE * np.eye(count)
    with_own = np.take_along_axis(correlation, siblings, axis=2)[:, :, None] * read
    slopes = np.linalg.solve(among, with_own[..., None])[..., 0]

    pattern = np.einsum("bcst,s->bct", known[series, siblings], 2 ** np.arange(count))
    slopes = slopes[series, np.arange(width)[:, None], pattern]
    return np.einsum("bcts,bcst->btc", slopes, scores[series, siblings]) * deviation


def _agreement(readings: np.ndarray, driver: np.ndarray) -> np.ndarray:
    """`[batch, 1, column]`, 0 for a series whose changes have nothing to do with its driver's."""
    own, other = (
        values[:, AGREEMENT_ROWS:] - values[:, :-AGREEMENT_ROWS] for values in (readings, driver)
    )
    both = ~np.isnan(own + other)
    products, *squares, count = (_total(one, both) for one in (own * other, own**2, other**2, both))
    correlation = products / np.sqrt(squares[0] * squares[1]).clip(1e-300)
    correlation = (count * correlation + AGREEMENT_PRIOR) / (count + AGREEMENT_PRIOR)
    return (correlation / FULL_AGREEMENT).clip(0, 1) ** 2
