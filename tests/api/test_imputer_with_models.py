"""The Python interface on real trained models."""

import pickle

import numpy as np
import pandas as pd
import pytest

import kerasimpute
from kerasimpute.core.gaps import interpolate
from kerasimpute.pipeline import windows

_ = np.nan


@pytest.fixture(scope="module")
def bridge(bridge_onnx):
    return kerasimpute.load(bridge_onnx)


def test_saving_loading_and_pickling_change_no_fill(bridge_keras, bridge, training_table, tmp_path):
    imputer = kerasimpute.load(bridge_keras)
    filled = imputer.transform(training_table)
    imputer.save(tmp_path / "again.keras")
    copy = pickle.loads(pickle.dumps(kerasimpute.load(tmp_path / "again.keras")))
    pd.testing.assert_frame_equal(copy.transform(training_table), filled, check_exact=True)
    assert ((bridge.transform(training_table) - filled).abs() < 0.01 * filled.std()).all(axis=None)


def test_series_of_any_length_are_filled_and_never_touch(bridge_onnx, complete_table):
    def sites(shift):
        parts = [complete_table[:rows].assign(site=rows) for rows in (5, 24, 53)]
        for part in parts:
            part.iloc[-1, 0] = _
        parts[1]["temperature"] += shift
        return kerasimpute.load(bridge_onnx, series="site").transform(pd.concat(parts))

    filled, moved = sites(0), sites(900)
    assert filled["site"].value_counts().to_dict() == {5: 5, 24: 24, 53: 53}
    assert filled.notna().all(axis=None)
    pd.testing.assert_frame_equal(filled.query("site != 24"), moved.query("site != 24"))


def test_an_outage_of_every_column_gets_a_wide_interval(bridge_onnx, complete_table):
    gappy = complete_table[:300].copy()
    gappy.iloc[100:206] = gappy.iloc[50, 0] = _
    filled = kerasimpute.load(bridge_onnx, interval=0.9).transform(gappy)
    widths = (filled["temperature_upper"] - filled["temperature_lower"]).to_numpy()
    assert np.isfinite(filled).all(axis=None)
    assert widths[150] > 2 * widths[50] > 0
    assert filled["rain_lower"].min() == 0


def across_a_seam(imputer, truth, gap):
    """Temperature in a gap that starts in one window and ends in another; then with no windows."""
    gappy = truth.copy()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(windows, "WINDOW_CELLS", 1)
        start = windows.window_rows(imputer.model_.metadata) - 5
        gappy[start : start + gap, :2] = _
        in_windows = imputer.transform(gappy)
    fills = in_windows, imputer.transform(gappy), interpolate(gappy), truth
    return (table[start - 1 : start + gap + 1, 0] for table in fills)


def test_a_short_gap_shows_no_sign_of_the_seam(bridge, complete_table):
    in_windows, whole, *_ = across_a_seam(bridge, np.tile(complete_table[:888], (4, 1)), 10)
    np.testing.assert_allclose(in_windows, whole, atol=0.02)


def test_a_gap_longer_than_a_window_is_filled_as_well_as_in_one_piece(bridge, complete_table):
    *fills, truth = across_a_seam(bridge, np.tile(complete_table[:888], (8, 1)), 4000)
    in_windows, whole, linear = (np.sqrt(np.mean((fill - truth) ** 2)) for fill in fills)
    assert in_windows < 1.05 * min(whole, linear)


def test_ratai_streams_with_no_delay_and_as_on_the_whole_table(ratai_onnx, training_table):
    imputer, table = kerasimpute.load(ratai_onnx), training_table[:60]
    live = imputer.stream()
    rows = [live.push(row) for _, row in table.iterrows()]
    assert {len(ready) for ready in rows} == {1}
    difference = pd.DataFrame([ready[0] for ready in rows]) - imputer.transform(table)
    assert (difference.abs() < 1e-3 * table.std()).all(axis=None)
