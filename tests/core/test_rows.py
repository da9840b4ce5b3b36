import numpy as np
import pytest

from kerasimpute.core import rows


@pytest.mark.parametrize("seed", range(10))
def test_spooled_rows_behave_as_an_array_that_began_as_nan(seed, monkeypatch):
    monkeypatch.setattr(rows, "MEMORY_BYTES", 200)
    monkeypatch.setattr(rows, "CHUNK_CELLS", 8)
    rng = np.random.default_rng(seed)
    spooled, expected = rows.SpooledRows(3, length=60), np.full((60, 3), np.nan)
    for _ in range(8):
        written, read = (slice(*np.sort(rng.integers(61, size=2))) for _ in range(2))
        np.testing.assert_array_equal(spooled[read], expected[read])
        spooled[written] = expected[written] = rng.normal(size=expected[written].shape)
    np.testing.assert_array_equal(spooled[:], expected)
