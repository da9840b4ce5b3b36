import numpy as np
import pandas as pd
import pytest

import kerasimpute
from kerasimpute import DataError


def load(days_off, start="2022-01-01", end="2024-01-31"):
    """An office's load, which is low at weekends and on these days."""
    times = pd.date_range(start, end, freq="2h")
    works = (times.day_of_week < 5) & ~times.normalize().isin(pd.to_datetime(days_off))
    peak = 80 * np.sin((times.hour - 6) * np.pi / 12).to_numpy().clip(0)
    noise = np.random.default_rng(0).normal(0, 2, len(times))
    return pd.Series(100 + works * peak + noise, times, name="load")


def peak_ratio(truth, day, **settings):
    filled = kerasimpute.impute(truth.mask(truth.index.normalize() == day), **settings)
    return filled[day].max() / truth[day].max()


@pytest.mark.parametrize("holidays", ["DE-SL", ["2023-08-15"], "dates.csv"])
def test_a_named_holiday_is_filled_as_a_day_off(folder, holidays):
    (folder / "dates.csv").write_text("date,name\n2023-08-15,Assumption\n")
    truth = load(["2023-06-08", "2023-08-15"], "2023-06-01", "2023-09-30")
    assert peak_ratio(truth, "2023-08-15", holidays=holidays) == pytest.approx(1, abs=0.1)


def test_a_plant_that_works_on_its_holidays_overrules_them():
    truth = load([], "2023-03-01", "2023-10-31")
    assert peak_ratio(truth, "2023-10-03", holidays="DE") == pytest.approx(1, abs=0.1)


def test_each_holiday_goes_by_its_own_record():
    truth = load(["2022-10-03", "2023-10-03"])
    assert peak_ratio(truth, "2023-10-03", holidays="DE") == pytest.approx(1, abs=0.1)
    assert peak_ratio(truth, "2023-04-10", holidays="DE") == pytest.approx(1, abs=0.1)


def test_a_date_that_recurs_is_learnt_and_named():
    truth = load(["2021-10-04", "2022-10-04", "2023-10-04"], "2021-09-01")
    with pytest.warns(UserWarning, match="10-04.*holidays="):
        assert peak_ratio(truth, "2023-10-04") == pytest.approx(1, abs=0.1)


def test_one_strike_makes_no_holiday():
    assert peak_ratio(load(["2022-10-04"]), "2023-10-04") == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(("holidays", "message"), [("Bavaria", "DE-BY"), ("dates.csv", "line 2")])
def test_bad_holidays_are_refused(river, folder, holidays, message):
    (folder / "dates.csv").write_text("2023-08-15\n15/08/2023\n")
    with pytest.raises(DataError, match=message):
        kerasimpute.impute(river, holidays=holidays)
