import io
from itertools import pairwise

import numpy as np
import pytest

from kerasimpute.core.gaps import interpolate
from kerasimpute.tables import Fills, ReadOptions, read_table


@pytest.fixture(scope="session")
def read():
    def read(content, model_columns=(), model_step=None, **options):
        data = content.encode() if isinstance(content, str) else content
        return read_table(io.BytesIO(data), ReadOptions(**options), model_columns, model_step)

    return read


@pytest.fixture(scope="session")
def linear():
    """A table's fills by linear interpolation, with intervals of a given half-width."""

    def linear(table, spread=None, limits=None):
        panel = table.panel
        values = np.concatenate([interpolate(panel.values[a:b]) for a, b in pairwise(panel.edges)])
        ends = (None, None) if spread is None else (values - spread, values + spread)
        return Fills(values, *ends, limits)

    return linear


@pytest.fixture(scope="session")
def fill(read, linear):
    """A file's content with its gaps filled: text for text, and bytes for bytes."""

    def fill(content, flags=False, spread=None, **options):
        table, out = read(content, **options), io.BytesIO()
        table.write(linear(table, spread), out, flags)
        return out.getvalue().decode() if isinstance(content, str) else out.getvalue()

    return fill
