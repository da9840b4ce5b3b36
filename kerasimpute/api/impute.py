"""Filling in one call. It imports no scikit-learn, which takes as long as a small fill."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from kerasimpute.api.checks import Check, Finding, parse_check
from kerasimpute.api.config import read_config
from kerasimpute.api.databases import refuse_urls, target_of
from kerasimpute.api.job import Data, Job, MethodName, Model, job_for
from kerasimpute.api.outputs import Target, draw_paths, path_of
from kerasimpute.api.record import Record
from kerasimpute.api.result import Result, check_writable
from kerasimpute.api.settings import Names, PathName, as_names
from kerasimpute.core.wording import counted
from kerasimpute.draws.sampler import check_draws
from kerasimpute.errors import CheckError, Setting, UsageError
from kerasimpute.evaluation.summary import fact
from kerasimpute.pipeline.batches import Mapper
from kerasimpute.tables.database.address import TableAddress

FILE_JOB_KEYWORDS = ("draws", "report", "record", "fail_if")  # of `fill_files`


def run(
    data: Data, method: MethodName | None = None, *, model: Model | None = None, **settings: Any
) -> Result:
    """Fill whatever `impute` takes, and return all that is known of the fill.

    Args:
        method: What to learn from `data`, unless there is a `model`; by default `pretrained`.
        model: A fitted `Imputer`, a trained model, or a model's file.
        **settings: `Imputer`'s.
    """
    data = data.to_frame() if _is_series(data) else data
    result = Result(job_for(data, model, settings | {"method": method}), intervals=True)
    result.tell_summary()
    return result


def impute(
    data: Data,
    method: MethodName | None = None,
    *,
    model: Model | None = None,
    output: PathName | None = None,
    into: str | None = None,
    **settings: Any,
) -> Any:
    """Fill whatever `Imputer` takes, or a Series, and return it. The arguments are `run`'s.

    With an `output`, files are written in their own form, and nothing is returned. So it is
    with `into`, the table to replace in the database that `data` names. It then also takes the
    command's `report`, `draws`, `record` and `fail_if`.
    """
    if _is_series(data):
        filled = impute(data.to_frame(), method, model=model, output=output, into=into, **settings)
        if filled.shape[1] > 1:
            return filled
        is_pandas = isinstance(data, pd.Series)
        return filled.iloc[:, 0].rename(data.name) if is_pandas else filled.to_series()
    configured = read_config(settings["config"]) if settings.get("config") else {}
    extras = {name: settings.pop(name, configured.get(name)) for name in FILE_JOB_KEYWORDS}
    job = job_for(data, model, settings | {"method": method})
    if (target := target_of(job.data, output, into)) is not None:
        fill_files(job, target, **extras)
        return None
    for name in extras:
        if extras[name] and name != "fail_if" and name not in configured:
            raise UsageError(Setting(name), " needs ", Setting("output", "filled.csv"))
    checks = [Check.of(parse_check(text), job.table.panel) for text in as_names(extras["fail_if"])]
    result = Result(job)
    result.tell_summary()
    _raise_on([check.on(result) for check in checks])
    return result.to_frame()


def fill_files(
    job: Job,
    output: Target,
    *,
    draws: int | None = None,
    report: PathName | None = None,
    report_series: Hashable | list[Hashable] = None,
    record: PathName | None = None,
    fail_if: Names = None,
    mapper: Mapper | None = None,
) -> Result:
    """Write the filled files or table, and any draws, report and record. All is checked first."""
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
    refuse_urls(report=report, record=record)
    conditions = [parse_check(text) for text in as_names(fail_if)]
    check_writable(job, [output, *drawn], [report, record])
    checks = [Check.of(condition, job.table.panel) for condition in conditions]
    charted = job.charted(report, report_series)
    into = output if isinstance(output, TableAddress) else None
    asked = {"output": path, "into": into, "draws": draws, "fail_if": fail_if}
    kept = record and Record(job, Path(record), **asked)
    result = Result(job, intervals=report is not None, mapper=mapper)
    findings = [check.on(result) for check in checks]
    written = [] if any(finding.failed for finding in findings) else [output, *drawn]
    if written:
        result.save(output, drawn)
    result.tell_summary()
    if written and (path or into):
        more = f", and {counted(len(drawn), 'draw')} from {drawn[0]} on" if drawn else ""
        job.observer.tell([fact(f"Wrote {path or into}{more}")])
    if report is not None:
        result.write_report(report, charted)
    if kept:
        kept.write(result, findings, written)
    job.observer.tell(fact(f"Wrote {one}") for one in (report, record) if one is not None)
    _raise_on(findings)
    return result


def _raise_on(findings: Sequence[Finding]) -> None:
    if failed := [str(finding) for finding in findings if finding.failed]:
        raise CheckError("nothing was filled, for ", Setting("fail_if"), f": {'; '.join(failed)}")


def _is_series(data: Any) -> bool:
    """Of pandas or of polars."""
    return isinstance(data, pd.Series) or (
        type(data).__name__ == "Series" and type(data).__module__.startswith("polars")
    )
