"""Sums and means by period, of any table."""

from __future__ import annotations

from typing import Any

import pandas as pd

from kerasimpute.api.job import Data, Job, MethodName, Model, job_for
from kerasimpute.api.outputs import Output, check_outputs, path_of, writing
from kerasimpute.api.result import Result, plan_totals
from kerasimpute.api.settings import Names
from kerasimpute.core.wording import counted
from kerasimpute.errors import UsageError
from kerasimpute.evaluation.summary import fact


def totals(
    data: Data,
    by: str = "all",
    *,
    sum: Names = None,
    mean: Names = None,
    draws: int | None = None,
    method: MethodName | None = None,
    model: Model | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """Sums or means of the filled table, with intervals that allow for errors that last.

    Args:
        data: Whatever `impute` takes.
        by: `day`, `week` (from Monday), `month`, `year` or `all`.
        sum, mean: The columns to total. By default, all quantities, amounts and counters are
            summed. A counter's sum is how much it rose.
        draws: How many draws the intervals come from; 100, or more for a wide `interval`.
        method: What to learn from `data`, unless there is a `model`; by default `pretrained`.
        model: A fitted `Imputer`, a trained model, or a model's file.
        **settings: `Imputer`'s, such as `series`, `seed` and `interval` (0.9).

    Returns:
        A row for each series and period: the series' id, the `period`'s first day, its `rows`, and
        `<column>`, `<column>_lower`, `<column>_upper` and `<column>_filled`, the share of fills.
    """
    job = job_for(data, model, settings | {"method": method})
    return total(job, by, sum, mean, draws)


def total(
    job: Job, by: str, sums: Names, means: Names, draws: int | None, output: Output | None = None
) -> pd.DataFrame:
    """The job's totals, which are also written to any `output`."""
    path = path_of(output)
    suffix = path.suffix.lower() if path else ""
    if suffix not in ("", ".csv", ".txt", ".parquet"):
        raise UsageError(f"totals are written as .csv or .parquet, not {suffix}")
    check_outputs([output], job.inputs)
    wanted = plan_totals(job, by, sums, means, draws)
    if not job.model:  # a kind in doubt stops the job before the long work
        wanted.columns(job.panel, job.panel.columns)
    result = Result(job)
    frame = result.totals(by, sum=sums, mean=means, draws=draws)
    if output is not None:
        with writing(output) as file:
            if suffix == ".parquet":
                frame.to_parquet(file, index=False)
            else:
                frame.to_csv(file, index=False, float_format="%.12g")
    result.tell_summary()
    if empty := int(frame.isna().any(axis=1).sum()):
        periods = counted(empty, "period")
        job.observer.tell([fact(f"Left totals empty in {periods}, where cells stay empty.")])
    if path:
        job.observer.tell([fact(f"Wrote {counted(len(frame), 'row')} of totals to {path}")])
    return frame
