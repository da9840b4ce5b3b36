"""The tables of docs/speed.md, which ../docs.py writes into it."""

from __future__ import annotations

from pathlib import Path

import pandas as pd

CLI, PYTHON = "kerasimpute CLI", "kerasimpute Python"
SHAPES = {
    "tiny": "200 × 7",
    "small": "17,420 × 7",
    "tenth": "500,000 × 10",
    "wide": "2,016 × 207",
    "many_series": "5,000 series of 100 × 10",
    "fifth": "1,000,000 × 10, 1% missing",
    "fifth_gappy": "1,000,000 × 10, 20% missing, saved model",
    "long": "5,000,000 × 10, 1% missing",
    "long_gappy": "5,000,000 × 10, 20% missing, saved model",
}
ROUTES = {
    CLI: "command line",
    PYTHON: "Python",
    "kerasimpute CLI, report": "command line, with `--report`",
    "kerasimpute CLI, bridge": "`--method bridge`",
    "pandas interpolate": "pandas' `interpolate`",
    "onnxruntime": "bare onnxruntime",
    "import pandas, onnxruntime": "`import pandas, onnxruntime` alone",
}
LIVE_ROWS = {"small": "7 columns, 30% missing", "sparse": "10 columns, 1% missing"}
SCALING = {
    "50,000 to 500,000 rows": ["hundredth", "tenth"],
    "500 to 5,000 series": ["few_series", "many_series"],
    "20 to 200 columns": ["few_columns", "many_columns"],
}


def _results(*jobs: str) -> pd.DataFrame:
    """The latest run of each measurement."""
    runs = pd.read_csv(Path(__file__).with_name("results.csv"))
    return runs[runs["job"].isin(jobs)].drop_duplicates(["job", "table", "route"], keep="last")


def _timed(*jobs: str) -> pd.DataFrame:
    """Those that have a CPU time."""
    return _results(*jobs).dropna(subset="cpu_seconds")


def _seconds(seconds: float) -> str:
    return f"{seconds:.{int(seconds < 10)}f} s"


def _megabytes(megabytes: float) -> str:
    return f"{round(megabytes, -1):,.0f} MB"


def _millions(cells: float) -> str:
    return f"{cells / 1e6:.2g}"


def _processes(runs: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Filled by": runs["route"].replace(ROUTES),
            "Time": runs["seconds"].map(_seconds),
            "CPU time": runs["cpu_seconds"].map(_seconds),
            "Memory": runs["peak_mb"].map(_megabytes),
        }
    )


def learn() -> pd.DataFrame:
    runs = _timed("learn", "long", "long_saved")
    runs = runs.sort_values("table", key=lambda names: names.map([*SHAPES].index), kind="stable")
    shapes = runs["table"].map(SHAPES).mask(runs["table"].duplicated()).rename("Table")
    return pd.concat([shapes, _processes(runs), runs["rmse"].rename("RMSE")], axis=1)


def fill() -> pd.DataFrame:
    runs = _timed("fill")
    rates = runs.pivot(index="table", columns="route", values="cells_per_s")
    rates = rates.loc[["small", "tenth", "wide"], ["onnxruntime", PYTHON, CLI]]
    return rates.rename(index=SHAPES, columns=ROUTES).map(_millions).reset_index(names="Table")


def live() -> pd.DataFrame:
    runs = _timed("live")
    settings = runs["route"].str.extract(r"(?P<Series>\d+) series, delay (?P<Delay>.+)")
    milliseconds = (runs["seconds"] * 1000).map("{:.2g} ms".format).rename("Time a row")
    return pd.concat([runs["table"].map(LIVE_ROWS).rename("Rows"), settings, milliseconds], axis=1)


def papers() -> pd.DataFrame:
    runs = _results("papers")
    runs[["method", "stage"]] = runs["route"].str.split(expand=True)
    rates = runs.pivot(index="stage", columns="method", values="cells_per_s")
    rates = rates.loc[["training", "filling"], ["RATAI", "CDA", "BRITS"]]
    return rates.map(_millions).reset_index(names=SHAPES["small"])


def scaling() -> pd.DataFrame:
    steps = _processes(_timed("scaling").set_index("table"))[["Time", "Memory"]]
    rows = {name: steps.loc[tables].agg(" to ".join) for name, tables in SCALING.items()}
    return pd.DataFrame(rows).T.reset_index(names="`impute --model`")


TABLES = {
    "learn": learn,
    "fill": fill,
    "startup": lambda: _processes(_timed("startup")),
    "live": live,
    "papers": papers,
    "scaling": scaling,
}
