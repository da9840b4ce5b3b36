import io
from itertools import pairwise

import numpy as np
import pytest

from kerasimpute.core.gaps import interpolate
from kerasimpute.errors import DataError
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


@pytest.fixture(scope="session")
def refused(read, fill):
    """Expect a refusal, and follow each cure that it suggests.

        refused("a\\n1\\nERR\\n3\\n", "line 3", cured=["a\\n1\\n2\\n3\\n", "a\\n1\\nERR\\n3\\n"])

    `cured` has an entry for each setting in the message: the filled content, or a function of
    the table that must be true. Every setting must have a value, so that it can be followed.
    """

    def refused(content, match, cured=(), **options):
        with pytest.raises(DataError, match=match) as error:
            read(content, **options)
        for setting, expected in zip(error.value.message.settings, cured, strict=True):
            followed = follow(setting, options)
            if callable(expected):
                assert expected(read(content, **followed)), setting
            else:
                assert fill(content, **followed) == expected, setting

    return refused


@pytest.fixture(scope="session", name="follow")
def follow_fixture():
    return follow


def follow(setting, options):
    """The options of `read`, with a setting added."""
    value = setting.value
    assert value is not None, f"{setting} has no value to follow"
    if isinstance(value, dict):
        value = [f"{column}={entry}" for column, entry in value.items()]
    if getattr(ReadOptions(), setting.name) == ():
        value = tuple(value) if isinstance(value, list | tuple) else (str(value),)
        value = options.get(setting.name, ()) * (setting.name in ("missing", "real")) + value
    return options | {setting.name: value}
