from dataclasses import dataclass

import numpy as np
import pytest

from kerasimpute.core.predictor import Predictor
from kerasimpute.core.rules import Rules
from kerasimpute.methods.filling import FilledPanel
from kerasimpute.methods.fitting import learn
from kerasimpute.tables import ReadOptions, read_table

GAP = slice(3000, 3800)


@dataclass
class Offset(Predictor):
    """Fills the first column as the second plus an offset, which is right only outside the gap."""

    metadata: object
    offset: float

    def infer(self, readings, clock=None):
        filled = np.nan_to_num(readings[..., ::-1], nan=20) + np.array([self.offset, 0])
        filled = np.where(np.isnan(readings), filled, readings)
        return {"filled": filled, "spread": np.isnan(readings) * 0.1}


def mean_offset(hourly, cup, twin, offset):
    table = hourly(cup=cup, twin=twin)
    table.iloc[GAP, 0] = np.nan
    panel = read_table(table, ReadOptions()).panel
    model = Offset(learn(panel, "pretrained", Rules()).metadata, offset)
    return np.mean(FilledPanel(panel, model, Rules()).fills.values[GAP, 0] - twin[GAP])


@pytest.fixture
def wind(wander, rng):
    return 20 + 2 * wander(5000) + rng.normal(size=5000)


def test_a_long_gap_keeps_the_level_of_its_twin(hourly, wind, rng):
    assert abs(mean_offset(hourly, wind + rng.normal(0, 0.1, 5000), wind, -0.1)) < 0.015


def test_a_relation_that_turns_with_the_seasons_is_left_to_the_model(hourly, wind):
    seasonal = wind + 0.2 * np.sin(np.arange(5000) / 700)
    assert mean_offset(hourly, seasonal, wind, -0.25) == pytest.approx(-0.25, abs=0.005)


def test_a_model_that_sees_the_twins_part_is_believed(hourly, wind, rng):
    cup = wind + rng.normal(0, 0.1, 5000)
    assert mean_offset(hourly, cup, wind, -0.3) == pytest.approx(-0.3, abs=0.005)
