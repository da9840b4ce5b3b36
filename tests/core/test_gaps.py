import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from kerasimpute.core.gaps import gap_lengths, interpolate, runs

NAN = np.nan
gappy = arrays(
    float,
    array_shapes(min_dims=2, max_dims=2, max_side=9),
    elements=st.floats(-1e3, 1e3) | st.just(NAN),
)


def test_gaps_are_found_and_measured():
    missing = np.isnan([[NAN, 4, NAN, NAN, 7, NAN]]).T
    assert gap_lengths(~missing)[:, 0].tolist() == [1, 0, 2, 2, 0, 1]
    assert [part.tolist() for part in runs(missing)] == [[0, 0, 0], [0, 2, 5], [1, 2, 1]]


@settings(derandomize=True, deadline=None)
@given(gappy)
def test_interpolation_matches_pandas(values):
    expected = pd.DataFrame(values).interpolate(limit_direction="both")
    np.testing.assert_allclose(interpolate(values), expected, atol=1e-9)
