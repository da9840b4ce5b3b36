import numpy as np
import pandas as pd
import pytest

from kerasimpute import Imputer, describe, evaluate, impute
from kerasimpute.pipeline import windows

_ = np.nan
ROWS = np.arange(1500)


@pytest.fixture
def mast(hourly, wander, rng):
    wind = 9 + 2 * wander(1500)
    frame = hourly(**{name: wind + rng.normal(0, 0.1, 1500) for name in "ab"}).round(2)
    frame.iloc[601:610, 0] = frame.iloc[700:720, 1] = frame.iloc[5::50, 0] = _
    return frame


@pytest.mark.parametrize(
    ("fault", "rows", "value", "settings"),
    [
        ("outlier", ROWS == 600, -40, {}),
        ("outlier", (ROWS == 710) | (ROWS == 711), 45, {}),
        (
            "outlier",
            (ROWS == 600) | (ROWS == 610),
            np.where(ROWS == 600, -40, -90)[:, None] * [1, 1],
            {},
        ),
        ("outlier", ROWS % 50 == 4, 850, {}),
        ("outlier", ROWS % 5 < 2, 1e9, {}),
        ("outlier", (ROWS > 500) & (ROWS < 601), -1e9, {}),
        ("stuck", (ROWS > 660) & (ROWS < 750), 0.2, {}),
        ("stuck", (ROWS > 660) & (ROWS < 750), 850, {}),
        ("out_of_bounds", ROWS == 600, 30, {"bounds": {"a": (0, 25)}}),
    ],
)
def test_a_suspect_reading_is_kept_and_counted_but_steers_nothing(
    regression, mast, fault, rows, value, settings
):
    cells = rows[:, None] & [True, False] & mast.notna()
    faulty, gaps = mast.mask(cells, value), mast.isna()
    if fault == "stuck":
        gaps &= ~(rows[:, None] & [True, False])  # those hold the stuck value
    expected = impute(mast.mask(cells), regression, **settings)
    filled = impute(faulty, regression, **settings)
    pd.testing.assert_frame_equal(filled[gaps], expected[gaps])
    pd.testing.assert_frame_equal(filled[faulty.notna()], faulty)
    counts = describe(faulty, **settings).columns.drop(columns="kind")
    assert counts.to_numpy().sum() == counts[fault]["a"] == cells["a"].sum()

    cleaned = impute(faulty, regression, clean=True, **settings)
    pd.testing.assert_frame_equal(cleaned[["a", "b"]], expected)
    assert cleaned["a_filled"].equals(cells["a"] | mast["a"].isna())


@pytest.mark.parametrize(
    "change",
    [
        lambda a: a + 400 * np.exp(-(((ROWS - 600) / 3) ** 2)),
        lambda a: a + 1e4 * (ROWS > 600),
        lambda a: a * ((ROWS < 500) | (ROWS > 650)),
        lambda a: np.maximum(a, 7),
        lambda a: np.where(ROWS == 600, 60, np.maximum(a - 11, 0)),
        lambda a: a.round(),
        lambda a: np.exp(a),
    ],
    ids=["storm", "step", "shutdown", "calm", "shower", "coarse", "heavy tail"],
)
def test_real_events_are_valid(mast, change):
    assert not describe(mast.apply(change)).columns.drop(columns="kind").to_numpy().any()


@pytest.mark.parametrize("order", [1, -1])
def test_a_sensor_that_dies_on_a_glitch_is_not_held_at_it(mast, order):
    readings = np.array([*mast["b"][:200], -40, _, _])[::order]
    assert impute(readings, "linear")[::order][-1] == mast["b"].iloc[199]


def test_an_outlier_beyond_the_window_steers_nothing(mast, monkeypatch):
    monkeypatch.setattr(windows, "WINDOW_CELLS", 1)
    mast.iloc[200, 0], mast.iloc[201:900, 0] = 1e9, _
    assert impute(mast, "linear")["a"][201:900].max() < 20


def test_a_meter_that_drops_out_is_filled_from_where_it_was():
    filled = impute(pd.Series([*range(5000, 5030), 0, 0, _, *range(5033, 5060)]), "linear")
    assert filled[32] == 5032


def test_a_suspect_reading_is_no_truth_to_score_by(mast):
    mast.iloc[::7, 0] = 1e9
    assert evaluate(mast, "linear").by_column["rmse"]["a", "linear"] < 2


def test_a_live_glitch_steers_nothing(mast):
    imputer = Imputer("linear").fit(mast)
    mast.iloc[600, 0] = -40
    live = pd.DataFrame(imputer.stream(mast[500:650], delay=20))
    pd.testing.assert_frame_equal(
        live, imputer.transform(mast)[500:650], check_freq=False, check_index_type=False
    )
    assert live["a"][101:110].min() > 0


def test_a_live_outlier_before_a_long_gap_steers_nothing(mast):
    imputer = Imputer("last").fit(mast)
    mast.iloc[100, 0], mast.iloc[101:, 0] = 1e9, _
    assert pd.DataFrame(imputer.stream(mast[:450]))["a"][101:].max() < 20
