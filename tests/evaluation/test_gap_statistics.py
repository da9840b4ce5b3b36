from unittest import mock

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from kerasimpute.core import rows
from kerasimpute.core.gaps import gap_lengths
from kerasimpute.core.panel_gaps import length_at_each_cell
from kerasimpute.evaluation import gap_statistics

nan = np.nan


def test_counts_each_columns_gaps_by_length(panel_of):
    values = np.ones((20, 2))
    values[[0, 3, 4, 5], 0] = nan
    values[8:12, 0] = nan
    totals, by_length = gap_statistics.count_gaps(panel_of(values))
    assert totals.loc["c0"].tolist() == [12, 8, 0.4, 3, 4]
    assert totals.loc["c1"].tolist() == [20, 0, 0, 0, 0]
    assert by_length.loc["c0"].tolist() == [1, 1, 1, 0, 0, 0]


def test_a_gap_stops_at_the_end_of_its_series(panel_of):
    totals, _ = gap_statistics.count_gaps(panel_of([1, nan, nan, nan, 1], starts=(0, 3)))
    assert totals.loc["c0", ["gaps", "longest"]].tolist() == [2, 2]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(arrays(bool, (17, 2)), st.sets(st.integers(1, 16)), st.integers(1, 40))
def test_lengths_do_not_depend_on_the_chunks(panel_of, known, cuts, chunk_cells):
    panel = panel_of(np.where(known, 1.0, nan), starts=(0, *sorted(cuts)))
    with mock.patch.object(rows, "CHUNK_CELLS", chunk_cells):
        lengths = length_at_each_cell(panel)
    expected = np.vstack([gap_lengths(series) for series in np.split(known, sorted(cuts))])
    np.testing.assert_array_equal(lengths, expected)
