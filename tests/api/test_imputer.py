import pickle
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import kerasimpute
from kerasimpute import DataError, Imputer, ModelError

_ = np.nan
impute = partial(kerasimpute.impute, method="linear")  # whose fills can be worked out by hand


@pytest.fixture
def frame():
    return pd.DataFrame(
        {
            "rain": [5, 1, 0, _, _, 0],
            "note": ["a", None, "c", "d", "e", "f"],
            "level": np.array([4, _, _, 7, _, 11], "float32"),
        },
        index=pd.date_range("2024-03-01", periods=6, freq="h", name="when"),
    )


def test_a_frame_comes_back_as_given_and_is_not_changed(frame):
    given = frame.copy()
    expected = frame.assign(rain=[5.0, 1, 0, 0, 0, 0], level=np.float32([4, 5, 6, 7, 9, 11]))
    pd.testing.assert_frame_equal(impute(frame), expected)
    pd.testing.assert_frame_equal(Imputer("linear").fit(frame).transform(frame), expected)
    pd.testing.assert_frame_equal(frame, given)


@pytest.mark.parametrize("shape", [(3,), (3, 1), (1, 3, 1)])
def test_an_array_keeps_its_shape(shape):
    np.testing.assert_array_equal(
        impute(np.reshape([1, _, 3], shape)), np.reshape([1, 2, 3], shape)
    )


def test_a_series_stays_a_series():
    pd.testing.assert_series_equal(impute(pd.Series([1, _, 3])), pd.Series([1.0, 2, 3]))


@pytest.mark.parametrize("max_gap", [1, "1h", pd.Timedelta(hours=1)])
def test_the_rules_are_those_of_the_command_line(frame, max_gap):
    filled = impute(frame, max_gap=max_gap, flags=True, interval=0.9, bounds={"level": (None, 11)})
    np.testing.assert_array_equal(filled["level"], [4, _, _, 7, 9, 11])
    assert filled["level_filled"].tolist() == [False] * 4 + [True, False]
    assert filled["level_lower"].iloc[4] < filled["level_upper"].iloc[4] == 11


@pytest.mark.parametrize(("missing", "middle"), [(None, 0), (0, 7), ([0], 7), ({"a": 0}, 7)])
def test_missing_codes(missing, middle):
    assert impute(pd.DataFrame({"a": [6.0, 0, 8]}), missing=missing)["a"][1] == middle


def test_infinity_and_minus_9999_never_reach_the_model():
    assert impute(np.array([3, np.inf, 5, -9999, 7])).tolist() == [3, 4, 5, 6, 7]


def test_a_value_that_might_be_a_code_does_not_pass_in_silence():
    with pytest.raises(DataError, match="missing='-200'"):
        impute(np.array([3, 4, -200, 5, _]))
    with pytest.warns(UserWarning, match="-200"):
        impute(np.array([-3, 4, -200, 5, _]))


def test_absent_rows_count_as_time_and_come_back_on_request():
    times = pd.to_datetime([f"2024-01-01 {time}" for time in ("08:00", "08:15", "09:00", "09:15")])
    frame = pd.DataFrame({"time": times, "a": [0, _, 4, 5]})
    assert impute(frame)["a"].tolist() == [0, 1, 4, 5]
    assert impute(frame, add_rows=True)["a"].tolist() == [0, 1, 2, 3, 4, 5]


def test_series_are_kept_apart():
    frame = pd.DataFrame({"site": list("ABABAB"), "a": [1, 900, 2, 901, _, 902]})
    assert impute(frame, series="site")["a"][4] == 2


def test_a_table_with_no_gaps_trains_nothing(monkeypatch):
    monkeypatch.setattr("kerasimpute.methods.networks.require_tensorflow", pytest.fail)
    values = np.random.default_rng(0).normal(size=(500, 2))
    np.testing.assert_array_equal(impute(values, method="bridge"), values)


def test_columns_are_found_by_name_and_absent_ones_are_named(frame):
    imputer = Imputer("linear").fit(frame)
    pd.testing.assert_frame_equal(
        imputer.transform(frame.iloc[:, ::-1]), impute(frame).iloc[:, ::-1]
    )
    with pytest.warns(UserWarning, match="absent.*level"):
        imputer.transform(frame[["rain"]])


def test_an_empty_column_keeps_its_place():
    values = np.array([[1, _, 10], [_, _, _], [3, _, 30]])
    np.testing.assert_array_equal(Imputer("linear").fit_transform(values)[1], [2, _, 20])


def test_arrays_and_frames_mix_by_position():
    frame = pd.DataFrame({"a": [1, _, 3], "b": [10, 30, _]})
    by_frame, by_array = (Imputer("mean", flags=True).fit(data) for data in (frame, frame.values))
    pd.testing.assert_frame_equal(by_array.transform(frame), by_frame.transform(frame))
    assert by_frame.transform(frame.values)[2].tolist() == [3, 20, 0, 1]
    assert by_array.get_feature_names_out().tolist() == ["x0", "x1", "x0_filled", "x1_filled"]


def test_another_step_is_refused(frame):
    imputer = Imputer("linear").fit(frame)
    for rows in (pd.date_range("2024", periods=30), pd.date_range("2024", periods=6, freq="min")):
        with pytest.raises(DataError, match="1 hour"):
            imputer.transform(pd.concat([frame] * (len(rows) // 6)).set_axis(rows))


def test_what_cannot_be_saved_says_why(frame, tmp_path):
    with pytest.raises(NotFittedError, match="call fit"):
        Imputer().save(tmp_path / "m.onnx")
    with pytest.raises(ModelError, match="fit on more rows"):
        Imputer("bridge").fit(frame).save(tmp_path / "m.onnx")


@parametrize_with_checks([Imputer("linear")])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_in_a_pipeline_with_set_output(frame):
    readings = frame[["rain", "level"]]
    pipeline = make_pipeline(Imputer("linear", flags=True), LinearRegression()).set_output(
        transform="pandas"
    )
    pipeline = pickle.loads(pickle.dumps(clone(pipeline).fit(readings, [4, 5, 6, 7, 9, 11])))
    np.testing.assert_allclose(pipeline.predict(readings), [4, 5, 6, 7, 9, 11], rtol=1e-5)
    names = ["rain", "level", "rain_filled", "level_filled"]
    assert (
        pipeline[0].get_feature_names_out().tolist() == list(pipeline[1].feature_names_in_) == names
    )
    with pytest.raises(DataError, match="same order"):
        pipeline.predict(readings[["level", "rain"]])


def test_import_is_light_and_scikit_learn_is_optional():
    script = """
import sys, kerasimpute
assert not {"numpy", "pandas", "keras", "tensorflow"} & set(sys.modules)
sys.modules["sklearn"] = None
filled = kerasimpute.Imputer().fit([[1.0], [3.0]]).transform([[1.0], [float("nan")], [3.0]])
print(filled[1, 0].round())
assert "keras" not in sys.modules
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "2.0\n"


def test_every_public_name_resolves():
    assert all(callable(getattr(kerasimpute, name)) for name in kerasimpute.__all__)
    assert not hasattr(kerasimpute, "nothing")
