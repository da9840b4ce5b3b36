import numpy as np
import pytest

from kerasimpute.core.panel import Panel


@pytest.fixture(scope="session")
def panel_of():
    """Makes a panel of `[row, column]` values, with series that start at `starts`."""

    def make(values, starts=(0,)):
        values = np.asarray(values, float).reshape(len(values), -1)
        columns = tuple(f"c{index}" for index in range(values.shape[1]))
        return Panel(columns, values, np.array([*starts, len(values)]), list(range(len(starts))))

    return make
