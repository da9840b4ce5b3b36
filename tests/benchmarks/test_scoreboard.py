import numpy as np
import pandas as pd
import pytest

from benchmarks.scoreboard import autoregression, cases, classic, run


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two related daily waves, under a real table's name."""
    rng, wave = np.random.default_rng(0), np.sin(np.arange(1300) * np.pi / 12)
    table = pd.DataFrame(wave[:, None] + rng.normal(0, 0.05, (1300, 2)), columns=["HUFL", "OT"])
    table.insert(0, "time", pd.date_range("2020", periods=1300, freq="h"))
    folder = tmp_path_factory.mktemp("tables")
    table.to_csv(folder / "etth1.csv.gz", index=False)
    return folder


def test_the_hidden_cells_never_change():
    kinds = ("points", "outages", "weeks", "short")
    masks = [cases.hide(kind, 2000, 3, np.random.RandomState(0)) for kind in kinds]
    assert [int(np.flatnonzero(mask).sum()) for mask in masks] == [
        5592262,
        3879022,
        5741013,
        3475858,
    ]


@pytest.mark.parametrize("peer", classic.PEERS)
def test_a_peer_does_far_better_than_the_mean(peer, folder):
    [case] = cases.build("points", "etth1", folder)
    assert case.errors(classic.fill(peer, case))[0] < 0.65


def test_the_banded_smoother_agrees_with_dense_least_squares():
    rng, series = np.random.default_rng(0), np.repeat([0, 1], 10)
    truth = rng.normal(size=(20, 2)).cumsum(0)
    gaps = rng.random(truth.shape) < 0.4
    values = np.where(gaps, np.nan, truth)
    model = autoregression.fit(values, series, truth)

    def noise(fills):
        rows = values.copy()
        rows[gaps] = fills
        equations = {at: model.later if at % 10 > 1 else model.first for at in range(20) if at % 10}
        return np.concatenate(
            [
                sum(tap @ rows[at - lag] for lag, tap in enumerate(taps)) - offset
                for at, (taps, offset) in equations.items()
            ]
        )

    slopes = np.column_stack([noise(unit) - noise(0) for unit in np.eye(gaps.sum())])
    expected = np.linalg.lstsq(slopes, -noise(0))[0]
    np.testing.assert_allclose(autoregression.smooth(model, values, series)[gaps], expected, 1e-6)


def test_a_run_scores_the_command_and_resumes(folder, tmp_path):
    output = tmp_path / "results.csv"
    arguments = ["--data", str(folder), "--output", str(output), "--cases", "etth1"]
    run.main([*arguments, "--kinds", "points", "--methods", "pretrained"])
    run.main([*arguments, "--kinds", "points", "--methods", "pretrained", "line"])
    run.main([*arguments, "--kinds", "short", "--methods", "linear", "line"])
    default, line, command, peer = pd.read_csv(output).itertuples()
    assert default.mae < default.rmse < line.rmse
    assert 0.8 < default.coverage < 0.97
    assert command.rmse == pytest.approx(peer.rmse, rel=0.01)
