"""`describe` and `evaluate` for Python: any table in, DataFrames out."""

from __future__ import annotations

import os
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from kerasimpute.api.imputer import Imputer
from kerasimpute.api.reading import read_frame
from kerasimpute.core.predictor import Predictor
from kerasimpute.errors import DataError, Setting
from kerasimpute.evaluation.description import Overview
from kerasimpute.evaluation.masked import evaluate_panel
from kerasimpute.evaluation.scores import Evaluation
from kerasimpute.evaluation.series import find_series
from kerasimpute.methods.loading import load_predictor
from kerasimpute.methods.registry import DEFAULT_METHOD
from kerasimpute.tables import Table, read_table
from kerasimpute.tables.opening import paths_in

Data: TypeAlias = Any  # whatever `Imputer` takes
Model: TypeAlias = Imputer | Predictor | str | os.PathLike[str]


def describe(data: Data, **settings: Any) -> Overview:
    """How `data` is read, and each column's kind, faults and gaps. `settings` are `Imputer`'s."""
    return Overview.of(open_table(data, settings), Imputer(**settings).rules())


def evaluate(
    data: Data,
    methods: str | Sequence[str] = (),
    *,
    model: Model | None = None,
    rate: float | None = None,
    report: str | os.PathLike[str] | None = None,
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
    given = None if model is None else open_model(model)
    imputer, table = Imputer(**settings), open_table(data, settings, given)
    if not isinstance(report_series, list):
        report_series = [] if report_series is None else [report_series]
    if report_series and report is None:
        raise DataError(Setting("report_series"), " needs ", Setting("report", "report.html"))
    charted = find_series(table.panel, report_series)
    evaluation = evaluate_panel(
        table.panel,
        imputer.rules(),
        methods=methods or ([] if given else [DEFAULT_METHOD]),
        model=given,
        rate=rate,
        seed=imputer.seed,
        effort=imputer.effort,
    ).require_cells()
    if report is not None:
        from kerasimpute.evaluation.report import write_report

        first = next(iter(evaluation.predictors.values()))
        used = {"Method": first.metadata.method, "Seed": imputer.seed, "Effort": imputer.effort}
        title = Path(report).stem
        write_report(
            report,
            table,
            first,
            imputer.rules(),
            evaluation,
            title=title,
            settings=used,
            series=charted,
        )
    return evaluation


def open_model(model: Model) -> Predictor:
    if isinstance(model, str | os.PathLike):
        return load_predictor(model)
    if isinstance(model, Imputer):
        return model.fitted()
    return model


def open_table(data: Data, settings: dict[str, Any], model: Predictor | None = None) -> Table:
    """`data` on its time grid, with `model`'s columns if there is a model."""
    options = Imputer(**settings).read_options(model)
    columns, step = (model.metadata.columns, model.metadata.step) if model else ((), None)
    return (read_table if paths_in(data) else read_frame)(data, options, columns, step)
