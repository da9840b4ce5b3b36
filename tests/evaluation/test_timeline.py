import base64
import zlib
from dataclasses import replace

import numpy as np
import pytest

from kerasimpute.core import rows
from kerasimpute.core.panel import Fills
from kerasimpute.evaluation import timeline
from kerasimpute.evaluation.gap_cells import gaps_holding
from kerasimpute.evaluation.marks import Marks
from kerasimpute.tables.axis import TimeAxis


def chart(panel, decimals=0, wanted=()):
    filled = np.nan_to_num(panel.values, nan=-7)
    fills = Fills(filled, filled - 1, filled + 1, outcomes=np.isnan(panel.values).astype("int8"))
    page = timeline.Timeline(
        Marks(panel, panel.values), fills, TimeAxis(), [decimals], wanted
    ).packed()
    fields = {
        name: np.frombuffer(zlib.decompress(base64.b64decode(text)), "<f8")
        for name, text in page["fields"].items()
    }
    return page, fields


@pytest.mark.parametrize("decimals", [3, -1])
def test_a_small_table_keeps_every_row_and_its_detail(panel_of, decimals):
    values = [101325.123, np.nan, 101325.131]
    page, fields = chart(panel_of(values), decimals)
    unit = 10.0 ** page["decimals"][0]
    np.testing.assert_array_equal(fields["readingLow"] / unit, values)
    np.testing.assert_array_equal(fields["fillLow"] / unit, [np.nan, -7, np.nan])


def test_pooling_keeps_a_spike_and_a_lone_gap_and_parts_the_series(panel_of, monkeypatch):
    monkeypatch.setattr(timeline, "MOST_CELLS", 200)
    values = np.zeros(1000)
    values[[333, 777]] = 50, np.nan
    page, fields = chart(panel_of(values, starts=(0, 335)))
    assert (page["pool"], page["edges"]) == (10, [0, 34, 101])
    assert np.flatnonzero(fields["readingHigh"] == 50).tolist() == [33]
    assert np.flatnonzero(fields["bandHigh"] == -6).tolist() == [78]
    assert fields["missing"].sum() == pytest.approx(0.1)


def test_of_too_many_series_the_gappiest_are_charted(panel_of, monkeypatch):
    monkeypatch.setattr(timeline, "MOST_SERIES", 2)
    page, fields = chart(panel_of([1, np.nan, 1, 1, np.nan, np.nan], starts=(0, 2, 4)))
    assert page["series"] == ["0", "2"]
    assert fields["bySeries"].tolist() == [0.5, 1]
    page, _ = chart(panel_of([1, np.nan, 1, 1, np.nan, np.nan], starts=(0, 2, 4)), wanted=[1])
    assert (page["series"], page["opening"]) == (["1", "2"], 0)


def test_a_band_across_north_stays_around_its_fill():
    lower, upper = timeline.unrolled_band(*np.array([[5, 355], [345, 335], [25, 15]]))
    assert (lower.tolist(), upper.tolist()) == ([-15, 335], [25, 375])


def test_a_row_where_no_reading_was_due_is_no_gap(panel_of):
    due = np.array([[True], [False], [True], [False], [True]])
    _, fields = chart(replace(panel_of([1, np.nan, 2, np.nan, np.nan]), due=due))
    assert fields["missing"].tolist() == [0, 0, 0, 0, 1]
    assert np.flatnonzero(fields["fillLow"] == -7).tolist() == [4]


def test_a_series_with_a_suspect_reading_is_charted_before_a_gappy_one(panel_of, monkeypatch):
    monkeypatch.setattr(timeline, "MOST_SERIES", 1)
    panel = panel_of([np.nan, np.nan, 1, 99], starts=(0, 2))
    page, _ = chart(replace(panel, faults=np.array([[0], [0], [0], [2]], np.int8)))
    assert page["series"] == ["1"]
    assert [page["marked"][name] for name in ("series", "first", "low")] == [[0], [2], [99]]


@pytest.mark.parametrize("seed", range(5))
def test_marks_and_gaps_are_counted_alike_whatever_the_chunks(panel_of, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random((90, 2)) < 0.5, np.nan, rng.normal(size=(90, 2)))
    faults = (rng.integers(3, size=(30, 2)).repeat(3, axis=0) * ~np.isnan(values)).astype("int8")
    panel = replace(panel_of(values, starts=(0, 40)), faults=faults)
    chosen = np.isnan(values) & (rng.random(values.shape) < 0.7)
    whole = Marks(panel, values).runs
    assert whole["readings"].sum() == np.count_nonzero(faults) > len(whole)

    monkeypatch.setattr(rows, "CHUNK_CELLS", 6)
    assert Marks(panel, values).runs.equals(whole)
    parts = [np.array(part) for part in gaps_holding(panel, lambda span: chosen[span])]
    gaps = np.hstack(parts).T
    assert len(parts) > 1 and gaps[:, 3].sum() == chosen.sum()
    assert all(chosen[at : at + size, column].sum() == count for column, at, size, count in gaps)
