"""How large each cell's error is, from the simulation, the fill's spread and the column's floor.

Only the cell and the whole table have a say in a plain column, so windows agree where they meet.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from kerasimpute.columns.scales import moments
from kerasimpute.pipeline.model_columns import Columns, Rule
from kerasimpute.pipeline.transform import Postprocessed, Transform

# The simulation is as rough as the column is on average, and the fill's spread knows a calm from a
# storm. A larger power of the spread would make long gaps too rough.
SPREAD_POWER = 0.2
# Times the spread. That is a 90% interval's, so a long tail has more variance than it shows.
MOST_SPREADS, MOST_SKEWED_SPREADS = 1.1, 4.0
# An autoregression forgets too soon, so a slow error is added, with these shares of variance:
EXCESS_SHARE = 0.5  # of what a model's spread has beyond it; with all, sums are covered too often
DRIFT_SHARE = 0.07  # of its own, as even twins drift apart
DRIFT_ROWS = 100  # a gap of this length has half of that drift
SPARSE_SHARE = 0.15  # of the readings; a log-normal would not have so many at the floor
SPELL_ROWS = 8  # a gap of this length has half the chance of rain that a long one has
PRIOR_READINGS = 200  # a series needs this many for its own mean to count as much as the table's


class Usual(NamedTuple):
    """Each column's readings, in the model's scale.

    Attributes:
        height: Their mean above their floor, and `deviation` their standard deviation.
        memory: Their correlation from row to row.
        sparse: Whether they are often at that floor, as rain is.
    """

    height: np.ndarray
    deviation: np.ndarray
    memory: np.ndarray
    sparse: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, columns: Columns) -> Usual:
        floors = np.fmin.reduce(values, axis=1, keepdims=True)
        floors = np.where([one.scaled for one in columns.profiles], floors, np.fmin.reduce(floors))
        heights = (values - floors).reshape(-1, values.shape[2]).T
        count, height, deviation = moments(heights)
        roughness = (moments(np.diff(heights))[2] / deviation.clip(1e-150)) ** 2
        sparse = (np.sum(heights == 0, axis=1) > SPARSE_SHARE * count) & (height > 0)
        sparse &= ~(columns.states | columns.counters | columns.circular)
        return cls(height, deviation, (1 - roughness / 2).clip(0), sparse)


class Sizes(NamedTuple):
    """Each cell's `mean`, its `deviation`, and the share of its variance that is `quick`.

    A cell `is_sparse` if it is drawn as rain is.
    """

    mean: np.ndarray
    deviation: np.ndarray
    quick: np.ndarray
    is_sparse: np.ndarray


def error_sizes(
    transform: Transform, output: Postprocessed, factor: float, simulated: np.ndarray, usual: Usual
) -> Sizes:
    """`factor` turns a fill's spread into a standard deviation, as the `simulated` ones are."""
    columns, gaps, lengths = transform.columns, transform.gaps, transform.lengths()
    spread = np.where(output.certain, 0, output.spread * factor)
    # A counter's draws vary its increments, of which the spread of its totals says little.
    spread = np.where(columns.counters[gaps.column], simulated, spread)
    usual_height, usual_deviation = (
        (measure[gaps.column] / transform.gain[gaps.series]).clip(1e-150) for measure in usual[:2]
    )
    floor = transform.extent()[0][gaps.series]
    height = np.fmax(output.fills - floor, 0)
    is_sparse = usual.sparse[gaps.column] & (spread > 0) & (output.fills >= floor)
    is_sparse &= (output.rule != Rule.IDLE) | output.overruled

    # No dry spell is sure to last, so a sparse column's mean moves towards that of its series and
    # season, by the share of the variance that is in doubt. A model's has moved some way already.
    counts = transform.by_column.counts[gaps.series]
    own = np.nan_to_num(transform.by_column.mean[gaps.series] - floor)
    nearby = (own * counts + usual_height * PRIOR_READINGS) / (counts + PRIOR_READINGS)
    in_doubt = np.minimum(simulated / usual_deviation, 1) ** np.where(output.by_model, 4, 2)
    rise = np.where(is_sparse, (nearby - height) * in_doubt * lengths / (lengths + SPELL_ROWS), 0)

    # Above a floor, the variance is in proportion to the mean.
    is_skewed = columns.skewed[gaps.column] | is_sparse
    growth = np.where(is_skewed, np.sqrt((height + rise).clip(0) / usual_height), 1)
    quick = np.where(
        is_skewed,
        np.minimum(simulated * growth, np.where(is_sparse, np.inf, MOST_SKEWED_SPREADS * spread)),
        np.minimum(simulated ** (1 - SPREAD_POWER) * spread**SPREAD_POWER, MOST_SPREADS * spread),
    )
    # A line misses more than the smoother, but its spread is a random walk's, which has no bound.
    bounded = np.where(output.by_model, spread, np.minimum(spread, usual_deviation * growth))
    excess = (bounded**2 - quick**2).clip(0) * np.where(output.by_model, EXCESS_SHARE, 1)
    variance = quick**2 * (1 + DRIFT_SHARE * lengths / (lengths + DRIFT_ROWS)) + excess
    deviation = np.where(columns.states[gaps.column], spread, np.sqrt(variance))
    return Sizes(output.fills + rise, deviation, quick**2 / variance.clip(1e-300), is_sparse)
