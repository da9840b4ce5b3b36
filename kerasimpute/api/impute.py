"""Filling in one call. It imports no scikit-learn, which takes as long as a small fill."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import pandas as pd

from kerasimpute.api.job import Data, Job, MethodName, Model, settings_for
from kerasimpute.api.outputs import Output, draw_paths, path_of
from kerasimpute.api.result import Result, check_writable
from kerasimpute.api.settings import PathName
from kerasimpute.core.wording import counted
from kerasimpute.draws.sampler import check_draws
from kerasimpute.errors import Setting, UsageError
from kerasimpute.evaluation.summary import fact
from kerasimpute.methods.registry import DEFAULT_METHOD
from kerasimpute.pipeline.batches import Mapper


def run(
    data: Data, method: MethodName = DEFAULT_METHOD, *, model: Model | None = None, **settings: Any
) -> Result:
    """Fill whatever `impute` takes, and return all that is known of the fill.

    Args:
        method: What to learn from `data`, unless there is a `model`.
        model: A fitted `Imputer`, a trained model, or a model's file.
        **settings: `Imputer`'s.
    """
    data = data.to_frame() if _is_series(data) else data
    result = Result(Job(data, settings_for(model, method, settings), model), intervals=True)
    result.tell_summary()
    return result


def impute(
    data: Data,
    method: MethodName = DEFAULT_METHOD,
    *,
    model: Model | None = None,
    output: PathName | None = None,
    **settings: Any,
) -> Any:
    """Fill whatever `Imputer` takes, or a Series, and return it. The arguments are `run`'s.

    With an `output`, files are written in their own form, and nothing is returned.
    """
    if _is_series(data):
        filled = impute(data.to_frame(), method, model=model, output=output, **settings)
        if filled.shape[1] > 1:
            return filled
        is_pandas = isinstance(data, pd.Series)
        return filled.iloc[:, 0].rename(data.name) if is_pandas else filled.to_series()
    job = Job(data, settings_for(model, method, settings), model)
    if output is not None:
        fill_files(job, output)
        return None
    result = Result(job)
    result.tell_summary()
    return result.to_frame()


def fill_files(
    job: Job,
    output: Output,
    *,
    draws: int | None = None,
    report: PathName | None = None,
    report_series: Hashable | list[Hashable] = None,
    mapper: Mapper | None = None,
) -> Result:
    """Write the filled files, any draws beside them, and any report. All is checked first."""
    path, drawn = path_of(output), []
    if draws is not None:
        check_draws(draws)
        if not path:
            raise UsageError(
                Setting("draws"),
                " writes several files; name one to put them beside, with ",
                Setting("output"),
            )
        drawn = draw_paths(path, draws)
    check_writable(job, [output, *drawn], [report])
    charted = job.charted(report, report_series)
    result = Result(job, intervals=report is not None, mapper=mapper)
    result.save(output, drawn)
    result.tell_summary()
    if path:
        more = f", and {counted(len(drawn), 'draw')} from {drawn[0]} on" if drawn else ""
        job.observer.tell([fact(f"Wrote {path}{more}")])
    if report is not None:
        result.write_report(report, charted)
        job.observer.tell([fact(f"Wrote {report}")])
    return result


def _is_series(data: Any) -> bool:
    """Of pandas or of polars."""
    return isinstance(data, pd.Series) or (
        type(data).__name__ == "Series" and type(data).__module__.startswith("polars")
    )
