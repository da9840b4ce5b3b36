"""The kinds that readings alone cannot settle: amounts, and counters that may be growth."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from kerasimpute.columns.counters import FEWEST_READINGS
from kerasimpute.columns.names import names_a_counter, names_an_amount
from kerasimpute.columns.rises import PLAUSIBLE_RISES, resets
from kerasimpute.core.panel import Panel
from kerasimpute.core.profile import Kind, Profile
from kerasimpute.errors import Message, Setting

FALLING_SHARE = 0.2  # of an amount's changes, at least; a total falls far less often
STILL_SHARE = 0.1  # of a counter's steps; an amount that grows seldom repeats its value
DEEPEST_DIP = 0.02  # of the whole rise, in a quantity that may be a total with a noisy sensor
NOTABLE_GROWTH = 1.25  # a meter that has run for years adds less in a record of months
COMPOUNDING = 0.5  # the power of the level that the rises grow with: 0 for a meter, 1 for growth


def is_amount(name: str, readings: np.ndarray) -> bool:
    """Whether the name is that of rain or energy, and the readings go up and down from 0."""
    if not names_an_amount(name):
        return False
    changes = np.diff(readings)
    falls = np.count_nonzero(changes < 0)
    return bool(falls > FALLING_SHARE * np.count_nonzero(changes) and readings.min() >= 0)


def is_unsure(name: str, kind: Kind, readings: np.ndarray, series: np.ndarray, daily: bool) -> bool:
    """Whether a column may as well be a counter as an amount that grows, by its longest series.

    `daily` says that its step is a day or longer, as it is for most things that grow steadily.
    """
    if kind not in (Kind.COUNTER, Kind.QUANTITY) or len(readings) < FEWEST_READINGS:
        return False
    if series[0] != series[-1]:
        readings = readings[series == np.bincount(series).argmax()]
    first, last = readings[0], readings[-1]
    if len(readings) < FEWEST_READINGS or not 0 <= first < last:
        return False
    if kind == Kind.QUANTITY:
        dips = np.maximum.accumulate(readings) - readings
        return bool(dips.max() < DEEPEST_DIP * (last - first))
    changes, third = np.diff(readings), len(readings) // 3
    early, late = np.median(changes[:third]), np.median(changes[-third:])
    if (
        names_a_counter(name)
        or resets(readings[:-1], readings[1:]).any()
        or np.mean(changes == 0) > STILL_SHARE
        or min(early, late) <= 0
        or first <= PLAUSIBLE_RISES * changes[:PLAUSIBLE_RISES].mean() / 2  # it counts from 0
        or first + np.median(changes) * len(changes) < NOTABLE_GROWTH * first
    ):
        return False
    growth = np.median(readings[-third:]) / np.median(readings[:third])
    return bool(daily or late / early > max(growth**COMPOUNDING, NOTABLE_GROWTH))


def which_kind(name: str) -> Message:
    """The choice that the user has to make for a column that is `unsure`."""
    return Message(
        "give ",
        Setting("kinds", {name: "counter"}),
        " if it is a running total, or ",
        Setting("kinds", {name: "amount"}),
        " if each row stands for itself",
    )


def notes_on_kinds(panel: Panel, profiles: tuple[Profile, ...]) -> Iterator[Message]:
    """A doubt for each column that is filled as a counter on weak evidence."""
    for name, profile in zip(panel.columns, profiles, strict=True):
        if profile.unsure and profile.kind == Kind.COUNTER and name not in panel.context:
            yield Message(
                f"{name} only grows, and is filled as a counter, which never falls; ",
                which_kind(name),
            )


def learnt_amounts(learnt: Mapping[str, Profile]) -> dict[str, Kind]:
    """What a model knows of amounts, and another table's own readings cannot show.

    Those are the ones that were stated, and the quantities that only have the name of one.
    """
    return {
        name: profile.kind
        for name, profile in learnt.items()
        if profile.kind.is_quantity and not profile.driver
        if (profile.stated if profile.kind == Kind.AMOUNT else names_an_amount(name))
    }
