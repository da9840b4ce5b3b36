from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest

from kerasimpute.core.gaps import interpolate
from kerasimpute.core.metadata import Metadata
from kerasimpute.core.predictor import Predictor
from kerasimpute.methods.baselines import fit_baseline


@dataclass
class Regression(Predictor):
    """Least squares on the other columns: quick, and as easily misled as any model."""

    metadata: Metadata
    weights: np.ndarray
    mean: np.ndarray
    spread: np.ndarray

    def infer(self, readings, clock=None):
        estimates = np.nan_to_num(interpolate(readings) - self.mean) @ self.weights + self.mean
        gaps = np.isnan(readings)
        return {"filled": np.where(gaps, estimates, readings), "spread": gaps * self.spread}


@pytest.fixture
def regression(monkeypatch):
    """The name of a method that fits a `Regression`."""

    def fit(panel, options, **_):
        rows = panel.values[~np.isnan(panel.values).any(axis=1)]
        mean, width = rows.mean(axis=0), rows.shape[1]
        rows, weights = rows - mean, np.zeros((width, width))
        for column, others in enumerate(~np.eye(width, dtype=bool)):
            weights[others, column] = np.linalg.lstsq(rows[:, others], rows[:, column], None)[0]
        metadata = replace(fit_baseline(panel, options, "linear").metadata, method="bridge")
        return Regression(metadata, weights, mean, (rows @ weights - rows).std(axis=0))

    monkeypatch.setattr("kerasimpute.methods.networks.fit_network", fit)
    return "bridge"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def wander(rng):
    """A function from a number of rows to slow noise of unit variance."""

    def noise(rows):
        values = pd.Series(rng.normal(size=rows + 99)).ewm(alpha=0.1).mean().to_numpy()[99:]
        return values / values.std()

    return noise


@pytest.fixture
def hourly():
    def frame(**columns):
        table = pd.DataFrame(columns).astype(float)
        return table.set_axis(pd.date_range("2024-01-01", periods=len(table), freq="h"))

    return frame
