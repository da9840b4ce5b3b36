"""The processor time that `impute` takes on a million rows of ten readings, by where they are.

    python -m benchmarks.database.speed

A tenth of the cells are empty. The time includes that of PostgreSQL's backends.
"""

from __future__ import annotations

import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd
import psycopg
import pyarrow as pa
from pyarrow import csv

from benchmarks.database.server import PASSWORD, cluster
from benchmarks.results import save

ROWS = 1_000_000
NAMES = [f"c{at}" for at in range(10)]


def table() -> pd.DataFrame:
    rng, shape = np.random.default_rng(0), (ROWS, len(NAMES))
    steps = rng.normal(size=shape) + rng.normal(size=(ROWS, 1))
    values = (50 + 20 * pd.DataFrame(steps, columns=NAMES).ewm(alpha=0.05).mean()).round(2)
    frame = values.mask(rng.random(shape) < 0.1)
    frame.insert(0, "time", pd.date_range("2020-01-01", periods=ROWS, freq="min").astype(str))
    return frame


def store(folder: Path, url: str) -> None:
    frame = table()
    csv.write_csv(pa.table(frame), folder / "in.csv", csv.WriteOptions(quoting_style="none"))
    with closing(sqlite3.connect(folder / "in.db")) as database:
        frame.to_sql("readings", database, index=False, chunksize=50_000)
    with psycopg.connect(url) as database:
        columns = ", ".join(f"{name} float8" for name in NAMES)
        database.execute(f"CREATE TABLE readings (time timestamptz PRIMARY KEY, {columns})")
        with database.cursor().copy("COPY readings FROM STDIN (FORMAT csv, HEADER)") as copy:
            copy.write((folder / "in.csv").read_bytes())


def server_seconds(socket: str) -> float:
    """The processor time of the backends that have ended, from Linux's /proc."""
    time.sleep(1)  # for the last one to end
    pid = Path(socket, "data/postmaster.pid").read_text().split()[0]
    ticks = Path(f"/proc/{pid}/stat").read_text().split()[15:17]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def measure(arguments: list[str], socket: str) -> float:
    """The processor seconds of the command, and of the server for it."""
    server, before = server_seconds(socket), os.times()
    command = [sys.executable, "-m", "kerasimpute_cli", "impute", *arguments]
    subprocess.run(command, check=True, stderr=subprocess.DEVNULL)
    own = sum(os.times()[2:4]) - sum(before[2:4])
    return own + server_seconds(socket) - server


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, cluster() as socket:
        url = f"postgresql://owner:{quote(PASSWORD, safe='')}@/postgres?host={socket}"
        store(Path(folder), url)
        tables = ["--table", "readings", "--into", "filled"]
        runs = {
            "CSV": [f"{folder}/in.csv", "-o", f"{folder}/out.csv"],
            "SQLite": [f"{folder}/in.db", *tables],
            "PostgreSQL": [url, *tables],
        }
        found = {name: measure(arguments, socket) for name, arguments in runs.items()}
    rows = [
        {
            "Rows in": name,
            "Processor seconds": f"{seconds:.1f}",
            "Times the CSV's": f"{seconds / found['CSV']:.2f}",
        }
        for name, seconds in found.items()
    ]
    save(__file__, rows)


if __name__ == "__main__":
    main()
