"""Describing a table, and scoring methods on it."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

from kerasimpute.api import pinning
from kerasimpute.api.job import Data, Job, MethodName, Model, job_for
from kerasimpute.api.outputs import check_outputs
from kerasimpute.api.result import Result
from kerasimpute.api.settings import PathName
from kerasimpute.evaluation.description import Overview
from kerasimpute.evaluation.masked import evaluate_panel
from kerasimpute.evaluation.scores import Evaluation
from kerasimpute.evaluation.summary import fact
from kerasimpute.methods.registry import DEFAULT_METHOD


def describe(data: Data, *, write_config: PathName | None = None, **settings: Any) -> Overview:
    """How `data` is read, and each column's kind, faults and gaps. `settings` are `Imputer`'s.

    `write_config` names a TOML file to write, which pins all that was guessed.
    """
    job = job_for(data, None, settings)
    if write_config is not None:
        pinning.write_config(job, write_config)
    return overview(job)


def overview(job: Job) -> Overview:
    return Overview.of(job.table.description, job.panel)


def evaluate(
    data: Data,
    methods: str | Sequence[str] = (),
    *,
    model: Model | None = None,
    rate: float | None = None,
    report: PathName | None = None,
    report_series: Hashable | list[Hashable] = None,
    **settings: Any,
) -> Evaluation:
    """Hide readings in gaps shaped like `data`'s own, learn without them, and score the fills.

    Args:
        data: Files, a frame or an array, as `Imputer` takes them.
        methods: The methods to learn; the default one unless there is a `model`. Linear
            interpolation, the last value and the mean are always scored.
        model: A fitted `Imputer`, a trained model, or a model's file.
        rate: Hide this share of the readings at random instead.
        report: Where to write an HTML report.
        report_series: The id of a series that the report must chart, or a list of them.
        **settings: `Imputer`'s, such as `series`, `seed`, `effort` and `interval`.
    """
    methods = settings.pop("method", methods)
    methods = [methods] if isinstance(methods, str) or callable(methods) else list(methods)
    return score(job_for(data, model, settings), methods, rate, report, report_series)


def score(
    job: Job,
    methods: Sequence[MethodName],
    rate: float | None = None,
    report: PathName | None = None,
    report_series: Hashable | list[Hashable] = None,
) -> Evaluation:
    """The job's evaluation. Any report shows the fills of the model that was scored first."""
    check_outputs([report], job.inputs)
    charted, panel = job.charted(report, report_series), job.panel
    with job.observer.step("Learning") as progress:
        evaluation = evaluate_panel(
            panel,
            job.rules,
            methods=methods or ([] if job.model else [DEFAULT_METHOD]),
            model=job.model,
            rate=rate,
            seed=job.settings.seed,
            effort=job.settings.effort,
            progress=progress,
        ).require_cells()
    if report is not None:
        first = next(iter(evaluation.predictors.values()))
        Result(job, first, intervals=True).write_report(report, charted, evaluation)
        job.observer.tell([fact(f"Wrote {report}")])
    return evaluation
