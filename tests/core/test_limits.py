import numpy as np
import pytest

from kerasimpute.core.limits import Limits, angle_limits, infer_limits, outliers, wrap
from kerasimpute.datasets import weather

ANGLE = Limits(0, 360, circular=True)


def noise(scale=1.0, rows=2000):
    return np.random.default_rng(0).normal(0, scale, rows)


def test_real_weather():
    newark = weather().query("origin == 'EWR'")
    limits = {
        name: infer_limits(newark[name].to_numpy(float)) for name in newark.select_dtypes("number")
    }
    assert [name for name in limits if limits[name].circular] == ["wind_dir"]
    assert limits["humid"] == Limits(0, 100)
    assert limits["visib"] == Limits(0, 10)
    assert limits["precip"] == Limits(0)
    assert limits["dewp"] == Limits()


@pytest.mark.parametrize(
    ("readings", "limits"),
    [
        ([5, 1, 0, np.nan, 0], Limits(0)),
        ([-1, 2, 3], Limits()),
        ([0, 1, 1, np.nan, 0], Limits(0, 1, binary=True)),
        ([0, 1, 1, 1e9, 0], Limits(0, 1, binary=True)),
        ([2, 2, np.nan, 2], Limits(2, 2)),
        ([np.nan, np.nan], Limits()),
        (np.maximum(noise(), -1), Limits(-1)),
        ([3, 4, -1e9, 5, 6], Limits(0)),
    ],
)
def test_limits_are_what_the_readings_show(readings, limits):
    assert infer_limits(np.array(readings, float)) == limits


@pytest.mark.parametrize(
    "degrees",
    [
        np.array([350, np.nan, 10]),
        noise(20) % 360,
        noise(15).cumsum() % 360,
        np.arange(500) * 1.1 % 360,
        (noise(30).cumsum() / 45).round() * 45 % 360,
        (240 + noise(80)) % 360,
    ],
    ids=["three rows", "northerly", "veering", "one crossing", "compass points", "light wind"],
)
def test_angles_are_found(degrees):
    assert infer_limits(degrees) == ANGLE


def test_signed_angles_keep_their_turn():
    assert infer_limits(wrap(noise(15).cumsum())) == Limits(-180, 180, circular=True)
    assert angle_limits(np.array([350, -1, 200, 10.0])) == ANGLE


@pytest.mark.parametrize(
    "readings",
    [
        np.where(np.arange(2000) // 50 % 2, 350 + noise(), 0),
        np.where(np.arange(2000) // 50 % 2, 345, 8) + noise(),
        np.where(np.arange(2000) // 50 % 2, 170, -170) + noise(),
        np.where(np.arange(2000) == 700, 359.9, np.abs(noise(5))),
        180 + 180 * np.sin(np.arange(2000) / 20),
        np.arange(730.0) % 365 + 1,
    ],
    ids=["on and off", "two loads", "square wave", "one spike", "sine", "day of year"],
)
def test_other_columns_within_a_turn_are_no_angles(readings):
    assert not infer_limits(readings).circular


@pytest.mark.parametrize("usual", [noise(), np.full(9, 2.0), np.array([3.0, 5.0])])
@pytest.mark.parametrize("far", [1e9, -1e9])
def test_one_outlier_is_found(usual, far):
    assert np.flatnonzero(outliers(np.append(usual, far))).tolist() == [len(usual)]


@pytest.mark.parametrize(
    "readings",
    [
        np.append(np.zeros(500), 40.0),
        np.append(np.zeros(500), [0.2, 0.4, 1.0, 25.0]),
        np.exp(noise(1.5)),
        noise() + 1e4 * (np.arange(2000) > 1500),
    ],
    ids=["one shower", "a storm", "heavy tail", "step change"],
)
def test_rare_but_real_readings_are_no_outliers(readings):
    assert not outliers(readings).any()


@pytest.mark.parametrize(("start", "low"), [(170, -180), (350, 0)])
def test_a_track_across_the_end_of_the_turn_is_an_angle(start, low):
    track = wrap(start + np.arange(300) * 0.07, low)
    track[135:150] = np.nan
    assert infer_limits(track) == Limits(low, low + 360, circular=True)


def test_directions_in_tens_have_a_turn_of_36_but_counts_and_temperatures_have_none():
    assert infer_limits(np.ceil(noise(3).cumsum() % 36)).turn == 36
    counts = np.abs(noise(10)).round().clip(0, 36)
    for other in (counts, (18 + 18 * np.sin(np.arange(2000) / 9)).round(), np.arange(900.0) % 37):
        assert not infer_limits(other).circular


def test_a_percentage_has_a_ceiling_and_a_temperature_that_nears_100_has_none():
    rng = np.random.default_rng(0)
    assert infer_limits(99 * rng.beta(4, 1.5, 2000)).high == 100
    fahrenheit = rng.normal(70, 9, 2000)
    assert infer_limits(fahrenheit - fahrenheit.max() + 99.5).high == np.inf
    assert infer_limits(np.linspace(0, 99.9, 2000)).high == np.inf
