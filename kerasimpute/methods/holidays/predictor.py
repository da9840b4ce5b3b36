"""Shows a model each holiday as the weekday that it would have been, and shifts its fills back."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kerasimpute.core.predictor import Outputs, Predictor
from kerasimpute.methods.holidays.dates import Holidays
from kerasimpute.methods.holidays.weeks import DAY, Weeks

# Before any is read, a holiday is taken for a whole day off, give or take this much. That counts
# for half a day of readings, so a plant that works on its holidays soon overrules it.
PRIOR_DEVIATION = 0.3
PRIOR_DAYS = 0.5
# Holidays differ: a plant may close at Christmas and work at Easter. So one year's record of the
# same holiday far outweighs that of the others.
OTHER_HOLIDAYS_DAYS = 0.05


class Strength(NamedTuple):
    """By column, the share of a day off's effect that holidays have, and how much that varies."""

    mean: np.ndarray
    deviation: np.ndarray

    def updated(self, prior_days: float, seen: np.ndarray, weights: np.ndarray) -> Strength:
        """With the `[day, column]` strengths that were seen."""
        total = weights.sum(axis=0) + prior_days
        mean = (np.sum(weights * seen, axis=0) + prior_days * self.mean) / total
        squares = np.sum(weights * (seen - mean) ** 2, axis=0) + prior_days * self.deviation**2
        return Strength(mean.clip(0), np.sqrt(squares / total))


@dataclass
class WithHolidays(Predictor):
    """A model, and how its columns differ on holidays.

    Attributes:
        effect: As in `Weeks`.
        strengths: By occasion, for the holidays that were read; `usual` is for the others.
    """

    model: Predictor
    holidays: Holidays
    effect: np.ndarray
    strengths: dict[str, Strength]
    usual: Strength

    def __post_init__(self) -> None:
        self.metadata = self.model.metadata

    @classmethod
    def fit(cls, model: Predictor, weeks: Weeks, holidays: Holidays) -> WithHolidays:
        (seen, weights), occasions = weeks.strengths(by_column=True), holidays.occasions(weeks.days)
        prior = Strength(np.ones(seen.shape[1]), np.full(seen.shape[1], PRIOR_DEVIATION))
        usual = prior.updated(PRIOR_DAYS, seen[occasions != ""], weights[occasions != ""])
        strengths = {
            name: usual.updated(
                OTHER_HOLIDAYS_DAYS, seen[occasions == name], weights[occasions == name]
            )
            for name in set(occasions) - {""}
        }
        return cls(model, holidays, weeks.effect, strengths, usual)

    def infer(self, readings: np.ndarray, clock: np.ndarray | None = None) -> Outputs:
        if clock is None:
            return self.model.infer(readings)
        occasions = self.holidays.occasions(clock // DAY)
        shift, deviation = np.zeros((2, *readings.shape))
        for name in set(occasions.ravel()) - {""}:
            rows, strength = occasions == name, self.strengths.get(name, self.usual)
            effect = self._effect_at(clock[rows])
            shift[rows], deviation[rows] = strength.mean * effect, strength.deviation * effect
        outputs = self.model.infer(readings - shift, clock)
        shifted, gaps = outputs["filled"] + shift, np.isnan(readings)
        # The shift may not carry a fill past a limit that the model kept to.
        low, high = np.array([(limits.low, limits.high) for limits in self.metadata.limits]).T
        shifted = shifted.clip(
            np.minimum(low, outputs["filled"]), np.maximum(high, outputs["filled"])
        )
        return {
            "filled": np.where(gaps, shifted, readings),
            "spread": np.hypot(outputs["spread"], deviation * gaps),
        }

    def _effect_at(self, clock: np.ndarray) -> np.ndarray:
        """`[row, column]`, interpolated between the hours' means where the step is finer."""
        hours, weekday = self.effect.shape[1], (clock // DAY).astype(int) % 7
        place = clock % DAY * hours / DAY
        hour = place.astype(int)
        # An hour's mean belongs to the middle of the rows that are in it.
        place = (place - np.mean(place - hour)).clip(0, hours - 1)
        before, share = place.astype(int), (place % 1)[:, None]
        after = np.minimum(before + 1, hours - 1)
        return (1 - share) * self.effect[weekday, before] + share * self.effect[weekday, after]
