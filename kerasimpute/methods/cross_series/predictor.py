"""A single-series model, with its fills corrected by the drivers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from kerasimpute.core.limits import Limits
from kerasimpute.core.predictor import Outputs, Predictor
from kerasimpute.methods.cross_series.drivers import FEWEST_PAIRS
from kerasimpute.methods.cross_series.features import Features, features, moments
from kerasimpute.methods.cross_series.regression import Correction

AT_LIMIT = 0.1  # deviations; standardising leaves a blend of zeros about this far from zero


@dataclass
class CrossSeries(Predictor):
    """Takes the model's columns followed by the drivers.

    Attributes:
        model: The single-series model.
        drivers: Each driver's name, by that of its column.
        scaled: For each driver, whether its column reaches the model rescaled series by series.
        day: The rows in a day, or 0.
        corrections: By column. One that has a driver but no correction only informs the others.
    """

    model: Predictor
    drivers: Mapping[str, str]
    scaled: Sequence[bool]
    day: int
    corrections: Mapping[str, Correction] = field(default_factory=dict)

    def __post_init__(self) -> None:
        own = self.model.metadata
        self.places = [own.columns.index(name) for name in self.drivers]
        self.metadata = replace(
            own,
            columns=(*own.columns, *self.drivers.values()),
            limits=(*own.limits, *(own.limits[at] for at in self.places)),
            profiles=own.profiles and (*own.profiles, *(own.profiles[at] for at in self.places)),
        )

    @property
    def informed(self) -> tuple[str, ...]:
        """The columns whose fills are corrected."""
        return tuple(self.corrections)

    def infer(self, readings: np.ndarray, clock: np.ndarray | None = None) -> Outputs:
        own, drivers = self._split(readings)
        filled, spread, found = self.uncorrected(readings, clock)
        margins = AT_LIMIT * np.sqrt(moments(own)[1])
        for at, (name, place) in enumerate(zip(self.drivers, self.places, strict=True)):
            if (correction := self.corrections.get(name)) is None:
                continue
            batch, row = np.nonzero(np.isnan(own[..., place]) & (found.support[..., at] > 0))
            cells, of_driver = (batch, row, place), (batch, row, at)
            basis, support = found.basis(of_driver), found.support[of_driver]
            shift = correction.shift(found.errors[of_driver], basis)
            spread[cells] = correction.spread(spread[cells], shift, basis, support)
            limits, margin = self.metadata.limits[place], margins[batch, 0, place]
            filled[cells] = _within(limits, filled[cells], shift, drivers[of_driver], margin)
        # The pipeline writes nothing into a driver, but wants a number for each cell.
        return {
            "filled": np.concatenate([filled, np.nan_to_num(drivers)], axis=2),
            "spread": np.concatenate([spread, np.zeros_like(drivers)], axis=2),
        }

    def uncorrected(
        self, readings: np.ndarray, clock: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray, Features]:
        """The model's own fills and spreads, and what the drivers say of their errors."""
        own, drivers = self._split(readings)
        filled, spread = (np.array(part, float) for part in self.model.fill(own, clock))
        driven = np.s_[..., self.places]
        found = features(own[driven], drivers, filled[driven], spread[driven], self.day)
        return filled, spread, found

    def _split(self, readings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The model's columns, and the drivers in the same scale."""
        width = len(self.model.metadata.columns)
        own, drivers = readings[..., :width], readings[..., width:]
        if any(self.scaled):
            drivers = np.where(self.scaled, _matched(drivers, own[..., self.places]), drivers)
        return own, drivers


def _matched(drivers: np.ndarray, readings: np.ndarray) -> np.ndarray:
    """The drivers at the readings' mean and deviation, over the rows that both have.

    The pipeline rescaled each by its own rows, which differ by whole seasons around a long gap.
    """
    both = ~np.isnan(drivers + readings)
    mean, variance = moments(np.where(both, readings, np.nan))
    driver_mean, driver_variance = moments(np.where(both, drivers, np.nan))
    usable = (both.sum(axis=1, keepdims=True) >= FEWEST_PAIRS) & (driver_variance > 0)
    gain = np.sqrt(variance / np.where(usable, driver_variance, np.nan))
    return mean + (drivers - driver_mean) * gain


def _within(
    limits: Limits, fills: np.ndarray, shift: np.ndarray, driver: np.ndarray, margin: np.ndarray
) -> np.ndarray:
    """The shifted fills, no further beyond the limits than the model itself went."""
    shifted = (fills + shift).clip(np.minimum(limits.low, fills), np.maximum(limits.high, fills))
    # Where the neighbours are at a limit, they give no reason to leave it: no drizzle on dry days.
    low, high = limits.low + margin, limits.high - margin
    shifted = np.where((driver < low) & (fills < low), np.minimum(shifted, fills), shifted)
    return np.where((driver > high) & (fills > high), np.maximum(shifted, fills), shifted)
