from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kerasimpute.api.streaming import Stream
from kerasimpute.core.panel import Panel
from kerasimpute.core.predictor import Predictor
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


class Watched(Predictor):
    """A model that looks far each way, and notes the shape of each call."""

    def __init__(self):
        self.line = stream_of("linear").filler.predictor
        self.metadata = replace(self.line.metadata, rows_before=100, rows_after=200)
        self.learns, self.calls = False, []

    def infer(self, readings, clock=None):
        self.calls.append(readings.shape)
        return self.line.infer(readings, clock)


def watched_stream(monkeypatch, delay):
    monkeypatch.setattr("kerasimpute.api.streaming.backtested", lambda filler, _: (filler, {}))
    model = Watched()
    return Stream(Filler(model, Rules(), ("a", "b"), None), delay), model.calls


def test_a_long_delay_fills_rows_in_blocks_and_still_waits_for_a_gaps_end(monkeypatch):
    rng = np.random.default_rng(0)
    values = np.where(rng.random((900, 2)) < 0.3, _, rng.normal(size=(900, 2)))
    values[300:480, 0] = _
    (stream, calls), rows = watched_stream(monkeypatch, None), {}
    for number, row in enumerate(values):
        rows |= push(stream, number, row)
        assert len(rows) > number - 200
    rows |= {number: fills.values for number, fills in stream.close()}
    expected = pd.DataFrame(values).interpolate(limit_direction="both")
    np.testing.assert_allclose(list(rows.values()), expected)
    assert len(calls) < 150  # a call for each row with a gap would be about 550


def test_a_dead_sensor_does_not_keep_rows_from_being_filled_in_blocks(monkeypatch):
    stream, calls = watched_stream(monkeypatch, None)
    rows = push(stream, 0, [0, 7])
    for number in range(1, 900):
        if number == 500:
            calls.clear()
        rows |= push(stream, number, [number, _])
    assert len(rows) >= 700
    assert all(row == [number, 7] for number, row in rows.items())
    assert len(calls) <= 5


def test_rows_that_come_together_share_the_models_calls(monkeypatch):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(150, 20, 2))
    values[-1, :, 0] = values[20:, 0, 1] = _
    stream, calls = watched_stream(monkeypatch, 0)
    for tick in values:
        calls.clear()
        ready = stream.push_many((at, row, None, at) for at, row in enumerate(tick))
    assert [at for at, _ in ready] == list(range(20))
    expected = [pd.DataFrame(series).ffill().iloc[-1] for series in values.swapaxes(0, 1)]
    np.testing.assert_allclose([fills.values for _, fills in ready], expected)
    # Only the series with the long gap is shown whole.
    assert sorted(shape[:2] for shape in calls) == [(1, 150), (9, 112), (10, 112)]


def test_no_row_is_lost_when_the_model_is_interrupted(monkeypatch):
    stream = stream_of("linear", delay=1)
    push(stream, 0, [1, 1])
    push(stream, 1, [_, 2])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(type(stream.filler.predictor), "infer", Mock(side_effect=KeyboardInterrupt))
        push(stream, 2, [3, 3])
    assert [fills.values.tolist() for _, fills in stream.close()] == [[2, 2], [3, 3]]
