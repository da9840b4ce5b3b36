"""From a publisher's files to a table: one function for each `recipe` in manifest.toml."""

from __future__ import annotations

import io
import re
import tarfile
import zipfile
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
import pandas as pd

PTB_LEADS = ["i", "ii", "iii", "avr", "avl", "avf", "v1", "v2", "v3", "v4", "v5", "v6"]
PTB_GAIN = 2000  # steps a millivolt
ICU_NOT_READINGS = ["RecordID", "Age", "Gender", "Height", "ICUType", "Weight", "MechVent"]
ICU_HOURS = 48


def etth1(file: Path) -> pd.DataFrame:
    table = pd.read_csv(file)
    return _timed(pd.to_datetime(table.pop("date")), table.round(3))


def gas_turbine(archive: Path) -> pd.DataFrame:
    return pd.read_csv(_member(archive, "gt_2011.csv"))


def energy(archive: Path) -> pd.DataFrame:
    table = pd.read_csv(_member(archive, "energydata_complete.csv")).drop(columns=["rv1", "rv2"])
    times = pd.to_datetime(table.pop("date"))
    for name in table:
        digits = 3 if name in ("T_out", "Tdewpoint") else 7
        table[name] = [float(f"{value:.{digits}g}") for value in table[name]]
    return _timed(times, table)


def mpi_roof(archive: Path, start: str) -> pd.DataFrame:
    table = pd.read_csv(_member(archive, "*.csv"), encoding="latin-1", na_values=[-9999, -9999.99])
    times = pd.to_datetime(table.pop("Date Time"), format="%d.%m.%Y %H:%M:%S")
    table.columns = [name.split(" (")[0].replace(". ", "_") for name in table]
    return _timed(times, table)[(times >= start) & ~times.duplicated()]


def ptb(leads: Path, frank_leads: Path) -> pd.DataFrame:
    parts = {leads: PTB_LEADS, frank_leads: ["vx", "vy", "vz"]}
    signals = [
        pd.DataFrame(np.fromfile(file, "<i2").reshape(-1, len(names)), columns=names)
        for file, names in parts.items()
    ]
    return pd.concat(signals, axis=1) / PTB_GAIN


def eeg(archive: Path, spikes: list[int]) -> pd.DataFrame:
    text = _member(archive, "*.arff").read().decode()
    names = re.findall(r"(?im)^@attribute\s+(\S+)", text)
    table = pd.read_csv(io.StringIO(text), names=names, comment="@").iloc[:, :-1].astype(float)
    table.loc[spikes] = np.nan
    return table


def flux(file: Path) -> pd.DataFrame:
    table = pd.read_csv(file, sep="\t", skiprows=[1], na_values=[-9999])
    hours = 24 * (table.pop("DoY") - 1) + table.pop("Hour")
    years = pd.to_datetime(table.pop("Year").astype(str), format="%Y")
    return _timed(years + pd.to_timedelta(hours, "h"), table)


def italy_air(archive: Path) -> pd.DataFrame:
    table = pd.read_csv(_member(archive, "AirQualityUCI.csv"), sep=";", decimal=",")
    table = table.dropna(how="all").dropna(how="all", axis=1).drop(columns="NMHC(GT)")
    times = pd.to_datetime(table.pop("Date") + table.pop("Time"), format="%d/%m/%Y%H.%M.%S")
    return _timed(times, table.mask(table == -200))


def beijing(archive: Path, sites: list[str], readings: list[str], start: str) -> pd.DataFrame:
    parts = []
    for site in sites:
        table = pd.read_csv(_member(archive, f"PRSA_Data_{site}_*.csv"))
        times = pd.to_datetime(table[["year", "month", "day", "hour"]])
        parts.append(table[readings].add_prefix(f"{site}_" if len(sites) > 1 else ""))
    return _timed(times, pd.concat(parts, axis=1))[times >= start]


def traffic(file: Path) -> pd.DataFrame:
    table = pd.read_csv(file).add_prefix("s").round(4).round(2)  # twice, as the scored table was
    return _timed(pd.Series(pd.date_range("2012-03-01", periods=len(table), freq="5min")), table)


def icu(archive: Path, stays: int) -> pd.DataFrame:
    with tarfile.open(archive) as tar:
        texts = {one.name: tar.extractfile(one).read() for one in tar if one.isfile()}
    records = [pd.read_csv(io.BytesIO(texts[name])) for name in sorted(texts)[:stays]]
    table = pd.concat(records, keys=range(stays), names=["series", None]).reset_index("series")
    table = table[~table["Parameter"].isin(ICU_NOT_READINGS)]
    table["step"] = table["Time"].str[:2].astype(int)
    means = table.pivot_table("Value", ["series", "step"], "Parameter")
    grid = pd.MultiIndex.from_product([range(stays), range(ICU_HOURS)], names=means.index.names)
    return means.reindex(grid).round(4).reset_index()


def uea(archive: Path, prefix: str) -> pd.DataFrame:
    """In a .ts file a line is a series: its columns and then its class, with colons between."""
    lines = _member(archive, "*_TRAIN.ts").read().decode("latin-1").splitlines()
    series = [
        pd.DataFrame(np.array([part.split(",") for part in line.split(":")[:-1]], float).T)
        for line in lines
        if line.strip() and line[0] not in "@#%"
    ]
    table = pd.concat(series, keys=range(len(series)), names=["series", "step"])
    return table.rename(columns=lambda at: f"{prefix}{at + 1}").reset_index()


def _timed(times: pd.Series, readings: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([times.dt.strftime("%Y-%m-%d %H:%M").rename("time"), readings], axis=1)


def _member(archive: Path, pattern: str) -> io.BytesIO:
    """The first file so named in a zip file, or in the zip files within it."""

    def matches(source: Path | io.BytesIO) -> Iterator[io.BytesIO]:
        with zipfile.ZipFile(source) as files:
            for name in files.namelist():
                if fnmatch(Path(name).name, pattern):
                    yield io.BytesIO(files.read(name))
                elif name.endswith(".zip"):
                    yield from matches(io.BytesIO(files.read(name)))

    for member in matches(archive):
        return member
    raise FileNotFoundError(f"{archive} holds no {pattern}")
