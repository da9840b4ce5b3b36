import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kerasimpute.api.streaming import Stream
from kerasimpute.core.panel import Panel
from kerasimpute.core.rules import Rules
from kerasimpute.errors import DataError
from kerasimpute.methods.filling import FilledPanel
from kerasimpute.methods.fitting import learn
from kerasimpute.pipeline.filler import Filler

_ = np.nan


def panel_of(values):
    return Panel(("a", "b"), np.array(values, float), np.array([0, len(values)]), [None])


def stream_of(method, delay=None, **rules):
    predictor = learn(panel_of([[0, 5], [2, 9], [-7, -1]]), method, Rules())
    return Stream(Filler(predictor, Rules(**rules), ("a", "b"), None), delay)


def push(stream, name, values, series=None):
    ready = stream.push(name, np.array(values, float), series=series)
    return {name: fills.values.tolist() for name, fills in ready}


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    method=st.sampled_from(["linear", "last"]),
    holes=st.lists(
        st.tuples(st.integers(0, 1), st.integers(0, 59), st.integers(1, 25)), max_size=5
    ),
    max_gap=st.integers(0, 30),
    edges=st.booleans(),
)
def test_a_stream_gives_what_the_whole_file_gives(method, holes, max_gap, edges):
    values = np.random.default_rng(0).normal(size=(60, 2))
    for column, start, length in holes:
        values[start : start + length, column] = _
    stream = stream_of(method, max_gap=max_gap, edges=edges)
    rows = {}
    for number, row in enumerate(values):
        rows |= push(stream, number, row)
        assert len(rows) > number - stream.delay
    rows |= {number: fills.values for number, fills in stream.close()}

    whole, counts = FilledPanel(
        panel_of(values), stream.filler.predictor, stream.filler.rules
    ).fill()
    assert list(rows) == list(range(60))
    np.testing.assert_allclose(list(rows.values()), whole.values, atol=1e-12)
    assert (stream.counts.filled, stream.counts.empty) == (counts.filled, counts.empty)


def test_a_model_that_never_looks_ahead_has_no_delay_and_remembers_a_dead_sensor():
    stream = stream_of("last")
    assert stream.delay == 0
    push(stream, 0, [1, 4])
    for number in range(1, 100):
        assert push(stream, number, [number, _]) == {number: [number, 4]}


def test_only_rows_with_gaps_wait():
    stream = stream_of("linear", delay=2)
    assert push(stream, "whole", [1, 1]) == {"whole": [1, 1]}
    assert push(stream, "gappy", [_, 2]) == push(stream, "next", [3, 3]) == {}
    assert push(stream, "last", [4, 4]) == {"gappy": [2, 2], "next": [3, 3], "last": [4, 4]}


def test_series_are_kept_apart():
    stream = stream_of("last")
    push(stream, 0, [1, 2], "A")
    push(stream, 1, [900, 901], "B")
    assert push(stream, 2, [_, _], "A") == {2: [1, 2]}


@pytest.mark.parametrize(
    ("settings", "cure"), [({"edges": False}, "max_gap=6"), ({"delay": -1}, "0 or more")]
)
def test_impossible_settings_are_refused(settings, cure):
    with pytest.raises(DataError, match=cure):
        stream_of("last", **settings)
