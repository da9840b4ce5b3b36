"""Filling in one call. It imports no scikit-learn, which takes as long as a small fill."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from kerasimpute.api.reading import read_frame
from kerasimpute.api.settings import PathName, Settings
from kerasimpute.core.predictor import Predictor
from kerasimpute.core.rules import Rules
from kerasimpute.errors import DataError, Setting
from kerasimpute.methods.fitting import learn
from kerasimpute.methods.registry import DEFAULT_METHOD
from kerasimpute.pipeline.batches import fill_panel
from kerasimpute.pipeline.counts import FillCounts
from kerasimpute.tables import Fills
from kerasimpute.tables.opening import paths_in


def impute(
    data: Any,
    method: str | Callable[..., Any] = DEFAULT_METHOD,
    *,
    output: PathName | None = None,
    **settings: Any,
) -> Any:
    """Learn from whatever `Imputer` takes, or from a Series, and return it filled.

    With an `output`, files are written in their own form, and nothing is returned. The `settings`
    are `Imputer`'s.
    """
    if output is not None and not paths_in(data):
        raise DataError(Setting("output"), " is for filling files; save the frame that is returned")
    if type(data).__name__ == "Series" and type(data).__module__.startswith("polars"):
        filled = impute(data.to_frame(), method, **settings)
        return filled.to_series() if filled.width == 1 else filled
    if isinstance(data, pd.Series):
        filled = impute(data.to_frame(), method, **settings)
        return filled.iloc[:, 0].rename(data.name) if filled.shape[1] == 1 else filled
    if is_dask(data):
        raise DataError("fill a Dask DataFrame with a trained model: load(path).transform(frame)")
    given = Settings(method, **settings)
    rules, table = given.rules(), read_frame(data, given.read_options())
    if output is not None:
        if any(Path(path).resolve() == Path(output).resolve() for path in paths_in(data)):
            raise DataError(f"{output} is the input, and would be overwritten; choose another name")
        table.check_output(output)
    model = learn(
        table.panel, method, rules, given.seed, given.effort, only_for_gaps=True, together=True
    )
    fills, _ = filled_panel(table, model, rules, just_fitted=True)
    if output is not None:
        return table.save(fills, output, rules.flags)
    return table.to_frame(fills, rules.flags, given.add_rows)


def filled_panel(
    table: Any, model: Predictor, rules: Rules, just_fitted: bool = False
) -> tuple[Fills, FillCounts]:
    fills, counts = fill_panel(table.panel, model, rules, just_fitted=just_fitted)
    warn_of(counts)
    return fills, counts


def warn_of(counts: FillCounts) -> None:
    for cells, what in (
        (counts.fallback, "the model did worse than a straight line, which fills in its place"),
        (counts.unread, "hours in which a column is never read stay empty"),
        (counts.unanchored, "a counter stays empty in a series with no reading of it"),
    ):
        if cells:
            warnings.warn(f"{what}: {', '.join(cells)}", stacklevel=4)


def is_dask(data: Any) -> bool:
    return type(data).__module__.startswith("dask.dataframe")
