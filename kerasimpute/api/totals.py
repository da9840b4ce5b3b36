"""`totals` for Python: any table in, a DataFrame of sums and means by period out."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from kerasimpute.api.evaluation import Data, Model, open_model, open_table
from kerasimpute.api.impute import warn_of
from kerasimpute.api.imputer import Imputer
from kerasimpute.api.settings import Names, as_names
from kerasimpute.core.rules import Rules
from kerasimpute.draws.totals import Totals
from kerasimpute.errors import Message, Setting
from kerasimpute.methods.fitting import learn
from kerasimpute.methods.registry import DEFAULT_METHOD
from kerasimpute.tables import Table
from kerasimpute.tables.options import find_columns


def totals(
    data: Data,
    by: str = "all",
    *,
    sum: Names = None,
    mean: Names = None,
    draws: int | None = None,
    method: str | Callable[..., Any] = DEFAULT_METHOD,
    model: Model | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """Sums or means of the filled table, with intervals that allow for errors that last.

    Args:
        data: Whatever `impute` takes.
        by: `day`, `week` (from Monday), `month`, `year` or `all`.
        sum, mean: The columns to total. By default, all quantities and counters are summed. A
            counter's sum is how much it rose.
        draws: How many draws the intervals come from; 100, or more for a wide `interval`.
        method: What to learn from `data`, unless there is a `model`.
        model: A fitted `Imputer`, a trained model, or a model's file.
        **settings: `Imputer`'s, such as `series`, `seed` and `interval` (0.9).

    Returns:
        A row for each series and period: the series' id, the `period`'s first day, its `rows`, and
        `<column>`, `<column>_lower`, `<column>_upper` and `<column>_filled`, the share of fills.
    """
    given = None if model is None else open_model(model)
    if isinstance(model, Imputer):
        settings = model.get_params() | settings
        del settings["method"]
    imputer, table = Imputer(method, **settings), open_table(data, settings, given)
    rules, panel, seed = imputer.rules(), table.panel, imputer.seed
    wanted = plan_totals(table, rules, by, as_names(sum), as_names(mean), draws)
    predictor = given or learn(
        panel, method, rules, seed, imputer.effort, only_for_gaps=True, together=True
    )
    frame, counts = wanted.of(
        panel, predictor, rules, table.description.series, seed, just_fitted=not given
    )
    warn_of(counts)
    faulty = [name for name in counts.faulty if name in frame and not rules.clean]
    if faulty:
        note = f"the totals of {', '.join(faulty)} include readings that look faulty; to refill "
        warnings.warn(str(Message(note, "them, give ", Setting("clean", True))), stacklevel=2)
    return frame


def plan_totals(
    table: Table,
    rules: Rules,
    by: str,
    sums: Sequence[str],
    means: Sequence[str],
    draws: int | None,
) -> Totals:
    """The totals that are asked for, checked against the table."""
    names = table.panel.columns
    chosen = (
        [names[at] for at in find_columns(given, names, setting)]
        for setting, given in (("sum", sums), ("mean", means))
    )
    wanted = Totals(by, next(chosen), next(chosen), draws)
    wanted.check(table.panel, rules)
    return wanted
