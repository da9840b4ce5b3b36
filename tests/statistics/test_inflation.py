import numpy as np
import pytest

from kerasimpute.backtest.masks.calibration import outage_mask
from kerasimpute.layers.inflation import VarianceInflation
from kerasimpute.layers.time_ops import gap_edges
from kerasimpute.statistics.inflation import LEAST_VARIANCE, fit_inflation

# Channels 0 to 2 are nearly alike, and so are 3 and 4.
FAMILY = np.array([0, 0, 0, 1, 1])
CORRELATIONS = 0.99 * (FAMILY[:, None] == FAMILY) + 0.01 * np.eye(5)


@pytest.mark.parametrize("seed", range(5))
def test_a_factor_is_the_rise_in_the_regressions_error_without_the_closest_relatives(seed):
    rng = np.random.default_rng(seed)
    correlations = np.corrcoef(rng.normal(size=(6, 6)) @ rng.normal(size=(6, 50)))
    related, log_factors, _ = fit_inflation(correlations, 10**12)
    ridged = correlations + LEAST_VARIANCE * np.eye(6)
    for channel in range(6):
        kept = [[channel, *related[out:, channel]] for out in range(6)]
        errors = np.array([np.linalg.inv(ridged[np.ix_(its, its)])[0, 0] ** -0.5 for its in kept])
        np.testing.assert_allclose(np.exp(log_factors[channel]), errors / errors[0], rtol=1e-5)


def test_a_lone_channel_has_no_inflation():
    assert not fit_inflation(np.ones((1, 1)), 100).log_factors.any()


def test_outages_take_whole_rows_or_mostly_whole_families():
    inflation = fit_inflation(CORRELATIONS, 10**6)
    hidden = outage_mask((20, 500, 5), inflation, np.empty(0, int), np.random.default_rng(0))
    patterns, counts = np.unique(hidden[hidden.any(axis=2)], axis=0, return_counts=True)
    commonest = {tuple(np.flatnonzero(pattern)) for pattern in patterns[np.argsort(counts)[-3:]]}
    assert commonest == {(0, 1, 2), (3, 4), (0, 1, 2, 3, 4)}


def test_only_relatives_that_are_out_about_as_long_widen_a_gap():
    inflation, layer = fit_inflation(CORRELATIONS, 10**6), VarianceInflation(5)
    layer.set_weights(list(inflation._replace(powers=np.ones(4))))
    known = np.ones((3, 60, 5), "float32")
    known[:, 10:50, 0] = known[1, 30, 1:3] = known[2, 10:50, 1:3] = 0
    alone, briefly, together = np.asarray(layer(known, gap_edges(known)))[:, 30, 0]
    assert alone == briefly == 1
    assert together == pytest.approx(np.exp(inflation.log_factors[0, 2]))
    assert together > 6
