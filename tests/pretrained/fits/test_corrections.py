import numpy as np
import pytest

from kerasimpute.pretrained.fits.corrections import CORRECTIONS, fit_corrections, interval_factors

CELLS = 4000


def corrected(needed, ways, partly=0):
    entries, halves = np.zeros(CELLS, int), np.arange(CELLS) % 2
    corrections, errors = fit_corrections(
        entries, needed, np.ones(CELLS), ways, partly + np.zeros(CELLS), halves, 1
    )
    return dict(zip(CORRECTIONS, corrections[0, 0], strict=True)), errors


@pytest.fixture
def ways():
    return np.random.default_rng(0).normal(size=(len(CORRECTIONS) - 3, CELLS))


def test_fills_give_way_to_a_line_that_is_right(ways):
    weights, errors = corrected(ways[CORRECTIONS.index("to_line") - 3], ways)
    assert weights["to_line"] > 0.9
    assert np.std(errors) < 0.15


def test_noise_moves_no_fill_but_widens_the_interval(ways):
    weights, _ = corrected(np.random.default_rng(1).normal(0, 2, CELLS), ways)
    assert np.exp(weights.pop("log_factor")) == pytest.approx(2 * 1.645, rel=0.1)
    assert not any(weights.values())


def test_rows_that_are_partly_out_get_their_own_width(ways):
    partly = np.arange(CELLS) // 2 % 2
    weights, _ = corrected(np.random.default_rng(1).normal(0, 1 + 2 * partly), ways, partly)
    assert np.exp(weights["log_partly_factor"]) == pytest.approx(3, rel=0.2)


@pytest.mark.parametrize("cells", [0, 5, 50_000])
def test_interval_factors_rise_through_the_normal_one_at_ninety(cells):
    factors = interval_factors(np.abs(np.random.default_rng(0).normal(size=cells)))
    assert np.all(np.diff(factors) >= 0)
    assert factors[8] == pytest.approx(1.645, abs=1e-3)
