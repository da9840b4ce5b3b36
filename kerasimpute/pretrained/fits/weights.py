"""The arrays that the default method fits to one table, which its graphs take as inputs."""

from __future__ import annotations

from typing import NamedTuple

from kerasimpute.statistics.weights import (
    Array,
    Inflation,
    Relatives,
    ScalingWeights,
    SmootherSettings,
    SmootherWeights,
)


class Seasons(NamedTuple):
    """A Fourier series in time for each channel, and the period at which the table repeats.

    Attributes:
        span: Unless 0, time is a row's place among the first `span` of its series, not the clock.
        frequencies: float64 cycles a unit of time. The first is the day's, where there is one.
        coefficients: `[channel, 2 · frequency]`, of the cosines and then the sines.
        period: In rows.
        cycles, cycle_weights: How many periods away the rows lie that a seasonal mean is taken
            over, and how much each counts.
    """

    span: Array
    frequencies: Array
    coefficients: Array
    period: Array
    cycles: Array
    cycle_weights: Array


class Regression(NamedTuple):
    """Each channel's regression on random features of its relatives and its season.

    Attributes:
        inputs: `[channel, input]` rows of: the channels, their seasonal profiles, the first
            frequency's cosine and sine, and 1.
        projection: `[channel, feature, input]`. A feature is the positive part of its product.
        readout: `[channel, 2, feature]`, fitted to the levels and to the changes.
    """

    inputs: Array
    projection: Array
    readout: Array


class TableFit(NamedTuple):
    """All that the pretrained model knows of one table.

    Attributes:
        summaries: `[channel, depth, summary]`; see `summaries.SUMMARIES`.
        corrections: `[channel, depth, correction]`; see `corrections.CORRECTIONS`.
    """

    scaling: ScalingWeights
    smoother: SmootherWeights
    relatives: Relatives
    seasons: Seasons
    regression: Regression
    summaries: Array
    corrections: Array
    inflation: Inflation
    settings: SmootherSettings
