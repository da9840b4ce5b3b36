"""Runs each measurement as a process of its own, and records its time and peak memory.

It imports nothing large, because a child's peak memory starts from its parent's.
"""

from __future__ import annotations

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
FIELDS = (
    "job",
    "table",
    "route",
    "seconds",
    "peak_mb",
    "cells_per_s",
    "rmse",
    "note",
    "cpu_seconds",
)
MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10  # in the units of ru_maxrss
BRIEF_EFFORT = "0.02"

Result = dict[str, Any]


class Bench:
    """One job's view of the work folder. Tables and models are made when first needed."""

    def __init__(self, job: str, options: argparse.Namespace) -> None:
        self.job, self.options, self.work = job, options, options.work
        self.effort = ("--effort", BRIEF_EFFORT if options.quick else "1")
        self.peer_seconds = 0 if options.quick else options.peer_seconds
        self.work.mkdir(parents=True, exist_ok=True)

    def python(self, *arguments: object) -> Result:
        return measure(sys.executable, *arguments)

    def cli(self, *arguments: object) -> Result:
        return self.python("-m", "kerasimpute_cli", *arguments)

    def ours(self, task: str, *arguments: object) -> Result:
        return self.python(HERE / "ours.py", task, *arguments)

    def theirs(self, task: str, *arguments: object) -> Result:
        return measure(self.options.peers, HERE / "theirs.py", task, *arguments)

    def impute(self, table: str, model: Path, *keys: str) -> Result:
        data = self.table(table)
        result = self.cli("impute", data, "--model", model, "-o", self.work / "filled.csv", *keys)
        cells = json.loads(data.with_suffix(".json").read_text())["cells"]
        return result | {"cells_per_s": cells / result["seconds"]}

    def table(self, name: str) -> Path:
        path = self.work / f"{name}.csv"
        if not path.with_suffix(".json").exists():
            share = 0.02 if self.options.quick else 1
            self.python(HERE / "inputs.py", "make", path, self.options.data, share)
        return path

    def error(self, table: str, filled: Path) -> Result:
        scored = self.python(HERE / "inputs.py", "score", self.table(table), filled)
        return {"rmse": scored["rmse"]}

    def model(self, table: str) -> Path:
        path = self.work / f"{table}.onnx"
        if not path.exists():
            self.cli("train", self.table(table), "-o", path)
        return path

    def peer(self, table: str) -> Path:
        path = self.work / f"{table}.pickle"
        if not path.exists():
            self.theirs("learn", self.table(table), self.work / "filled.csv", path, 0)
        return path

    def record(self, table: str, route: str, result: Result) -> None:
        row = {"job": self.job, "table": table, "route": route}
        for name, value in result.items():
            row[name] = float(f"{value:.4g}") if isinstance(value, float) else value
        with self.options.output.open("a", newline="") as file:
            writer = csv.DictWriter(file, FIELDS, lineterminator="\n")
            if not file.tell():
                writer.writeheader()
            writer.writerow(row)
        print(", ".join(f"{name} {value}" for name, value in row.items()), flush=True)


def measure(*command: object) -> Result:
    """A process's seconds and peak memory, updated by a last line of JSON if it prints one."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        start = time.perf_counter()
        process = subprocess.Popen([str(part) for part in command], stdout=out, stderr=err)
        _, status, usage = os.wait4(process.pid, 0)
        result = {"seconds": time.perf_counter() - start, "peak_mb": usage.ru_maxrss // MEGABYTE}
        result["cpu_seconds"] = usage.ru_utime + usage.ru_stime
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        if process.returncode:
            raise SystemExit(f"{' '.join(process.args)} failed:\n{err.read()[-2000:]}")
        last = out.read().strip().rpartition("\n")[2]
    return result | (json.loads(last) if last.startswith("{") else {})
