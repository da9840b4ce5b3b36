"""Marginal distribution sampling (Reichstein et al., 2005), the flux community's gap filler.

A gap takes the mean of the readings made in like weather, in the narrowest window that has two.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

DAY = 48  # rows
WEATHER, LIGHT, HOUR = "weather", "light", "hour"
# What must be alike, and within how many days on either side, in the order that they are tried.
STAGES = [
    *[(WEATHER, 7), (WEATHER, 14), (LIGHT, 7), (HOUR, 0), (HOUR, 1), (HOUR, 2)],
    *[(WEATHER, days) for days in range(21, 71, 7)],
    *[(LIGHT, days) for days in range(14, 71, 7)],
    *[(HOUR, days) for days in range(7, 211, 7)],
]


def fill(table: pd.DataFrame, column: str, rows: np.ndarray) -> np.ndarray:
    """Fills for these rows of a half-hourly table with Rg (W/m²), Tair (°C) and VPD (hPa)."""
    values, light, air, deficit = (table[name].to_numpy() for name in (column, "Rg", "Tair", "VPD"))

    def one(row: int) -> float:
        for likeness, days in STAGES:
            reach = days * DAY + 2 * (likeness == HOUR)
            near = np.arange(max(row - reach, 0), min(row + reach + 1, len(values)))
            if likeness == HOUR:
                alike = (near - row + 2) % DAY <= 4
            else:
                alike = np.abs(light[near] - light[row]) < np.clip(light[row], 20, 50)
            if likeness == WEATHER:
                alike &= np.abs(air[near] - air[row]) < 2.5
                alike &= np.abs(deficit[near] - deficit[row]) < 5
            readings = values[near[alike]]
            if np.count_nonzero(readings == readings) >= 2:
                return float(np.nanmean(readings))
        return np.nan

    return np.array([one(row) for row in rows])
