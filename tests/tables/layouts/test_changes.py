import numpy as np
import pandas as pd
import pytest

import kerasimpute


def stage(seed, pace=0.6, rows=1500):
    walk = np.random.default_rng(seed).normal(0, pace, rows).cumsum().round() / 100 + 4
    return pd.Series(
        walk.round(2), pd.date_range("2024", periods=rows, freq="15min", name="time"), name="stage"
    )


@pytest.mark.parametrize("pace", [0.3, 0.6, 2])
@pytest.mark.parametrize("seed", range(3))
def test_a_log_of_changes_is_held_and_rows_lost_at_random_are_not(read, fill, seed, pace):
    whole = stage(seed, pace)
    log = whole[whole.diff() != 0]
    assert fill(log.to_csv(float_format="%.2f")) == whole[: log.index[-1]].to_csv(
        float_format="%.2f"
    )
    lossy = whole[np.random.default_rng(seed).random(len(whole)) > 0.4]
    assert np.isnan(read(lossy.to_csv()).panel.values[:]).mean() > 0.3


def test_an_empty_cell_begins_a_gap_and_hold_can_be_stated(fill, read):
    content = "step,a,b\n1,1,1\n2,2,2\n3,2,3\n6,,6\n8,8,8\n9,8,9\n"
    rows = "4,2,4\n5,2,5\n6,4,6\n7,6,7\n"
    assert fill(content, hold=("a",)) == content.replace("6,,6\n", rows)
    log = stage(0)[stage(0).diff() != 0].to_csv()
    assert np.isnan(read(log, hold=("none",), step="15min").panel.values[:]).any()


def test_a_setpoint_among_other_tags_is_held():
    times = pd.date_range("2024", periods=400, freq="min")
    changes = np.sort(np.random.default_rng(0).choice(400, 30, replace=False))
    rows = [(time, "temp", np.sin(at / 9)) for at, time in enumerate(times)]
    rows += [(times[at], "setpoint", [55.0, 72.5, 60.0][nth % 3]) for nth, at in enumerate(changes)]
    long = pd.DataFrame(rows, columns=["time", "tag", "value"])
    with pytest.warns(UserWarning, match="only changes are logged of setpoint"):
        wide = kerasimpute.impute(long, "linear", resample="1min").set_index("time")
    held = long[400:].set_index("time")["value"].reindex(times).ffill().dropna()
    np.testing.assert_array_equal(wide["setpoint"][held.index], held)
