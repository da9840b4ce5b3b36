import numpy as np
import pytest

from kerasimpute.backtest.masks.calibration import holdout_mask
from kerasimpute.backtest.residuals import residuals
from kerasimpute.pretrained.held_out import held_out_error, own_gap_weights

INSIDE, BOTH = np.ones((1, 1000), bool), np.array([True, True])


def reported(known):
    """The fills miss by 1 in lone cells, by 2 in one column's long gap, and by 3 in an outage."""
    errors = np.zeros(known.shape)
    errors[0, 10:200:5], errors[0, 300:350, 0], errors[0, 400:450] = [1, 0], 2, 3
    truth = np.where(known, errors, np.nan)
    table = residuals(truth, known & (errors == 0), np.zeros(known.shape))
    return held_out_error(table, own_gap_weights(table, known, INSIDE, BOTH)).model


@pytest.mark.parametrize(
    ("gaps", "error"),
    [(np.s_[0, 700:900:3, 0], 1), (np.s_[0, 700:760, 0], 2), (np.s_[0, 700:760], 3)],
)
def test_the_error_is_that_of_hidden_gaps_like_the_tables_own(gaps, error):
    known = np.ones((1, 1000, 2), bool)
    known[gaps] = False
    assert reported(known) == pytest.approx(error)


def test_with_nothing_missing_all_hidden_cells_count_alike():
    squares = 38 * 1 + 50 * 4 + 100 * 9
    assert reported(np.ones((1, 1000, 2), bool)) == pytest.approx(np.sqrt(squares / 188))


@pytest.mark.parametrize("seed", range(10))
def test_a_tables_one_long_outage_is_always_copied_and_leaves_most_readings(seed):
    known = np.ones((1, 1000, 3), bool)
    known[0, 300:700, :2] = False
    hidden = holdout_mask(known, INSIDE, np.random.default_rng(seed))
    assert (hidden[..., :2].all(axis=2) & ~hidden[..., 2]).sum() > 100
    assert hidden[..., 0].sum() < 0.5 * known[..., 0].sum()
