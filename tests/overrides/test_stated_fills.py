import numpy as np
import pandas as pd
import pytest

import kerasimpute
from kerasimpute import DataError


@pytest.fixture
def gappy(river):
    river.loc[50:55, ["level", "flow"]] = np.nan
    return river


def test_absent_days_count_as_zero_with_no_error_bar():
    sold = np.random.default_rng(0).poisson(2, 200)
    table = pd.DataFrame({"day": pd.date_range("2024", periods=200), "units": sold})[sold > 0]
    result = kerasimpute.run(table, fill={"units": 0}, add_rows=True)
    assert result.to_frame()["units"].tolist() == np.trim_zeros(sold).tolist()
    assert set(result.cells["outcome"]) == {"user value"}
    total = result.totals(sum="units").iloc[0]
    assert total["units"] == total["units_lower"] == total["units_upper"] == sold.sum()


@pytest.mark.parametrize("choice", ["last", "linear"])
def test_one_column_takes_a_simple_fill_and_the_others_the_models(gappy, choice):
    filled = kerasimpute.impute(gappy, fill={"level": choice}, interval=0.9)
    simple = kerasimpute.impute(gappy, choice, interval=0.9)
    pd.testing.assert_frame_equal(filled.filter(like="level"), simple.filter(like="level"))
    assert filled["flow"].equals(kerasimpute.impute(gappy)["flow"])


def test_none_leaves_a_column_and_a_max_gap_still_holds(gappy):
    filled = kerasimpute.impute(gappy, "linear", fill={"level": "none"})
    assert filled.isna().sum().tolist() == [0, 6, 0]
    assert (
        kerasimpute.impute(gappy, "linear", fill={"level": 0}, max_gap=3)["level"].isna().sum() == 6
    )


@pytest.mark.parametrize(
    "fill", [{"level": "spline"}, {"depth": 0}, {"level": -1}, {"level": "nan"}]
)
def test_a_bad_choice_is_refused(gappy, fill):
    with pytest.raises(DataError, match="fill="):
        kerasimpute.impute(gappy, fill=fill, bounds={"level": (0, None)})
