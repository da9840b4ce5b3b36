import numpy as np
import pandas as pd
import pytest

from kerasimpute import Imputer, impute

_ = np.nan
HOURS = np.arange(24 * 120)


@pytest.fixture
def solar(hourly, wander):
    """Days grow by four hours."""
    height = np.sin((HOURS - 6) * np.pi / 12) + np.linspace(-0.3, 0.3, len(HOURS))
    return hourly(sun=height.clip(0) * (500 + 50 * wander(len(HOURS))), air=wander(len(HOURS)))


@pytest.mark.parametrize("method", ["linear", "bridge"])
def test_nights_are_zero_through_two_weeks_and_days_are_not(regression, solar, method):
    gappy = solar.copy()
    gappy.iloc[130:466, 0] = _
    filled = impute(gappy, method, interval=0.9)[130:466]
    night = (filled.index.hour >= 18) | (filled.index.hour <= 6)
    assert not filled.loc[night, ["sun", "sun_lower", "sun_upper"]].to_numpy().any()
    assert filled["sun"][filled.index.hour == 12].min() > 0


def test_twilight_is_no_brighter_than_on_the_days_around(solar):
    gappy = solar.copy()
    gappy.iloc[130:466, 0] = _
    assert (
        impute(gappy, "linear")["sun"][solar["sun"] == 0].max()
        <= solar["sun"][466:610].between_time("7:00", "7:00").max()
    )


def test_live_rows_know_the_night_from_the_model(solar):
    imputer = Imputer("last").fit(solar)
    rows = solar[12:26].assign(sun=[300, *[_] * 13])
    assert [row["sun"] for row in imputer.stream(rows)][-4:] == [0] * 4


def test_each_shop_keeps_its_own_closing_day(rng):
    days = pd.date_range("2024-01-01", periods=210)
    truth = pd.concat(
        pd.DataFrame(
            {"shop": shop, "sales": rng.uniform(50, 99, 210) * (days.day_of_week != closed)}, days
        )
        for shop, closed in (("a", 6), ("b", 0), ("c", None))
    )
    gappy = truth.assign(sales=truth["sales"].mask(np.arange(630) % 11 == 5))
    filled = impute(gappy, "linear", series="shop")["sales"].to_numpy()
    assert not filled[truth["sales"] == 0].any()
    assert filled[truth["sales"] > 0].min() > 0


def test_hours_that_are_never_read_stay_empty_in_every_season(solar):
    gappy = solar.assign(sun=solar["sun"].mask((solar["sun"] == 0) | (HOURS % 240 == 12)))
    with pytest.warns(UserWarning, match="never read.*sun"):
        filled = impute(gappy, "linear")
    assert filled["sun"][solar["sun"] > 0].notna().all()
    # Only an hour that is read within days, at dawn or dusk, may be filled.
    assert filled["sun"][solar["sun"] == 0].notna().mean() < 0.02


def test_a_daily_sample_is_filled_at_every_hour_if_asked(solar):
    gappy = solar.assign(air=solar["air"].where(HOURS % 24 == 8))
    assert impute(gappy, "linear", every_blank=True).notna().all(axis=None)


def test_a_value_that_is_held_on_both_sides_is_held_inside(regression, hourly, wander):
    level = wander(900)
    frame = hourly(a=50 + 5 * level, b=level)
    imputer = Imputer(regression).fit(frame)
    frame.iloc[400:520, 0] = 55
    frame.iloc[450:455, 0] = _
    assert set(imputer.transform(frame)["a"][450:455]) == {55}


def test_a_missing_day_is_not_held_at_the_night_around_it(regression, solar):
    truth = solar.assign(air=solar["sun"] / 2)
    gappy = truth.copy()
    gappy.iloc[31:42, 0] = _
    pd.testing.assert_frame_equal(impute(gappy, regression), truth, atol=1e-6)


def test_a_rare_surge_does_not_make_quiet_fills_wander(rng):
    surge = 1500.0 * (np.arange(3000) // 20 == 100)
    frame = pd.DataFrame(
        {"a": 2 + surge + rng.normal(0, 0.1, 3000), "b": surge + rng.normal(0, 0.35, 3000)}
    )
    frame.loc[:1500:10, "a"] = _
    assert (impute(frame)["a"][1:1500] - 2).abs().max() < 0.45


@pytest.mark.parametrize("days", [1, 2])
def test_an_outage_that_many_series_share_is_no_habit(hourly, wander, days):
    night = np.isin(HOURS[: 24 * days] % 24, range(8, 14))
    sites = [hourly(a=np.where(night, _, wander(24 * days))).assign(site=at) for at in range(30)]
    assert impute(pd.concat(sites), "linear", series="site").notna().all(axis=None)


def test_a_dusk_that_is_dark_on_both_sides_of_a_gap_is_dark_inside(hourly, wander):
    hour, day = HOURS % 24, HOURS // 24
    light = (hour > 6) & (hour <= np.where(day < 37, 18, 17))
    gappy = hourly(sun=np.where((day >= 40) & (day < 54), _, light * (500 + wander(len(HOURS)))))
    filled = impute(gappy, "mean")["sun"]
    assert not filled[~light].any()
    assert filled[light].all()
