"""The graph of tasks: partitions are dealt into shares, filled, and dealt back as they were."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

import dask
import dask.dataframe as dd
import pandas as pd
from dask.delayed import Delayed

from kerasimpute.card import Predictor
from kerasimpute.distributed.tasks import Job
from kerasimpute.errors import DataError
from kerasimpute.rules import Rules
from kerasimpute.tables import ReadOptions

SAMPLE_ROWS = 5000


@dataclass(frozen=True)
class LazyFill:
    """The filled frame, each share's `Tally`, and the model's columns that the frame lacks."""

    frame: dd.DataFrame
    tallies: list[Delayed]
    absent: tuple[str, ...]


def fill_dask(
    frame: dd.DataFrame, predictor: Predictor, rules: Rules, reading: ReadOptions
) -> LazyFill:
    """The same partitions, filled. The rows' times are read now, and the rest when computed."""
    settings = Job(_first_rows(frame), predictor, rules, reading)
    job = dask.delayed(settings, traverse=False)
    parts = frame.to_delayed()
    layout = job.lay_out(*map(job.keys, parts)).persist()
    shares, touches = dask.compute(layout.shares, layout.touches)
    positions = [layout.positions[at] for at in range(len(parts))]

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
        job.fill(share, values, layout.clock_of(share.needs), plans.get(share.edges[0], []))
        for share, values in zip(shares, gathered, strict=True)
    ]

    outputs = [result[0] for result in filled]
    written = [
        job.write(part, *(job.send_back(outputs[at], places, shares[at]) for at in numbers))
        for part, places, numbers in zip(parts, positions, touches, strict=True)
    ]
    divisions = frame.divisions if frame.known_divisions else None
    with dask.config.set({"dataframe.convert-string": False}):
        result = dd.from_delayed(written, settings.meta, divisions, verify_meta=False)
    return LazyFill(result, [result[1] for result in filled], settings.description.absent)


def _first_rows(frame: dd.DataFrame) -> pd.DataFrame:
    for part in frame.to_delayed():
        if len(rows := part.head(SAMPLE_ROWS).compute()):
            return rows
    raise DataError("the table has no rows")
