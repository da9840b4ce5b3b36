"""How large each cell's error is, from the simulation, the fill's spread and the column's floor."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from kerasimpute.columns.scales import moments
from kerasimpute.pipeline.model_columns import Columns, Rule
from kerasimpute.pipeline.transform import Postprocessed, Transform

# The simulation is as rough as the column is on average, and the fill's spread knows a calm. That
# spread is a 90% interval's, though, and a long tail has more variance than it shows.
MOST_SPREADS, MOST_SKEWED_SPREADS = 1.25, 4.0
# An autoregression forgets too soon, so this share of the variance that a model's spread has beyond
# it is added as a slow error. With all of it, sums are covered too often.
SLOW_SHARE = 0.4
LINE_POWER = 0.4  # a simple fill also misses the cycles, which are quick but are not simulated
SPARSE_SHARE = 0.15  # of the readings; a log-normal would not have so many at the floor
PRIOR_READINGS = 200  # a series needs this many for its own mean to count as much as the table's


class Usual(NamedTuple):
    """Each column's readings, in the model's scale.

    Attributes:
        height: Their mean above their floor, and `deviation` their standard deviation.
        sparse: Whether they are often at that floor, as rain is.
    """

    height: np.ndarray
    deviation: np.ndarray
    sparse: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, columns: Columns) -> Usual:
        floors = np.fmin.reduce(values, axis=1, keepdims=True)
        floors = np.where([one.scaled for one in columns.profiles], floors, np.fmin.reduce(floors))
        heights = (values - floors).reshape(-1, values.shape[2]).T
        count, height, deviation = moments(heights)
        sparse = (np.sum(heights == 0, axis=1) > SPARSE_SHARE * count) & (height > 0)
        sparse &= ~(columns.states | columns.counters | columns.circular)
        return cls(height, deviation, sparse)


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
    columns, gaps, by_model = transform.columns, transform.gaps, output.by_model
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
    in_doubt = np.minimum(simulated / usual_deviation, 1) ** np.where(by_model, 4, 2)
    rise = np.where(is_sparse, (nearby - height) * in_doubt, 0)

    # Above a floor, the variance is in proportion to the mean.
    is_skewed = columns.skewed[gaps.column] | is_sparse
    growth = np.where(is_skewed, np.sqrt((height + rise).clip(0) / usual_height), 1)
    most = spread * np.where(is_skewed, MOST_SKEWED_SPREADS, MOST_SPREADS)
    quick = np.minimum(simulated * growth, np.where(is_sparse, np.inf, most))
    # A line misses more than the smoother, but its spread is a random walk's, which has no bound.
    whole = np.where(by_model, spread, np.minimum(spread, usual_deviation * growth)).clip(quick)
    quick = np.where(by_model, quick, quick ** (1 - LINE_POWER) * whole**LINE_POWER)
    variance = quick**2 + (whole**2 - quick**2).clip(0) * np.where(by_model, SLOW_SHARE, 1)
    deviation = np.where(columns.states[gaps.column], spread, np.sqrt(variance))
    return Sizes(output.fills + rise, deviation, quick**2 / variance.clip(1e-300), is_sparse)
