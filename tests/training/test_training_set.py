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
    corpus, rng = numbered(lengths), np.random.default_rng(0)
    held, scored = rows_of(corpus.held), corpus.sample_held(5000, 16, rng)
    assert set(scored.values[scored.hidden > 0]) <= held
    starts, sizes = corpus.tiles(10**6, rng)
    assert rows_of(zip(starts, starts + sizes, strict=True)) == rows_of(corpus.learning)
    assert corpus.honest == (sum(lengths) >= 30)
    if corpus.honest:
        assert not held & set(corpus.sample(50, 32, rng).values.ravel())


@settings(derandomize=True, deadline=None, max_examples=40)
@given(lengths)
def test_no_window_spans_two_series(lengths):
    corpus, rng = numbered(lengths), np.random.default_rng(0)
    for windows in (corpus.sample(50, 32, rng), corpus.sample_held(5000, 16, rng)):
        for window in windows.values:
            assert len(set(np.searchsorted(corpus.edges, window[window > 0]))) <= 1
