"""CPU time and peak memory of filling the same readings from a wide and from a long CSV file."""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

TAGS = 10


def write_files(rows, folder):
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(0)
    values = 20 + 5 * np.sin(np.arange(rows)[:, None] / (20 + np.arange(TAGS)))
    values += rng.normal(size=(rows, 1)) + 0.3 * rng.normal(size=(rows, TAGS))
    values[rng.random(values.shape) < 0.05] = np.nan
    times = pd.date_range("2020", periods=rows, freq="min", name="time").astype(str)
    wide = pd.DataFrame(
        values.round(3), times, pd.Index([f"tag{at}" for at in range(TAGS)], name="tag")
    )
    wide.to_csv(folder / "wide.csv")
    wide.stack().dropna().rename("value").to_csv(folder / "long.csv")


def measure(rows, method):
    found = {"Wide rows": f"{rows:,}", "Method": f"`{method}`"}
    with tempfile.TemporaryDirectory() as folder:
        with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts at its parent's
            pool.submit(write_files, rows, Path(folder)).result()
        for form in ("wide", "long"):
            command = ["kerasimpute", "impute", f"{form}.csv", "-o", "out.csv", "--method", method]
            process = subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
            _, status, used = os.wait4(process.pid, 0)
            if status:
                sys.exit(f"{' '.join(command)} failed")
            found[form.title()] = (
                f"{used.ru_utime + used.ru_stime:.1f} s, {used.ru_maxrss >> 10} MB"
            )
    return found


if __name__ == "__main__":
    results = [
        measure(rows, method)
        for method, rows in product(("pretrained", "linear"), (10_000, 300_000))
    ]
    from benchmarks.results import save  # only now, as it imports pandas

    save(__file__, results)
