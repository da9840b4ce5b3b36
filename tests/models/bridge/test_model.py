"""Bridge on the kinds of data where learnt imputers lose to a straight line."""

import numpy as np
import pytest

from kerasimpute.backtest.masks.runs import random_runs
from kerasimpute.core.gaps import interpolate
from kerasimpute.models import Bridge

ROWS = 1500


def train(series, effort):
    model = Bridge(effort=effort)
    model.fit(series, verbose=0)
    return model


def with_gaps(truth, rng):
    hidden = random_runs(truth.shape, 0.1, 24, rng) | (rng.random(truth.shape) < 0.1)
    return np.where(hidden, np.nan, truth)


def error_ratios(model, gappy, truth):
    """Each column's RMSE over linear interpolation's."""
    ours, line = (
        np.nansum((filled - truth) ** 2, axis=(0, 1))
        for filled in (model.fill(gappy)[0], interpolate(gappy))
    )
    return np.sqrt(ours / line)


def test_it_keeps_up_with_a_straight_line_on_awkward_columns():
    rng = np.random.default_rng(0)
    time, noise = np.arange(4 * ROWS), rng.normal(size=(4, 4 * ROWS))
    columns = {
        "random walk": noise[0].cumsum(),
        "trend that leaves the training range": 0.02 * time + noise[1],
        "step change after training": 12 * (time > ROWS + 300) + noise[2],
        "counts that are mostly zero": rng.poisson(0.05, len(time)),
    }
    truth = np.column_stack(list(columns.values()))[None]
    gappy = with_gaps(truth, rng)
    model = train([gappy[0, :ROWS]], effort=0.25)
    ratios = error_ratios(model, gappy[:, ROWS:], truth[:, ROWS:])
    assert max(ratios) < 1.03, dict(zip(columns, ratios, strict=True))


@pytest.mark.parametrize(
    ("series", "rows", "missing"), [(1, 50, 0.2), (2000, 8, 0.2), (1, 3000, 0.9)]
)
def test_it_keeps_up_with_a_straight_line_on_awkward_shapes(series, rows, missing):
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(series + 40, rows, 1)).cumsum(axis=1)
    gappy = np.where(rng.random(truth.shape) < missing, np.nan, truth)
    model = train(list(gappy[:series]), effort=0.125)
    assert error_ratios(model, gappy[series:], truth[series:]) < 1.05


def test_a_table_without_gaps_teaches_it_to_fill_long_ones_with_no_jump():
    rng = np.random.default_rng(0)
    truth = (np.sin(np.arange(2000) / 10) + rng.normal(0, 0.01, 2000))[None, :, None]
    model = train([truth[0, :1500]], effort=0.125)
    gappy = truth[:, 1500:].copy()
    gappy[:, 200:260] = np.nan
    filled = model.fill(gappy)[0]
    assert error_ratios(model, gappy, truth[:, 1500:]) < 0.2
    assert np.abs(np.diff(filled, axis=1)).max() < 0.16


def test_an_absent_column_is_estimated_from_the_others(trained, complete_table):
    truth = complete_table.to_numpy()[None]
    gappy = truth.copy()
    gappy[..., 0] = np.nan
    errors = trained("bridge").fill(gappy)[0] - truth
    assert np.sqrt(np.mean(errors[..., 0] ** 2)) < 0.2 * truth[..., 0].std()


def test_the_spread_grows_into_a_gap_and_shrinks_beside_a_relative(trained, complete_table):
    alone = complete_table.to_numpy().reshape(6, 150, 4).copy()
    alone[:, 50:90, 0] = np.nan
    both = alone.copy()
    both[:, 50:90, 1] = np.nan
    helped, unhelped = (trained("bridge").fill(x)[1][..., 0].mean(axis=0) for x in (alone, both))
    assert unhelped[70] > 1.5 * max(unhelped[50], unhelped[89])
    assert helped[70] < unhelped[70] / 2


@pytest.mark.parametrize(
    "series",
    [
        [[[1.0, 2.0]]],
        [[[2.0, 1.0], [2.0, np.nan], [np.nan, np.nan], [2.0, 4.0]]],
        [np.where(np.arange(80)[:, None] > [77, 0], 1.0, np.nan)],
    ],
    ids=["one row", "four rows", "a column only in the held-out rows"],
)
def test_next_to_no_data_still_gives_a_model(series):
    model = train(np.array(series), effort=0.01)
    filled, spread = model.fill(np.array([[[2.0, 1.0], [np.nan, np.nan], [2.0, 3.0]]]))
    np.testing.assert_allclose(filled[0, 1], [2, 2], atol=0.01)
    assert np.isfinite(spread).all()


def test_short_series_teach_it_what_happens_at_each_place_in_them():
    rng = np.random.default_rng(0)
    bump = 3.0 * (np.abs(np.arange(24) - 15) < 3)
    truth = (bump + rng.normal(0, 0.2, (340, 24)))[..., None]
    model = train(list(truth[:300]), effort=0.25)
    gappy = truth[300:].copy()
    gappy[:, 2:22] = np.nan
    assert model.get_config()["span"] == 24
    assert error_ratios(model, gappy, truth[300:]) < 0.3


def test_the_interval_holds_when_every_column_is_out_for_long():
    rng = np.random.default_rng(0)
    waves = np.sin(np.arange(6000)[:, None] / [11, 47, 130])
    truth = (waves @ rng.normal(size=(3, 4)) + rng.normal(0, 0.1, (6000, 4)))[None]
    model = train([truth[0, :3000]], effort=0.125)
    gappy = truth[:, 3000:].copy()
    gappy[:, 500:2500] = np.nan
    filled, spread = model.fill(gappy)
    covered = np.abs(filled - truth[:, 3000:]) <= spread * model.metadata.interval_factor(0.9)
    assert 0.85 < covered[:, 500:2500].mean() < 0.96


@pytest.mark.parametrize(("related", "others"), [(12, 0), (6, 6)])
def test_scattered_gaps_teach_it_the_interval_for_many_columns_out_together(related, others):
    rng = np.random.default_rng(0)
    causes = [np.convolve(rng.normal(size=23_019), np.hanning(20) / 3, "valid") for _ in range(2)]
    truth = np.repeat(causes, [related, others], axis=0).T + rng.normal(0, 0.1, (1, 23_000, 12))
    gappy = np.where(rng.random(truth.shape) < 0.3, np.nan, truth)
    model = train([gappy[0, :3000]], effort=0.25)
    outages = np.arange(3000, 23_000)[np.arange(20_000) % 200 > 150]
    gappy[:, outages, :related] = np.nan
    filled, spread = model.fill(gappy)
    covered = np.abs(filled - truth) <= spread * model.metadata.interval_factor(0.9)
    assert 0.85 < covered[:, outages, :related].mean() < 0.96
