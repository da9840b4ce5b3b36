"""Synthetic sensor tables: sources, mixed with delays and bends, and read by faulty instruments."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from kerasimpute.pretrained.recipe.random import Random, filtered, held, lagged, standardised
from kerasimpute.pretrained.recipe.sources import Sources

# The odds of each number of columns, and of each time step.
WIDTHS = {1: 3, 2: 1.2, 3: 2, 4: 1.5, 6: 2, 8: 2, 11: 2, 15: 1.3, 22: 0.8, 34: 0.5, 60: 0.15}
STEPS = {0: 6, 60: 0.3, 300: 0.8, 600: 1.5, 900: 1, 1800: 1.5, 3600: 5, 10_800: 0.3, 86_400: 1.3}
STEPS |= {604_800: 0.15, 2_629_746: 0.3}  # seconds; 0 for a table with no clock
MOST_CELLS = 48_000  # tens of thousands of tables are fitted, so each must be quick


class SyntheticTable(NamedTuple):
    """Series end to end, as in a panel, with every value known."""

    values: np.ndarray
    clock: np.ndarray | None
    edges: np.ndarray


def synthetic_table(rng: Random) -> SyntheticTable:
    width, step = rng.one_of(WIDTHS), rng.one_of(STEPS)
    least, most = rng.one_of({(6, 60): 0.6, (60, 400): 2.2, (400, 2500): 2.5, (2500, 16_000): 4.5})
    rows = int(min(rng.log_uniform(least, most), MOST_CELLS / width, 2e9 / (step + 1)))
    length = rows
    if rows > 1000 and rng.chance(0.15 if step else 0.4):
        length = int(rng.log_uniform(16, rows / 6))
        rows -= rows % length
    clock = rng.integers(10**9, 2 * 10**9) // 600 * 600 + np.arange(rows) * float(step)
    table = SyntheticTable(np.empty(0), clock if step else None, np.arange(0, rows + 1, length))
    sources = Sources(rng, table.clock, np.arange(rows) % length / length)
    columns = rng.one_of({_plant: 6, _network: 2, _mast: 2})(sources, width)
    if length < rows and rng.chance(0.55):
        columns = _individuals(rng, columns, length)
    values = _read(sources, columns)
    # Some users have a daily cycle and give no times.
    return table._replace(values=values, clock=table.clock if rng.chance(0.93) else None)


def _plant(sources: Sources, width: int) -> np.ndarray:
    """Different quantities, which share a few strong causes."""
    rng = sources.rng
    causes = np.column_stack([sources.draw() for _ in range(rng.integers(1, min(width, 12) + 3))])
    nonlinear = rng.uniform(0, 0.9) * rng.chance(0.8)
    if rng.chance(0.5):
        second = _mixed(rng, causes, causes.shape[1]).T
        causes = np.column_stack([causes, *(_bent(rng, x, causes, nonlinear) for x in second)])
    delay, own = rng.log_uniform(0.3, 12) * rng.chance(0.3), rng.log_uniform(0.01, 1.2)
    wander = rng.log_uniform(0.02, 0.8) * rng.chance(0.5)
    columns = []
    for x in _mixed(rng, causes, width).T:
        x = np.roll(x, round(delay * rng.random()))
        if rng.chance(0.2):
            x = standardised(lagged(x, rng.log_uniform(0.5, 30)))
        if rng.chance(0.8):
            x = x + (
                sources.draw() if rng.chance(0.3) else sources.rough()
            ) * own * rng.log_uniform(0.3, 3)
        if wander:  # relations drift, in their level and in their slope
            x = x * np.exp(sources.slow() * wander * rng.random() / 3)
            x = x + sources.slow() * wander * rng.random()
        columns.append(_bent(rng, standardised(x), causes, nonlinear))
    return np.column_stack(columns)


def _network(sources: Sources, width: int) -> np.ndarray:
    """A few quantities, each measured at several places."""
    rng, kinds = sources.rng, int(sources.rng.integers(1, min(width, 6) + 1))
    regional = _plant(sources, kinds)
    local = [sources.draw() for _ in range(min(width, 10))]
    reach, own, delay = (
        rng.log_uniform(0.05, 1.5),
        rng.log_uniform(0.03, 1),
        rng.log_uniform(0.1, 6),
    )
    skew = rng.uniform(0.2, 1, kinds) * rng.chance(0.5, kinds)
    columns = []
    for at in range(width):
        x = np.roll(regional[:, at % kinds], round(delay * rng.random()))
        x = standardised(x + local[rng.integers(len(local))] * reach + sources.rough() * own)
        columns.append(np.exp(x.clip(-5, 5) * skew[at % kinds]) if skew[at % kinds] else x)
    return standardised(np.column_stack(columns))


def _mast(sources: Sources, width: int) -> np.ndarray:
    """Groups of nearly identical sensors, perhaps with a slower and coarser driver."""
    rng, kinds = sources.rng, int(sources.rng.integers(1, width // 3 + 2))
    quantities = _plant(sources, kinds)
    own = np.column_stack([sources.rough() + sources.slow() * rng.random() for _ in range(width)])
    columns = quantities[:, np.arange(width) % kinds] + own * rng.log_uniform(0.01, 0.25)
    if width > 1 and rng.chance(0.5):  # as a reanalysis is, beside the sensors that it stands for
        stride, rows = int(rng.integers(2, 13)), np.arange(sources.rows)
        driver = filtered(quantities[:, 0], lambda w: 1 / (1 + (w * stride) ** 2))
        driver = driver + sources.rough() * rng.log_uniform(0.1, 0.8)
        columns[:, -1] = np.interp(rows, rows[::stride], driver[::stride])
    return standardised(columns)


def _mixed(rng: Random, causes: np.ndarray, count: int) -> np.ndarray:
    """`count` random linear mixtures of the `causes`, each dominated by a few of them."""
    shape = (causes.shape[1], count)
    sparse = rng.standard_normal(shape) * rng.uniform(0, 3)
    strong = rng.standard_normal((shape[0], 1)) * rng.uniform(0, 2)
    return standardised(causes @ (rng.standard_normal(shape) * np.exp(sparse + strong)))


def _bent(rng: Random, x: np.ndarray, others: np.ndarray, probability: float) -> np.ndarray:
    """With this `probability`, a random nonlinear function of `x` and one of the `others`."""
    if not rng.chance(probability):
        return x
    slope, knot = rng.uniform(0.3, 1.2), rng.uniform(-1, 1.5)
    other = others[:, rng.integers(others.shape[1])].clip(-3, 3)
    bends = {
        lambda: np.exp((slope * x).clip(max=6)): 3.5,
        lambda: (x - knot).clip(0) + x * rng.chance(0.5) * 0.1: 1.5,
        lambda: np.tanh(2 * slope * (x - knot)): 1.5,
        lambda: np.hypot(x - knot / 2, rng.random()): 0.8,
        lambda: (x + knot + 1) * np.exp(slope * other / 2): 2.5,
        lambda: np.sin(2 * slope * x + 3 * knot): 0.6,  # as the channels of an angle are
    }
    return standardised(rng.one_of(bends)())


def _individuals(rng: Random, columns: np.ndarray, length: int) -> np.ndarray:
    """Each series at its own level and size, as patients or shops are."""
    count, width = len(columns) // length, columns.shape[1]
    levels = _mixed(rng, rng.standard_normal((count, width + 1)), width)
    levels = np.where(rng.chance(0.4, width), standardised(np.exp(levels)), levels)
    sizes = np.exp(rng.uniform(0, 0.5) * (levels + rng.standard_normal((count, 1)))).clip(max=8)
    levels = levels * rng.log_uniform(0.3, 3) * rng.log_uniform(0.4, 2.5, width)
    series = columns.reshape(count, length, width) * sizes[:, None] + levels[:, None]
    return standardised(series.reshape(-1, width))


def _read(sources: Sources, columns: np.ndarray) -> np.ndarray:
    """Add noise, derived columns, and what instruments do."""
    rng, (rows, width) = sources.rng, columns.shape
    noise, tails = rng.log_uniform(0.002, 0.7), rng.uniform(0, 0.8)
    errors = rng.standard_normal(columns.shape) * np.exp(tails * rng.standard_normal(columns.shape))
    if rng.chance(0.4):  # a shared supply or reference
        errors = standardised(errors + _mixed(rng, errors, width) * rng.uniform(0, 3))
    errors *= (
        noise * rng.log_uniform(0.3, 3, width) * sources.volatility[:, None] ** rng.chance(0.5)
    )
    # The noise of a concentration or a flow grows with it.
    errors *= np.where(rng.chance(0.3, width), np.sqrt(columns - columns.min(axis=0) + 0.01), 0.7)
    values = columns + errors
    cutoff = rng.log_uniform(0.15, 2) if rng.chance(0.18) else 0
    plain, derived = (rng.uniform(0, 0.45) * rng.chance(0.45) for _ in range(2))
    for at in range(width):
        x = values[:, at]
        if cutoff:
            x = filtered(x, lambda w: 1 / (1 + (w / cutoff) ** 4))
        if at > 1 and rng.chance(derived):
            parents = values[:, rng.choice(at, 2, replace=False)]
            x = _bent(rng, standardised(parents @ rng.standard_normal(2)), parents, 0.5)
        elif rng.chance(plain):
            kinds = {sources.bursts: 1, sources.steps: 1, sources.floods: 1, sources.shifts: 0.5}
            x = rng.one_of(kinds | {sources.sunshine: 1.5 * sources.daily})()
        values[:, at] = _instrument(rng, standardised(x))
    if rng.chance(0.04):  # a sensor is moved, replaced or switched on
        at, start = int(rng.integers(width)), rng.integers(rows)
        values[start:, at] = (
            values[start:, at] * rng.normal(0, 2) + sources.draw()[start:] + rng.normal(0, 3)
        )
    return values * np.where(rng.chance(0.2, width), -1, 1)


def _instrument(rng: Random, x: np.ndarray) -> np.ndarray:
    """`x` as a logger might record it: with noise, spikes, held values, clipping or rounding."""
    rows = len(x)
    if rng.chance(0.3):
        x = x + rng.standard_normal(rows) * rng.log_uniform(0.001, 0.03)
    if rng.chance(0.015):  # a meter
        x = standardised(np.cumsum((x + rng.uniform(0, 2)).clip(0)))
    if rng.chance(0.12):
        x = x + rng.chance(rng.log_uniform(5e-4, 0.01), rows) * rng.standard_normal(
            rows
        ) * rng.log_uniform(0.3, 10)
    if rng.chance(0.05):  # read less often than it is logged
        x = held(x, np.arange(rows) % rng.integers(2, 13) == 0)
    if rng.chance(0.04):  # stuck, or switched off, for a while
        stuck = rng.drift(rows, rng.log_uniform(5, 200)) > rng.uniform(0.8, 2)
        x = held(x, ~stuck) if rng.chance(0.5) else np.where(stuck, x.min(), x)
    if rng.chance(0.05):  # an end stop
        x = x.clip(max=np.quantile(x, rng.uniform(0.7, 0.98)))
    if rng.chance(0.3):
        grain = rng.log_uniform(0.005, 0.8)
        x = np.round(x / grain) * grain
    return x
