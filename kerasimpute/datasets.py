"""Hourly weather at New York's three airports in 2013, with its real gaps.

`data/README.md`, beside the file, gives its source, licence and units.
"""

from __future__ import annotations

from pathlib import Path

import pandas as pd


def weather_path() -> Path:
    """The gzipped CSV file. Its time is `time_hour`, and `origin` tells the airports apart."""
    return Path(__file__).with_name("data") / "weather.csv.gz"


def weather() -> pd.DataFrame:
    """The same file as a DataFrame, with `time_hour` as UTC timestamps."""
    return pd.read_csv(weather_path(), parse_dates=["time_hour"])
