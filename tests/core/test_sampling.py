import numpy as np

from kerasimpute.core.panel import Panel
from kerasimpute.core.rows import SpooledRows
from kerasimpute.core.sampling import sample_panel


def test_a_long_panel_is_sampled_from_end_to_end_without_joining_series():
    rows = np.arange(200_000.0)
    values = SpooledRows(2)
    values.append(np.column_stack([rows, np.where(rows == 77_777, 1, np.nan)]))
    edges = np.arange(0, 200_001, 1000)
    sample = sample_panel(Panel(("row", "rare"), values, edges, range(200), rows), cells=20_000)

    taken = sample.values[:, 0]
    assert 16_000 < sample.values.size < 22_000
    assert (taken[0], taken[-1]) == (0, 199_999)
    assert np.nansum(sample.values[:, 1]) == 1
    np.testing.assert_array_equal(sample.clock, taken)
    for series, block in zip(sample.series, np.split(taken, sample.edges[1:-1]), strict=True):
        assert set(np.diff(block)) <= {1}
        assert set(block // 1000) == {series}


def test_a_small_panel_is_kept_whole():
    values = np.arange(12.0).reshape(6, 2)
    sample = sample_panel(Panel(("a", "b"), values, np.array([0, 2, 6]), "xy"), cells=12)
    np.testing.assert_array_equal(sample.values, values)
    assert sample.edges.tolist() == [0, 2, 6]
