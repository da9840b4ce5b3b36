"""What the pipeline knows of a model's columns, from training, the user and the table at hand."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kerasimpute.columns.calendar import rows_a_day
from kerasimpute.core.predictor import Predictor
from kerasimpute.core.profile import Kind, Profile
from kerasimpute.core.rules import Rules

SHORT_GAP = 4  # rows; up to here a line is hard to beat, so these gaps are backtested apart


class Rule(IntEnum):
    """The inferred rules that evidence can overrule."""

    NONE = 0
    FLOOR = 1  # not negative, in a column that merely has not been so yet
    HELD = 2  # the value that stands on both sides of the gap
    TWILIGHT = 3  # no brighter than at that time on the nearest days
    IDLE = 4  # the value that the column has at that time of the day or week


class RuleRecord(NamedTuple):
    """How the rules did in the backtest. Each array is `[rule, column]`.

    Attributes:
        in_force: False where the rule raised the error.
        model_may_overrule: False where the model was wrong to overrule it. It has a third axis:
            with another reading in the row to go by, and with none.
        error: The root mean square of its misses, where those within tolerance count as 0.
    """

    in_force: np.ndarray
    model_may_overrule: np.ndarray
    error: np.ndarray

    @classmethod
    def untested(cls, width: int) -> RuleRecord:
        shape = (len(Rule), width)
        return cls(np.ones(shape, bool), np.ones((*shape, 2), bool), np.zeros(shape))


class Twins(NamedTuple):
    """The `places` of a column's near-identical sensors, and a `sample` of every `stride`th row of
    the table, with the column's own readings first and then theirs.
    """

    places: np.ndarray
    sample: np.ndarray
    stride: int


@dataclass(frozen=True)
class Columns:
    """What is known of a model's columns, beyond any one window.

    Attributes:
        profiles: One for each column.
        step: The time step, as `Panel.step` spells it.
        looks_ahead: Whether a fill may lean on later readings.
        learnt: Whether the estimates are a model's, and not a simple fill's.
        constants: The value of each column that never moved in training, else NaN.
        fallback: `[short or long gaps, column]`: where the straight line takes over.
        widening: Shaped likewise: what the spread is multiplied by.
        record: How the inferred rules did in the backtest.
        skewed: The columns whose fills are moved to their means.
        bias: `[small or large fill, column]`: how far, as a multiple of each fill's weight.
        twins: By the place of each column that has some.
    """

    profiles: Sequence[Profile]
    step: str | None
    looks_ahead: bool
    learnt: bool
    constants: np.ndarray
    fallback: np.ndarray
    widening: np.ndarray
    record: RuleRecord
    skewed: np.ndarray
    bias: np.ndarray
    twins: Mapping[int, Twins] = field(default_factory=dict)

    @classmethod
    def of(cls, predictor: Predictor, rules: Rules, step: str | None) -> Columns:
        """As they were learnt, with the user's kinds and bounds."""
        metadata, profiles, constants = predictor.metadata, [], []
        for name, profile, limits in zip(
            metadata.columns, metadata.known_profiles, metadata.limits, strict=True
        ):
            constant = not profile.deviation if profile.extent else limits.low == limits.high
            value = profile.mean if profile.extent else limits.low
            constants.append(value if constant and predictor.learns else np.nan)
            if (kind := rules.kind(name)) and not profile.differenced:
                profile = replace(profile, kind=kind, stated=True)
            profiles.append(replace(profile, limits=rules.limits(name, profile.limits)))
        fallback = np.tile(~np.isnan(constants), (2, 1))
        return cls(
            profiles,
            step,
            metadata.rows_after > 0,
            predictor.learns,
            np.array(constants),
            fallback,
            np.ones(fallback.shape),
            RuleRecord.untested(len(profiles)),
            np.zeros(len(profiles), bool),
            np.zeros((2, len(profiles))),
        )

    @cached_property
    def day(self) -> int:
        return rows_a_day(self.step)

    @cached_property
    def states(self) -> np.ndarray:
        return np.array([profile.kind == Kind.STATE for profile in self.profiles])

    @cached_property
    def counters(self) -> np.ndarray:
        return np.array([profile.kind == Kind.COUNTER for profile in self.profiles])

    @cached_property
    def idles(self) -> np.ndarray:
        return np.array(
            [
                bool(profile.calendar.idle_periods or profile.calendar.idle_hours)
                for profile in self.profiles
            ]
        )

    @cached_property
    def soft_floors(self) -> np.ndarray:
        return np.array([one.soft_floor and not one.limits.stated for one in self.profiles])

    @cached_property
    def circular(self) -> np.ndarray:
        return np.array([profile.limits.circular for profile in self.profiles])

    @cached_property
    def turns(self) -> np.ndarray:
        return np.array([profile.limits.turn for profile in self.profiles])

    @cached_property
    def extents(self) -> np.ndarray:
        """`[low or high, column]`; for a column that is scaled, each series has only its own."""
        known = [
            profile.extent if profile.extent and not profile.scaled else (np.nan,) * 2
            for profile in self.profiles
        ]
        return np.array(known).T

    @cached_property
    def limits(self) -> np.ndarray:
        return np.array([(profile.limits.low, profile.limits.high) for profile in self.profiles]).T
