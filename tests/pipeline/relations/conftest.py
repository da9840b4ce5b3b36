import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def weather(hourly, wander, rng):
    """A minimum, mean and maximum that often come close, each with its own decimals."""
    mean = 10 + 5 * wander(600)
    below, above = rng.exponential(0.7, (2, 600))
    table = hourly(low=mean - below, mean=mean, high=mean + above)
    return table.assign(
        low=np.floor(table.low * 10) / 10, mean=mean.round(2), high=np.ceil(table.high)
    )


@pytest.fixture
def loads(hourly, wander):
    """Four parts, two subtotals and their total."""
    table = hourly(**{name: np.exp(wander(600)).round(1) for name in "abcd"})
    table = table.assign(ab=table.a + table.b, cd=table.c + table.d)
    return table.assign(total=table.ab + table.cd).round(1)


@pytest.fixture
def meter(hourly, rng):
    use = (rng.gamma(4, 0.25, 960) * (1.2 + np.sin(np.arange(960) * np.pi / 12))).round(3)
    return hourly(kwh=use, register=(5000 + use.cumsum()).round(3))


@pytest.fixture
def with_gaps(rng):
    def hide(table: pd.DataFrame, share=0.15):
        hidden = rng.random(table.shape) < share
        hidden[[0, -1]] = False
        return table.mask(hidden)

    return hide
