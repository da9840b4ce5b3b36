import numpy as np

from kerasimpute.statistics.relatives import change_correlations
from kerasimpute.statistics.structure import choose_groups, choose_lags


def test_a_season_becomes_a_lag():
    rng = np.random.default_rng(0)
    series = rng.normal(size=(100, 37)).cumsum(axis=0).reshape(1, -1, 1)
    assert 37 in choose_lags(series, np.array([3700]), 1)


def test_groups_gather_related_channels_and_leave_none_out():
    rng = np.random.default_rng(0)
    family = rng.permutation(np.arange(149) % 3)
    series = rng.normal(size=(1, 500, 3))[..., family] + rng.normal(0, 0.3, (1, 500, 149))
    groups = choose_groups(change_correlations(series))
    assert set(groups.ravel()) == set(range(149))
    assert all(len(set(group)) == 50 for group in groups)
    assert all(np.bincount(family[group]).max() >= 48 for group in groups)
