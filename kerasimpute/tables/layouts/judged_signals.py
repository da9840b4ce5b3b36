"""Passes signals, at their own times, to the judge of columns before they are resampled."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from kerasimpute.columns.counters import daily_reset
from kerasimpute.columns.faults import Fault
from kerasimpute.columns.judging import judged
from kerasimpute.core.panel import Panel
from kerasimpute.core.profile import Kind, Profile
from kerasimpute.core.rules import Rules
from kerasimpute.core.steps import SECOND
from kerasimpute.core.wording import listed
from kerasimpute.errors import Message
from kerasimpute.tables.inference.time.keys import INSTANT, OFFSET, SERIES
from kerasimpute.tables.options import ReadOptions
from kerasimpute.tables.table import Signal


class JudgedSignal(NamedTuple):
    """A signal with NaN in place of its `suspect` readings, its profile, and all its `readings`."""

    signal: Signal
    profile: Profile
    suspect: int
    readings: np.ndarray


def judge_signals(
    signals: Iterable[Signal], options: ReadOptions, prefix: str = ""
) -> Iterator[JudgedSignal]:
    """The signals in order. The options know each one by its name after `prefix`."""
    # A wide table's signals share their times, so one can show that another is stuck.
    for _, group in groupby(list(signals), lambda signal: id(signal.keys)):
        together = list(group)
        names = tuple(prefix + signal.name for signal in together)
        panel = judged(_as_panel(together, names), _rules(options, names))
        for at, (signal, profile) in enumerate(zip(together, panel.profiles, strict=True)):
            faults = np.zeros(0, int) if panel.faults is None else panel.faults[:][:, at]
            readings = signal.values
            if faults.any():
                signal = replace(signal, values=np.where(faults, np.nan, readings))
            if profile.kind == Kind.COUNTER:
                clock = (signal.keys[INSTANT] + signal.keys[OFFSET]) / SECOND
                profile = replace(profile, daily_reset=daily_reset(readings, clock))
            elif profile.kind == Kind.AMOUNT and signal.held and not profile.stated:
                profile = replace(profile, kind=Kind.QUANTITY)
            suspect = np.count_nonzero((faults > 0) & (faults != Fault.CATCH_UP))
            yield JudgedSignal(signal, profile, int(suspect), readings)


def suspect_notes(counts: Mapping[str, int], left_out_of: str) -> list[Message]:
    """A note on the suspect readings of each column, if there are any."""
    found = [f"{name} ({count:,})" for name, count in counts.items() if count]
    note = Message(f"suspect readings are left out of {left_out_of}: {listed(found)}")
    return [note] if found else []


def _as_panel(signals: Sequence[Signal], names: tuple[str, ...]) -> Panel:
    ids, starts = np.unique(signals[0].keys[SERIES], return_index=True)
    values = np.column_stack([signal.values for signal in signals])
    kept = np.zeros(values.shape, bool)
    for at, signal in enumerate(signals):
        if signal.kept is not None:
            kept[:, at] = signal.kept
    labels = {name: one.labels for name, one in zip(names, signals, strict=True) if one.labels}
    edges = np.append(starts, len(values))
    return Panel(names, values, edges, ids.tolist(), labels=labels, kept=kept)


def _rules(options: ReadOptions, names: Sequence[str]) -> Rules:
    def own(by_name: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in by_name.items() if name in names}

    circular = tuple(name for name in options.circular if name in names)
    # Relations are sought later, in the resampled table.
    return Rules(
        bounds=own(options.bounds), circular=circular, kinds=own(options.kinds), relations=("none",)
    )
