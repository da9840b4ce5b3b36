"""The graph of tasks: partitions are dealt into shares, filled, and dealt back as they were."""

from __future__ import annotations

import warnings
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import dask
import dask.dataframe as dd
import pandas as pd
from dask.delayed import Delayed

from kerasimpute.api.distributed.codes import profile_part, settle
from kerasimpute.api.distributed.tasks import Job
from kerasimpute.core.predictor import Predictor
from kerasimpute.core.rules import Rules
from kerasimpute.errors import DataError, Message
from kerasimpute.tables import ReadOptions
from kerasimpute.tables.formats.frames import FrameSource

SAMPLE_ROWS = 5000


@dataclass(frozen=True)
class LazyFill:
    """A `Job` here and on the workers, each partition's pieces of fills, and each share's count."""

    settings: Job
    job: Delayed
    parts: list[Delayed]
    pieces: list[list[Delayed]]
    counts: list[Delayed]
    absent_rows: int

    @property
    def absent(self) -> tuple[str, ...]:
        """The model's columns that the table lacks."""
        return self.settings.description.absent

    def to_frame(self, divisions: tuple) -> dd.DataFrame:
        """The same partitions, filled."""
        written = [
            self.job.write(part, *its) for part, its in zip(self.parts, self.pieces, strict=True)
        ]
        known = None if divisions[0] is None else divisions
        with dask.config.set({"dataframe.convert-string": False}):
            return dd.from_delayed(written, self.settings.meta, known, verify_meta=False)


def warn(note: Message) -> None:
    warnings.warn(str(note), stacklevel=4)


def plan_fill(
    parts: list[Delayed],
    predictor: Predictor,
    rules: Rules,
    reading: ReadOptions,
    tell: Callable[[Message], None] = warn,
) -> LazyFill:
    """`parts` are DataFrames. Their codes and times are read now, and their fills made later.

    `tell` is given each note on how the cells were read.
    """
    sample, columns = _first_rows(parts), predictor.metadata.columns
    profile = dask.delayed(
        partial(profile_part, options=reading, columns=columns, parts=len(parts))
    )
    reading, notes = settle(
        dask.compute(*map(profile, parts)), reading, columns, FrameSource(sample, reading).names
    )
    for note in notes:
        tell(note)
    settings = Job(sample, predictor, rules, reading)
    job = dask.delayed(settings, traverse=False)
    layout = job.lay_out(*map(job.keys, parts)).persist()
    shares, touches, sampled, absent_rows = dask.compute(
        layout.shares, layout.touches, job.sampled(layout), layout.absent.size
    )
    positions = [layout.positions[at] for at in range(len(parts))]
    # Now, or every share would wait in memory for the last one's sample.
    samples = (job.sample(parts[at], positions[at], layout.edges) for at in sampled)
    filler = job.review(layout, *samples).persist()

    pieces = defaultdict(list)
    for part, places, numbers in zip(parts, positions, touches, strict=True):
        readings = job.readings(part)
        for number in numbers:
            pieces[number].append(job.send(readings, places, shares[number]))
    gathered = [job.gather(share, *pieces[number]) for number, share in enumerate(shares)]

    # A gap may run through many shares, so a series that is split is planned as a whole.
    surveys = defaultdict(list)
    for share, values in zip(shares, gathered, strict=True):
        if share.splits:
            surveys[share.edges[0]].append(job.survey(share, values))
    plans = {start: job.plan(*found) for start, found in surveys.items()}
    filled = [
        job.fill(
            filler,
            share,
            values,
            layout.clock_of(share.needs),
            layout.absent_of(share.needs),
            plans.get(share.edges[0], []),
        )
        for share, values in zip(shares, gathered, strict=True)
    ]

    outputs = [result[0] for result in filled]
    returned = [
        [job.send_back(outputs[at], places, shares[at]) for at in numbers]
        for places, numbers in zip(positions, touches, strict=True)
    ]
    return LazyFill(settings, job, parts, returned, [result[1] for result in filled], absent_rows)


def _first_rows(parts: list[Delayed]) -> pd.DataFrame:
    for part in parts:
        if len(rows := part.head(SAMPLE_ROWS).compute()):
            return rows
    raise DataError("the table has no rows")
