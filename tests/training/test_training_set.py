import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from kerasimpute.training.training_set import TrainingSet

lengths = st.lists(st.integers(1, 400), min_size=1, max_size=40)


def numbered(lengths):
    """Each reading is its row's number, from 1."""
    rows = np.arange(1, sum(lengths) + 1, dtype="float32")[:, None]
    return TrainingSet(rows, rows > 0, np.zeros(len(rows)), lengths, [])


def rows_of(stretches):
    return {row + 1 for first, end in stretches for row in range(first, end)}


@settings(derandomize=True, deadline=None, max_examples=40)
@given(lengths)
def test_held_rows_are_never_learnt_from_and_only_they_are_scored(lengths):
    data, rng = numbered(lengths), np.random.default_rng(0)
    held, scored = rows_of(data.held_out), data.sample_held_out(5000, rng)
    assert set(scored.values[scored.hidden > 0]) <= held
    starts, sizes = data.tiles(10**6, rng)
    assert rows_of(zip(starts, starts + sizes, strict=True)) == rows_of(data.training)
    assert data.is_split == (sum(lengths) >= 30)
    if data.is_split:
        assert not held & set(data.sample(50, 32, rng).values.ravel())


@settings(derandomize=True, deadline=None, max_examples=40)
@given(lengths)
def test_no_window_spans_two_series(lengths):
    data, rng = numbered(lengths), np.random.default_rng(0)
    for windows in (data.sample(50, 32, rng), data.sample_held_out(5000, rng)):
        for window in windows.values:
            assert len(set(np.searchsorted(data.edges, window[window > 0]))) <= 1
