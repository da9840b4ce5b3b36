"""Made-up tables of the columns that trip a model up. Each is a function of a generator."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

ROWS = 4000
HOUR = np.arange(ROWS) % 24


@dataclass
class Case:
    """The `truth`, the sensors' `faults` (NaN where sound), and any other table to `train` on."""

    truth: pd.DataFrame
    states: tuple = ()
    angles: tuple = ()
    faults: dict = field(default_factory=dict)
    train: pd.DataFrame | None = None


def hourly(**columns):
    frame = pd.DataFrame(columns)
    return frame.set_axis(pd.date_range("2024-01-01", periods=len(frame), freq="h"))


def wander(rng, memory=0.95, rows=ROWS):
    """Noise of unit variance that changes slowly."""
    noise = pd.Series(rng.normal(size=rows + 200)).ewm(alpha=1 - memory).mean().to_numpy()[200:]
    return noise / noise.std()


def switch(rng, values, dwell):
    return rng.choice(values, ROWS)[np.cumsum(rng.random(ROWS) < 1 / dwell)]


def air(rng, rows=ROWS):
    daily = 4 * np.sin((np.arange(rows) - 9) * np.pi / 12)
    return (12 + daily + 3 * wander(rng, 0.98, rows)).round(2)


def plant(rng):
    on, setpoint = switch(rng, [0, 1], 20), switch(rng, [55, 60, 72.5], 60)
    power = (on * (40 + 3 * wander(rng))).round(1)
    heat = pd.Series(setpoint).ewm(alpha=0.3).mean() + rng.normal(0, 0.2, ROWS)
    truth = hourly(
        on=on,
        power=power,
        energy=(120_000 + power.cumsum()).round(1),
        mode=switch(rng, [0, 2, 4, 8], 30),
        setpoint=setpoint,
        heat=heat.to_numpy().round(2),
    )
    return Case(truth, states=("on", "mode", "setpoint"))


def weather(rng):
    rain = (np.maximum(wander(rng, 0.8) - 1.2, 0) * rng.gamma(2, 1, ROWS)).round(1)
    day = np.maximum(np.sin((HOUR - 6) * np.pi / 12), 0)
    sun = (day * 800 / (1 + np.exp(-wander(rng)))).round()
    truth = hourly(
        air=air(rng),
        rain=rain,
        rain_total=rain.cumsum().round(1),
        rain_today=pd.Series(rain).groupby(np.arange(ROWS) // 24).cumsum().to_numpy().round(1),
        sun=sun,
        solar_meter=(sun.cumsum() / 200).round(2),
        humidity=np.minimum(85 + 12 * wander(rng), 100).round(),
        direction=(rng.normal(0, 15, ROWS).cumsum() % 360).round(),
    )
    return Case(truth, angles=("direction",))


def process(rng):
    flood = 3 + 0.1 * wander(rng) + 150 * np.exp(-(((np.arange(ROWS) % 900 - 500) / 8) ** 2))
    return Case(
        hourly(
            tank=(np.arange(ROWS) * 3 % 360 + rng.normal(0, 0.1, ROWS)).clip(0).round(1),
            rollover=(rng.integers(20, 60, ROWS).cumsum() % 10_000).astype(float),
            flood=flood.round(2),
            step=(wander(rng) + 30 * (np.arange(ROWS) > 2500)).round(2),
            coarse=(20 + 2 * wander(rng, 0.995)).round(),
            pressure=(101_325 + 500 * wander(rng, 0.99)).round(3),
        )
    )


def faulty(rng):
    wind, rows = 8 + 2.5 * wander(rng), np.arange(ROWS)
    masts = {name: (wind + rng.normal(0, 0.2, ROWS)).round(2) for name in ("stuck", "sister")}
    truth = hourly(**masts, spiky=air(rng), overflow=air(rng), meter=5000 + wind.cumsum().round(1))
    faults = {
        "stuck": np.where((rows > 1000) & (rows < 1400), 0.2, np.nan),
        "spiky": np.where(rng.random(ROWS) < 0.01, -40, np.nan),
        "overflow": np.where(rng.random(ROWS) < 0.2, 1e9, np.nan),
        "meter": np.where(rng.random(ROWS) < 0.005, 0, np.nan),
    }
    return Case(truth, faults=faults)


def shops(rng):
    days = pd.date_range("2022-01-03", periods=700)
    week, trade = np.array([0.8, 0.8, 0.9, 1, 1.3, 1.5, 0])[days.day_of_week], wander(rng, 0.9, 700)
    sales = [
        size * week * np.exp(0.2 * trade + rng.normal(0, 0.05, 700))
        for size in 4 ** np.arange(1, 7)
    ]
    parts = [
        pd.DataFrame({"series": at, "sales": one.round(1)}, days) for at, one in enumerate(sales)
    ]
    return Case(pd.concat(parts))


def sites(rng):
    parts = []
    for size in (2, 20, 200, 20_000):
        load = size * air(rng, 1000) / 12
        parts.append(hourly(series=size, load=load, reactive=load * rng.normal(0.5, 0.01, 1000)))
    return Case(pd.concat(parts).round(3))


def new_season(rng):
    """A heater comes on, and two columns that moved together part."""
    summer, winter = air(rng), air(rng)
    train = hourly(air=summer, humidity=90 - 3 * summer + 0.2 * wander(rng), heater=0.0)
    truth = hourly(
        air=winter, humidity=(55 + 8 * wander(rng)).round(1), heater=switch(rng, [0.0, 1500], 20)
    )
    return Case(truth, states=("heater",), train=train)


def short(rng):
    rows = np.arange(200)
    return Case(
        hourly(
            trend=(100 + 2.5 * rows + rng.normal(0, 0.3, 200)).round(2),
            walk=rng.normal(size=200).cumsum().round(2),
            decay=(1000 * np.exp(-rows / 40)).round(2),
            air=air(rng, 200),
        )
    )


CASES = (plant, weather, process, faulty, shops, sites, new_season, short)
