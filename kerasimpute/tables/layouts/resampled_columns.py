"""One signal at a new step, as its kind demands, and what was guessed on the way."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from kerasimpute.columns.kind_doubts import which_kind
from kerasimpute.core.profile import Kind
from kerasimpute.core.steps import DAY
from kerasimpute.core.wording import counted
from kerasimpute.errors import DataError, Message, Setting
from kerasimpute.tables.inference.time.keys import INSTANT, SERIES
from kerasimpute.tables.layouts.amounts import Amounts, daily_amounts
from kerasimpute.tables.layouts.judged_signals import JudgedSignal
from kerasimpute.tables.layouts.sampler import Sampler

FINER_DECIMALS = 2  # that a mean or a share is written with, beyond its readings'
CHANGES_A_STEP = 2  # on average; one reading cannot stand for a step in which there are more
RESTLESS_SHARE = 0.25  # of the rows; a code or a setpoint changes less often than this


@dataclass
class ResampledColumn:
    """A signal's `values` in each step, its `kind` there, and any `Panel.part_sums`."""

    values: np.ndarray
    kind: Kind
    decimals: int
    part_sums: np.ndarray | None = None
    notes: list[Message] = field(default_factory=list)


class Resampler:
    """A signal whose readings are at `times`, for steps of about this `length`."""

    def __init__(self, judged: JudgedSignal, times: np.ndarray, length: int) -> None:
        self._judged, self._times, self._length = judged, times, length
        signal, profile, series = judged.signal, judged.profile, judged.signal.keys[SERIES]
        ids, firsts = np.unique(series, return_index=True)
        parts = dict(zip(ids.tolist(), map(slice, firsts, [*firsts[1:], None]), strict=True))
        self._amounts: dict[int, Amounts] = {}
        if profile.kind == Kind.AMOUNT:
            offsets = times - signal.keys[INSTANT]
            self._amounts = {
                at: Amounts(times[own], offsets[own], judged.readings[own], signal.values[own])
                for at, own in parts.items()
            }
        elif profile.daily_reset is not None and length >= DAY:
            self._amounts = {
                at: daily_amounts(times[own], signal.values[own], profile.daily_reset, signal.held)
                for at, own in parts.items()
            }

    def last_times(self) -> dict[int, int]:
        """By series, the end of an amount's last row, which shorter steps must reach."""
        return {at: amounts.last_time(self._length) for at, amounts in self._amounts.items()}

    def column(self, edges: Mapping[int, np.ndarray], ends: Mapping[int, int]) -> ResampledColumn:
        """The steps between each series' `edges`. Its record stops at its time in `ends`."""
        if self._amounts:
            return self._summed(edges)
        judged, name, notes = self._judged, self._judged.signal.name, []
        if self._is_restless(steps=sum(len(own) - 1 for own in edges.values())):
            judged = judged._replace(profile=replace(judged.profile, kind=Kind.QUANTITY))
            notes.append(
                Message(
                    f"{name} has few values, but changes too often for a state, so is averaged; ",
                    *("to sum it, give ", Setting("kinds", {name: "amount"})),
                    *(", or for each step's first reading, ", Setting("kinds", {name: "state"})),
                )
            )
        if judged.profile.unsure:
            how = "first reading" if judged.profile.kind == Kind.COUNTER else "mean"
            notes.append(
                Message(f"{name} keeps growing; a step has its {how}, but ", which_kind(name))
            )
        sampler, most = Sampler(judged, self._times), judged.signal.style.most
        values = [sampler.within(at, own[:-1], own[1:], end=ends[at]) for at, own in edges.items()]
        decimals = most + FINER_DECIMALS * (most >= 0 and not sampler.exact)
        return ResampledColumn(np.concatenate(values), judged.profile.kind, decimals, notes=notes)

    def _is_restless(self, steps: int) -> bool:
        """Whether what was taken for a state is rather a small count, or a pulse."""
        signal, profile = self._judged.signal, self._judged.profile
        if profile.kind != Kind.STATE or profile.stated or signal.labels:
            return False
        changes = np.count_nonzero(np.abs(np.diff(signal.values)) > 0)
        often = changes >= CHANGES_A_STEP * steps and changes > RESTLESS_SHARE * len(signal.values)
        return bool(often)

    def _summed(self, edges: Mapping[int, np.ndarray]) -> ResampledColumn:
        name, most = self._judged.signal.name, self._judged.signal.style.most
        decimals = most + FINER_DECIMALS * (most >= 0)
        sums, unread = np.hstack(
            [
                self._amounts[at].within(own, self._length, decimals)
                if at in self._amounts
                else np.ones((2, len(own) - 1))
                for at, own in edges.items()
            ]
        )
        in_part = (unread > 0) & (unread < 1)
        if in_part.any() and unread.all():
            raise DataError(
                f"{name} is summed, but no step has all of its readings; give a shorter step to ",
                Setting("resample"),
                ", or sum it by period with `totals`",
            )
        values = np.where(unread > 0, np.nan, sums)
        part_sums = np.where(in_part, [sums, unread], np.nan)
        return ResampledColumn(values, Kind.AMOUNT, decimals, part_sums, self._notes(in_part.sum()))

    def _notes(self, in_part: int) -> list[Message]:
        name, profile, notes = self._judged.signal.name, self._judged.profile, []
        if profile.kind == Kind.COUNTER:
            notes.append(Message(f"{name} resets daily, so each step has what it counted"))
        elif not profile.stated:
            cure = Setting("kinds", {name: "quantity"})
            notes.append(
                Message(f"{name} is summed, as its name is an amount's; for means, give ", cure)
            )
        if caught_up := sum(amounts.caught_up for amounts in self._amounts.values()):
            found = counted(caught_up, "catch-up reading")
            notes.append(Message(f"{name} has {found}, each spread over the gap before it"))
        if in_part:
            notes.append(
                Message(
                    f"{name} was read only in part in {counted(int(in_part), 'step')}; the fill of "
                    "such a step is what was read, and an estimate of the rest"
                )
            )
        return notes
