"""Judges the codes and words of all partitions at once, as those of one table would be."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from kerasimpute.core.rows import CHUNK_CELLS
from kerasimpute.errors import Message
from kerasimpute.tables import ReadOptions
from kerasimpute.tables.formats.frames import FrameSource
from kerasimpute.tables.inference.cells.codes import CodeJudge, Declared, Marks, spell_code
from kerasimpute.tables.inference.cells.roles import labels_of
from kerasimpute.tables.parser import Parser
from kerasimpute.tables.patches import context_of

NO_TIME = ("none",)


@dataclass
class PartProfile:
    """For each of a model's columns in one partition: possible codes, states, and some numbers."""

    rows: int
    suspects: dict[str, Marks] = field(default_factory=dict)
    labels: dict[str, list[str]] = field(default_factory=dict)
    samples: dict[str, np.ndarray] = field(default_factory=dict)


def as_they_come(options: ReadOptions) -> ReadOptions:
    """The options for one partition. Its rows need no grid: their places are in the layout."""
    no_time = {"timezone": None, "time_format": None, "step": None}
    return replace(options, time=NO_TIME, series="none", **no_time)  # type: ignore[arg-type]


def profile_part(
    part: pd.DataFrame, options: ReadOptions, columns: Sequence[str], parts: int
) -> PartProfile:
    found = PartProfile(len(part))
    source = FrameSource(part, options)
    if chunks := list(source.chunks()):
        parser = Parser(source, chunks[0], as_they_come(options), columns)
        stride = 1 + len(part) * len(columns) * parts // (4 * CHUNK_CELLS)
        sample = np.concatenate([parser.read(chunk)[1][::stride] for chunk in chunks])
        for slot, column in enumerate(parser.profile.columns):
            name = source.names[column]
            found.suspects[name] = parser.profile.suspects[slot]
            found.samples[name] = sample[:, slot]
            if name in options.labels:
                found.labels[name] = labels_of(parser.profile, slot)
    return found


def settle(
    profiles: Sequence[PartProfile], options: ReadOptions, columns: Sequence[str], names: list[str]
) -> tuple[ReadOptions, list[Message]]:
    """Options that leave no partition anything to decide, and notes on what was decided."""
    suspects: dict[str, Marks] = defaultdict(Marks)
    labels, start = dict(options.labels), 0
    for part in profiles:
        for name, marks in part.suspects.items():
            for code, count in marks.counts.items():
                suspects[name].add(code, count, start + marks.firsts[code])
        for name, words in part.labels.items():
            labels[name] = tuple(dict.fromkeys([*labels[name], *words]))
        start += part.rows
    names = list(dict.fromkeys([*columns, *names]))
    judge, context = CodeJudge(Declared(options, names), names, "row"), context_of(options, columns)
    missing, real = list(options.missing), list(options.real)
    for name, marks in suspects.items():
        sample = np.concatenate([part.samples.get(name, ()) for part in profiles])
        gaps = judge.codes(names.index(name), marks, sample, ask=name not in context)
        for code in marks.counts:
            (missing if gaps.get(code) else real).append(f"{name}={spell_code(code)}")
    notes = judge.conclude()
    return replace(options, missing=tuple(missing), real=tuple(real), labels=labels), notes
