"""Finds the registers that rise by another column's amounts, however seldom they are read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from kerasimpute.columns.relations.measuring import RunningTotals, spans
from kerasimpute.core.relations import Register
from kerasimpute.core.steps import Step

RISING_SHARE = 0.95  # of a register's moves, which leaves room for a new meter or a rollover
FEWEST_RISES = 5  # different ones; fewer could match by chance
MOST_UNEXPLAINED = 0.7  # of the sums' deviation; a register that only keeps their mean leaves 1
SCREENED_CELLS = 30_000_000  # spans times registers times amounts
FEWEST_SCREENED_SPANS = 6
MOST_SCREENED_SPANS = 400  # of a daily register, few may be complete
MOST_MISFIT = 0.25  # of the rises, which leaves room for a register of whole units
PREFIXES = (1.0, 1e-3, 1e3)  # such as Wh beside kWh


def find_registers(
    values: np.ndarray,
    names: Sequence[str],
    edges: np.ndarray,
    step: str | None,
    allowed: np.ndarray,
) -> Iterator[Register]:
    """For each `allowed` column that rises, the amounts that come nearest to its rises."""
    rising = [at for at in np.flatnonzero(allowed).tolist() if _rises(values[:, at], edges)]
    amounts = np.setdiff1d(np.flatnonzero(~(values < 0).any(axis=0)), rising)
    if not (rising and len(amounts)):
        return
    totals, factors = RunningTotals(values[:, amounts]), _factors(step)
    count = SCREENED_CELLS // (len(rising) * len(amounts))
    count = min(max(count, FEWEST_SCREENED_SPANS), MOST_SCREENED_SPANS)
    for at in rising:
        first, last, rises = spans(values[:, at], edges)
        up = np.flatnonzero(rises > 0)
        some = up[np.unique(np.linspace(0, len(up) - 1, count).astype(int))]
        fits = []
        for leads in (False, True):
            sums, missing = totals.between(first[some], last[some], leads)
            fits.append((*_best_fit(rises[some], sums, missing, factors), leads))
        misfit, best, factor, leads = min(fits)
        if misfit < MOST_MISFIT:
            sums, missing = RunningTotals(values[:, amounts[best]]).between(first, last, leads)
            complete = (missing == 0) & (rises >= 0)
            if _vary_together(rises[complete], sums[complete] * factor):
                yield Register(names[at], names[amounts[best]], factor)


def _vary_together(rises: np.ndarray, sums: np.ndarray) -> bool:
    """A steady column would match any ramp of its size, to within their rounding."""
    is_varied = len(np.unique(sums.astype(np.float32))) >= FEWEST_RISES
    return is_varied and np.std(rises - sums) < MOST_UNEXPLAINED * np.std(sums)


def _rises(column: np.ndarray, edges: np.ndarray) -> bool:
    moves = spans(column, edges)[2]
    ups = np.count_nonzero(moves > 0)
    return bool(ups >= max(FEWEST_RISES, RISING_SHARE * np.count_nonzero(moves)))


def _factors(step: str | None) -> np.ndarray:
    """From an amount's unit to a register's. A rate by the hour, such as kW, counts for a step."""
    hours = Step.parse(step).seconds / 3600 if step and step.startswith("P") else 1
    return np.outer([1, hours or 1], PREFIXES).ravel()


def _best_fit(
    rises: np.ndarray, sums: np.ndarray, missing: np.ndarray, factors: np.ndarray
) -> tuple[float, int, float]:
    """The least misfit among the columns of `sums[span, column]`, that column, and its factor."""
    complete = missing == 0
    sums, risen = sums * complete, rises @ complete
    factor = factors[np.abs(np.outer(sums.sum(axis=0), factors) - risen[:, None]).argmin(axis=1)]
    misfit = np.abs(sums * factor - rises[:, None] * complete).sum(axis=0)
    misfit = np.divide(misfit, risen, out=np.full(len(risen), np.inf), where=risen > 0)
    # A column with one complete span may match it by chance.
    misfit += 0.01 / complete.sum(axis=0).clip(1) ** 2
    best = int(misfit.argmin())
    return float(misfit[best]), best, float(f"{factor[best]:.12g}")
