"""Generated tables in which a rule nearly always holds. Each function takes a random generator."""

import numpy as np
import pandas as pd

ROWS = 24 * 140
HOURS = np.arange(ROWS)


def hourly(**columns):
    return pd.DataFrame(columns, pd.date_range("2024-01-01", periods=ROWS, freq="h"), dtype=float)


def wander(rng, memory=20):
    noise = pd.Series(rng.normal(size=ROWS)).ewm(span=memory).mean().to_numpy()
    return noise / noise[memory:].std()


def events(rng, count, shortest, longest):
    happening = np.zeros(ROWS, bool)
    for start in rng.integers(ROWS, size=count):
        happening[start : start + rng.integers(shortest, longest)] = True
    return happening


def machine(rng, on):
    """A load that runs when it is `on`, and its ammeter."""
    load = on * (50 + 3 * rng.normal(size=ROWS))
    return hourly(load=load.round(1), amps=(1.7 * load + on * rng.normal(size=ROWS)).round(1))


def working_day():
    return (HOURS % 24 >= 7) & (HOURS % 24 < 18)


def night_shifts(rng):
    return machine(rng, working_day() | events(rng, 4, 6, 14))


def night_shifts_unwitnessed(rng):
    return night_shifts(rng)[["load"]].assign(air=wander(rng))


def new_hours(rng):
    """From some day on, the machine also runs in the evening."""
    evening = (HOURS % 24 >= 18) & (HOURS % 24 < 22) & (rng.integers(ROWS // 3, ROWS) < HOURS)
    return machine(rng, working_day() | evening)


def open_sundays(rng):
    days = pd.date_range("2021-01-01", periods=1400)
    is_open = (days.day_of_week != 6) | (rng.random(len(days)) < 0.02)
    visitors = is_open * rng.normal(300, 30, len(days)).round()
    sales = (visitors * rng.normal(9, 0.4, len(days))).round()
    return pd.DataFrame({"visitors": visitors, "sales": sales}, days)


def standby_pump(rng):
    return machine(rng, events(rng, 8, 4, 24))


def standby_pump_unwitnessed(rng):
    return standby_pump(rng)[["load"]].assign(air=wander(rng))


def valve(rng):
    """A state, and a setpoint with one rare level."""
    is_open = events(rng, 12, 3, 60)
    setpoint = np.where(events(rng, 3, 3, 9), 23, np.where(working_day(), 21, 16.5))
    return hourly(valve=is_open, flow=is_open * (8 + wander(rng)), setpoint=setpoint)


def first_frost(rng):
    air = 12 - 4 * HOURS / ROWS + 2 * np.sin(HOURS * np.pi / 12) + wander(rng, 50)
    air -= 10 * np.exp(-(((HOURS - 0.9 * ROWS) / 12) ** 2))
    return hourly(**{name: (air + rng.normal(0, 0.3, ROWS)).round(1) for name in ("air", "twin")})


def sunshine(rng):
    """No exceptions: the nights must stay exact."""
    height = np.sin((HOURS - 6) * np.pi / 12) + np.linspace(-0.3, 0.3, ROWS)
    sun = height.clip(0) * (500 + 100 * wander(rng)).clip(50)
    return hourly(sun=sun.round(), power=(sun * rng.normal(0.2, 0.01, ROWS)).round(1))


def snow(rng):
    days = pd.date_range("2014-01-01", periods=3000)
    season = np.cos(days.day_of_year * 2 * np.pi / 365) + 0.3 * wander(rng, 90)[: len(days)]
    depths = {f"at_{height}": (100 * season + height).to_numpy().clip(0) for height in (0, 20, 40)}
    return pd.DataFrame(depths, days).round()


TABLES = [
    night_shifts,
    night_shifts_unwitnessed,
    new_hours,
    open_sundays,
    standby_pump,
    standby_pump_unwitnessed,
    valve,
    first_frost,
    sunshine,
    snow,
]
