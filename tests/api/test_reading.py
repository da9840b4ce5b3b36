import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import kerasimpute


def test_a_path_gives_a_frame_of_times_and_numbers(tmp_path):
    rows = ["10:00;007;1;1,5;a", "10:10;007;2;-9999;b", "10:30;007;4;4,5;c", "10:40;007;5;5,5;d"]
    (tmp_path / "in.csv").write_text(
        "time;id;record;t;note\n" + "".join(f"13.05.2024 {row}\n" for row in rows)
    )
    frame = kerasimpute.impute(tmp_path / "in.csv", "linear", flags=True)
    assert frame["time"].tolist() == [*pd.date_range("2024-05-13 10:00", periods=5, freq="10min")]
    assert frame["t"].tolist() == [1.5, 2.5, 3.5, 4.5, 5.5]
    assert frame["t_filled"].tolist() == [False, True, True, False, False]
    assert set(frame["id"]) == {"007"}
    with pytest.raises(kerasimpute.DataError, match="overwritten"):
        kerasimpute.impute(tmp_path / "in.csv", output=tmp_path / "in.csv")


def test_the_cure_for_a_file_is_a_keyword(tmp_path):
    (tmp_path / "in.csv").write_text('step,a\n1,"1,100"\n2,\n3,"1,300"\n')
    with pytest.raises(kerasimpute.DataError, match="decimal=','"):
        kerasimpute.impute(tmp_path / "in.csv")
    assert kerasimpute.impute(tmp_path / "in.csv", "linear", decimal=",")["a"][1] == 1.2


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(0)
    times = pd.date_range("2024-03-01", periods=3000, freq="h")
    frame = pd.DataFrame(rng.normal(size=(3000, 3)).cumsum(0), times, [*"abc"])
    frame = frame.mask(rng.random(frame.shape) < 0.2)
    return make_pipeline(kerasimpute.Imputer(), Ridge()).fit(frame, rng.random(3000)), frame


FEW = {
    "one": lambda frame: frame[:1],
    "far apart": lambda frame: frame.iloc[[5, 2900]],
    "every fiftieth": lambda frame: frame[:250:50],
    "a sample": lambda frame: frame.sample(7, random_state=0),
    "a shuffled split": lambda frame: frame.sample(frac=0.2, random_state=0),
    "a row twice": lambda frame: frame.iloc[[4, 4, 9]],
    "one time": lambda frame: frame[:3].set_axis(frame.index[[0, 0, 0]]),
    "decades apart": lambda frame: frame[:2].set_axis(pd.to_datetime(["1990", "2030"])),
    "off the grid": lambda frame: frame[:3].set_axis(
        pd.date_range("2025", periods=3, freq="97min")
    ),
    "all empty": lambda frame: frame[:2] * np.nan,
    "None": lambda frame: pd.DataFrame([{"a": None, "b": 1, "c": 2.5}]),
    "no times": lambda frame: frame[:3].reset_index(drop=True),
    "like a code": lambda frame: frame[:3].assign(a=[99.9, 1.0, 999.0]),
    "an array": lambda frame: frame[:2].to_numpy(),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", FEW)
def test_a_fitted_pipeline_accepts_any_few_rows(fitted, name):
    pipeline, frame = fitted
    rows = FEW[name](frame)
    assert np.isfinite(pipeline.predict(rows)).sum() == len(rows)
    given = np.asarray(rows, float)
    filled = np.asarray(pipeline[0].transform(rows), float)
    np.testing.assert_array_equal(filled[~np.isnan(given)], given[~np.isnan(given)])
