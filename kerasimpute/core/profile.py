"""What a column's readings show about the values that it can take."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum

from kerasimpute.core.limits import Limits


class Kind(StrEnum):
    """What a column is. A flag is carried along unread, so no panel or model has one.

    An amount is a quantity for each step, such as rain or kWh, which adds up over time.
    """

    QUANTITY = "quantity"
    AMOUNT = "amount"
    ANGLE = "angle"
    COUNTER = "counter"
    STATE = "state"
    FLAG = "flag"

    @property
    def is_quantity(self) -> bool:
        """Whether it is judged and filled as a plain number, as an amount is too."""
        return self in (Kind.QUANTITY, Kind.AMOUNT)


@dataclass(frozen=True)
class Calendar:
    """When a column is idle, or is not read at all.

    Attributes:
        idle: The exact value that it keeps at those times, such as 0.
        idle_periods: The days (1, 7) after which being idle repeats.
        idle_hours: The hours of the week, from Thursday 00:00, in which it is always idle.
        unread_hours: The hours of the day in which it never has a reading.
        error: The root mean square by which its readings miss the idle value when it is foretold.
    """

    idle: float = 0.0
    idle_periods: tuple[int, ...] = ()
    idle_hours: tuple[int, ...] = ()
    unread_hours: tuple[int, ...] = ()
    error: float = 0.0


@dataclass(frozen=True)
class Profile:
    """One column, as the rules around a model need to know it.

    Attributes:
        kind: What it is, and `stated` whether the user said so.
        unsure: Whether it may as well be a counter as an amount that grows, so has no safe sum.
        limits: What its fills may be, in its own units.
        soft_floor: Whether its lower limit is a guess that the model was not given.
        extent: Its lowest and highest valid reading, if it has any.
        levels: A state's values, and `labels` the words that they stand for, if any.
        daily_reset: The second of the day from which a counter starts again.
        calendar: For a counter, that of its increments.
        driver: Whether it only informed the fills of other columns in training.
        differenced: Whether the model is given its increments, not its readings.
        scaled: Whether the model is given each series moved to this `mean` and `deviation`.
        blanks: The reasons, as `Outcome`s, for which some of its blanks were meant to be empty.
    """

    kind: Kind = Kind.QUANTITY
    stated: bool = False
    limits: Limits = field(default_factory=Limits)
    extent: tuple[float, ...] = ()
    levels: tuple[float, ...] = ()
    labels: tuple[str, ...] = ()
    daily_reset: float | None = None
    calendar: Calendar = field(default_factory=Calendar)
    driver: bool = False
    differenced: bool = False
    scaled: bool = False
    mean: float = 0.0
    deviation: float = 0.0
    blanks: tuple[int, ...] = ()
    soft_floor: bool = False
    unsure: bool = False

    @classmethod
    def of_limits(cls, limits: Limits) -> Profile:
        """All that is known of a column whose model was trained on bare arrays."""
        if limits.binary:
            return cls(Kind.STATE, limits=limits, levels=(0.0, 1.0))
        return cls(Kind.ANGLE if limits.circular else Kind.QUANTITY, limits=limits)
