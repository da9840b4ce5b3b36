import numpy as np
import pandas as pd
import pytest

from kerasimpute import DataError, Imputer

_ = np.nan


@pytest.fixture
def frame():
    times = pd.date_range("2024-03-01", periods=8, freq="h").delete(4)
    return pd.DataFrame(
        {"time": times, "a": [_, 2, 3, _, 6, 7.25, _], "b": [1 / 3, _, 1, 2, 4, _, 6]}
    )


@pytest.mark.parametrize("settings", [{}, {"flags": True, "interval": 0.8}, {"columns": "b"}])
def test_rows_come_back_as_from_transform(frame, settings):
    imputer = Imputer(**settings).fit(frame)
    live = pd.DataFrame(imputer.stream(frame.to_dict("records")))
    pd.testing.assert_frame_equal(live, imputer.transform(frame))


def test_the_time_may_be_the_index(frame):
    frame = frame.set_index("time").rename_axis(None)
    imputer = Imputer().fit(frame)
    pd.testing.assert_frame_equal(pd.DataFrame(imputer.stream(frame)), imputer.transform(frame))


def test_each_row_comes_back_before_the_next_is_asked_for(frame):
    live = Imputer("last").fit(frame).stream()
    assert live.delay == 0
    assert live.push({"a": 5, "site": "x, y"})[0]["a"] == 5
    assert live.push({"a": -9999, "b": 2, "site": None}) == [{"a": 5, "b": 2, "site": None}]
    assert live.push({"a": None, "b": None}) == [{"a": 5, "b": 2}]
    assert live.close() == []
    assert live.counts.filled == {"a": 2, "b": 2}


def test_bare_numbers_wait_for_the_delay():
    live = Imputer("linear").fit([[1.0], [2.0]]).stream(delay=1)
    row = np.empty(1)
    ready = []
    for row[0] in (1, _, 4):
        ready.append(np.ravel(live.push(row)).tolist())
    assert ready == [[1], [], [2.5, 4]]
    with pytest.raises(DataError, match="one number for each"):
        live.push([1, 2])


def test_a_row_from_the_past_is_refused(frame):
    with pytest.raises(DataError, match="oldest first"):
        list(Imputer().fit(frame).stream(frame[::-1]))


def test_rows_of_text_and_of_mixed_types_are_read_alike():
    live = Imputer("last").fit(pd.DataFrame({"a": [1.0, 2], "b": [1.0, 2]})).stream()
    live.push({"time": np.datetime64("2024-03-01T00:00"), "a": "1.5", "b": np.float32(2)})
    row = live.push({"time": pd.Timestamp("2024-03-01 01:00"), "a": None, "b": "NA"})[0]
    assert (row["a"], row["b"]) == (1.5, 2)
    with pytest.raises(DataError, match="row 3: 'ERR' in b"):
        live.push({"time": pd.Timestamp("2024-03-01 02:00"), "a": 1, "b": "ERR"})


def test_readings_are_not_rounded_on_the_way():
    live = Imputer("last").fit([[1.0], [2.0]]).stream()
    live.push([1.0])
    assert live.push([1 / 3])[0][0] == 1 / 3
    assert live.push([_])[0][0] == pytest.approx(1 / 3, rel=1e-6)


def test_a_fine_reading_beside_a_gap_is_untouched():
    live = Imputer("last", flags=True).fit(pd.DataFrame({"a": [1.0, 2], "b": [1.0, 2]})).stream()
    live.push({"a": 101325.1, "b": 1})
    row = live.push({"a": 101325.123456, "b": None})[0]
    assert row == {"a": 101325.123456, "b": 1, "a_filled": False, "b_filled": True}


def test_rows_pushed_together_come_back_as_one_by_one(frame):
    both = pd.concat([frame.assign(site="A"), frame.assign(site="B", a=-frame["a"])])
    both = both.sort_values("time", kind="stable")
    imputer = Imputer("linear", series="site", flags=True).fit(both)
    live = imputer.stream(delay=1)
    rows = [row for _, tick in both.groupby("time") for row in live.push_many(tick)]
    assert live.push_many([]) == []
    pd.testing.assert_frame_equal(
        pd.DataFrame(rows + live.close()), pd.DataFrame(imputer.stream(both, delay=1))
    )


def test_a_bad_cell_among_rows_pushed_together_is_named():
    live = Imputer("last").fit(pd.DataFrame({"a": [1.0, 2]})).stream()
    with pytest.raises(DataError, match="row 3: 'ERR' in a"):
        live.push_many([{"a": 1}, {"a": "NA"}, {"a": "ERR"}, {"a": 2}])
