"""Fills holidays as days off, in a stage on top of any model.

`dates` says which days are holidays, `weeks` measures how a day off differs from each weekday, and
`predictor` takes that difference out of the model's inputs and puts it back into its fills.
"""

from __future__ import annotations

import numpy as np

from kerasimpute.columns.calendar import rows_a_day
from kerasimpute.core.panel import Panel
from kerasimpute.core.predictor import Predictor
from kerasimpute.core.rows import slices
from kerasimpute.core.sampling import sample_panel
from kerasimpute.core.wording import listed
from kerasimpute.errors import DataError, Message, Setting
from kerasimpute.methods.holidays.dates import NO_HOLIDAYS, Holidays, recurring_dates
from kerasimpute.methods.holidays.predictor import WithHolidays
from kerasimpute.methods.holidays.weeks import DAY, Weeks

YEAR = 365 * DAY


def with_holidays(
    panel: Panel, predictor: Predictor, stated: Holidays | None
) -> tuple[Predictor, list[Message]]:
    """The predictor for a judged panel, and notes on the holidays that were guessed."""
    if stated is NO_HOLIDAYS or not predictor.learns:
        return predictor, []
    if panel.clock is None or not rows_a_day(panel.step):
        if stated:
            raise DataError(Setting("holidays"), " needs dates, and a step that divides the day")
        return predictor, []
    sample = sample_panel(panel)
    assert sample.clock is not None
    if not stated and np.ptp(sample.clock[:]) < YEAR:  # no date has come round again
        return predictor, []
    if (weeks := Weeks.of(sample, predictor.metadata)) is None:
        note = Message("no column differs on days off, so holidays are filled as other days are")
        return predictor, [note] if stated else []
    holidays = stated or recurring_dates(weeks)
    if not (stated or _has_gaps_on(holidays, panel)):
        return predictor, []
    note = Message(
        f"days off that recur are filled as such: {listed(holidays.names)}; to name them, give ",
        Setting("holidays"),
    )
    return WithHolidays.fit(predictor, weeks, holidays), [] if stated else [note]


def _has_gaps_on(holidays: Holidays, panel: Panel) -> bool:
    assert panel.clock is not None
    return bool(holidays.names) and any(
        np.isnan(panel.valid(rows)[holidays.occasions(panel.clock[rows] // DAY) != ""]).any()
        for rows in slices(len(panel.values), len(panel.columns))
    )
