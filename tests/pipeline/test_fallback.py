import numpy as np
import pandas as pd
import pytest

from kerasimpute import Imputer, impute
from kerasimpute.backtest.fallback import BACKTEST_CELLS, BLOCK_ROWS
from kerasimpute.core.metadata import Metadata
from kerasimpute.core.outcomes import Outcome
from kerasimpute.core.panel import Panel
from kerasimpute.core.sampling import even_blocks, take_blocks

_ = np.nan


def gappy(frame, rng):
    return frame.mask(rng.random(frame.shape) < 0.1)


@pytest.fixture
def summer(hourly, wander, rng):
    air = 20 + 3 * wander(600)
    return hourly(air=air, humidity=110 - 3 * air + rng.normal(0, 0.1, 600), heater=0)


def test_a_model_that_fits_is_left_alone(regression, summer, rng):
    holed = gappy(summer, rng)
    errors = [(impute(holed, method) - summer)["air"].std() for method in (regression, "linear")]
    assert errors[0] < 0.6 * errors[1]


def test_a_relation_that_changed_gives_way_to_the_line(regression, summer, wander, rng):
    imputer = Imputer(regression, interval=0.9).fit(summer)
    truth = summer.assign(humidity=50 + 9 * wander(600))
    holed = gappy(truth, rng)
    with pytest.warns(UserWarning, match=r"worse than a straight line.*air \d+, humidity"):
        filled = imputer.transform(holed)
    pd.testing.assert_frame_equal(filled[holed.columns], holed.interpolate(limit_direction="both"))
    covered = truth["air"].between(filled["air_lower"], filled["air_upper"])
    assert covered[holed["air"].isna()].mean() > 0.8

    live = imputer.stream(holed[:200])
    pd.testing.assert_series_equal(
        pd.DataFrame(live)["air"][70:190], filled["air"][70:190], check_index=False
    )
    assert set(live.counts.with_outcome(Outcome.FALLBACK)) == {"air", "humidity"}


def test_a_column_that_was_constant_neither_steers_nor_stays(regression, summer):
    imputer = Imputer(regression).fit(summer)
    imputer.model_.weights[2, :2] = 1  # as a network's untrained weights would be
    winter = summer.assign(heater=np.arange(600) // 20 % 2 * 1500.0)
    holed = winter.copy()
    holed.iloc[25:30, [0, 2]] = _
    pd.testing.assert_frame_equal(imputer.transform(holed), winter, atol=0.2)


def test_an_interval_that_is_too_narrow_is_widened(regression, summer, rng):
    imputer = Imputer(regression, interval=0.9).fit(summer)
    imputer.model_.spread /= 10
    holed = summer.assign(air=gappy(summer["air"], rng))
    filled = imputer.transform(holed)
    assert (
        summer["air"].between(filled["air_lower"], filled["air_upper"])[holed["air"].isna()].mean()
        > 0.8
    )


def test_in_an_outage_fills_stay_near_what_was_read(regression, summer):
    imputer = Imputer(regression).fit(summer)
    imputer.model_.mean[0] = 500
    holed = summer[:20].copy()
    holed.iloc[5:9] = _
    assert imputer.transform(holed)["air"].max() < summer["air"].max() + 1


@pytest.mark.parametrize("trained_on_all", [True, False])
def test_each_series_is_filled_in_its_own_scale(regression, wander, rng, trained_on_all):
    parts = []
    for size in (2, 200, 20_000):
        load = 10 + wander(300)
        parts.append(pd.DataFrame({"site": size, "a": size * load, "b": size**0.5 * (load + 5)}))
    truth = pd.concat(parts, ignore_index=True)
    holed = truth.assign(a=gappy(truth["a"], rng))
    imputer = Imputer(regression, series="site").fit(holed if trained_on_all else holed[300:600])
    assert (imputer.transform(holed)["a"] / truth["a"] - 1).abs().max() < 0.01


def test_a_column_that_a_series_lacks_is_in_scale_with_its_others(regression, wander):
    load = (10 + wander(600)) * np.repeat([1, 100, 10_000], 200)
    truth = pd.DataFrame({"site": np.repeat(list("abc"), 200), "a": load, "b": load / 2})
    filled = impute(
        truth.assign(b=truth["b"].mask(truth["site"] == "a")), regression, series="site"
    )
    assert (filled["b"] / truth["b"]).between(0.5, 2).all()


def test_a_quantity_that_only_rose_in_training_may_fall(regression, summer, rng):
    imputer = Imputer(regression).fit(summer.assign(heater=np.arange(600.0) ** 1.1))
    holed = summer.assign(heater=gappy(summer["air"] - 20, rng))
    with pytest.warns(UserWarning, match="straight line.*heater"):
        filled = imputer.transform(holed)
    pd.testing.assert_frame_equal(filled, holed.interpolate(limit_direction="both"))


def test_many_short_like_series_share_one_scale(rng):
    stays = (
        80
        + 15 * rng.normal(size=(200, 1, 1))
        + rng.normal(size=(200, 30, 1)) * rng.uniform(1, 9, (200, 1, 1))
    )
    assert not Imputer("linear").fit(stays).model_.metadata.profiles[0].scaled


def test_profiles_survive_saving(hourly):
    hours = np.arange(500)
    frame = hourly(
        today=hours % 24 * 0.5,
        sun=np.sin(hours * np.pi / 12).clip(0) * hours,
        mode=hours // 50 % 2 * 4,
    )
    metadata = (
        Imputer("linear", columns="sun")
        .fit(frame.assign(valve=np.where(hours // 9 % 2, "on", "off")))
        .model_.metadata
    )
    assert [its.kind for its in metadata.profiles] == ["counter", "quantity", "state", "state"]
    assert metadata.reading == {
        "labels": {"valve": ("off", "on")},
        "drivers": ("today", "mode", "valve"),
    }
    assert Metadata.from_strings(metadata.to_strings()) == metadata


@pytest.mark.parametrize("edges", [[0, 5], [0, 10**7], [0, 0, 3, 10**6], range(0, 10**6, 50)])
def test_the_sample_is_bounded_and_keeps_series_apart(edges):
    rows, edges = np.arange(edges[-1])[:, None], np.array(edges)
    sample = take_blocks(
        Panel(("a",), rows, edges, range(len(edges) - 1)),
        even_blocks(len(rows), BACKTEST_CELLS // 10, BLOCK_ROWS),
    )
    assert (
        0 < len(sample.values) <= BACKTEST_CELLS // 10 and (np.diff(sample.values[:, 0]) > 0).all()
    )
    for part in sample.split(sample.values):
        assert len(set(np.searchsorted(edges, part[:, 0], "right"))) <= 1
