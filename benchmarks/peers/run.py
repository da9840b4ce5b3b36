"""Score PyPOTS' SAITS on every scoreboard case, and BRITS and HELIX on six varied ones.

Run it in the environment of requirements.txt. Each result is appended to the CSV file as it comes,
and cases that are already there are skipped.
"""

from __future__ import annotations

import argparse
import logging
import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.results import append, finished
from benchmarks.scoreboard import cases

KEYS = ["model", "table", "pattern"]
VARIED_CASES = [
    ("etth1", "points"),
    ("etth1", "outages"),
    ("gas_turbine", "points"),
    ("standwalkjump", "outages"),
    ("uwave", "points"),
    ("handwriting", "outages"),
]


def score(model: str, table: str, pattern: str, options: argparse.Namespace) -> dict[str, object]:
    import torch
    from pypots.utils.logging import logger

    from benchmarks.peers.pypots_peer import NARROW, Peer

    torch.set_num_threads(1)
    torch.set_float32_matmul_precision("high")
    logger.handlers = [
        logging.FileHandler(options.logs / f"{model}-{table}-{pattern}.log", "w")
        if options.logs
        else logging.NullHandler()
    ]
    [case] = cases.build(pattern, table, options.data)

    def series(part: pd.DataFrame) -> list[np.ndarray]:
        groups = part.groupby("series", sort=False) if "series" in part else [(None, part)]
        return [rows[case.columns].to_numpy(float) for _, rows in groups]

    # BRITS takes one small step a row, which a GPU does no faster.
    device = "cpu" if model == "BRITS" else options.device
    on_cpu = device == "cpu"
    peer = Peer(model, device=device, **NARROW[model] if on_cpu else {})
    # Counting its one core's time, a case loses nothing to a busy machine.
    timer = time.process_time if options.device == "cpu" else time.perf_counter
    training = peer.fit(series(case.train), options.seconds, timer)
    rmse, mae = case.errors(np.concatenate(peer.fill(series(case.test))))
    scores = {"rmse": round(rmse, 4), "mae": round(mae, 4), **asdict(training)}
    scores["hardware"] = "one CPU core" if on_cpu else torch.cuda.get_device_name()
    scores["weights"] = peer.model.num_params
    return dict(zip(KEYS, (model, table, pattern), strict=True)) | scores


def jobs(options: argparse.Namespace) -> list[tuple[str, str, str]]:
    """What is still to do, SAITS and small tables first."""
    every_case = sorted(
        ((table, pattern) for pattern, table in cases.SPLIT_CASES),
        key=lambda case: (options.data / f"{case[0]}.csv.gz").stat().st_size,
    )
    wanted = [("SAITS", *case) for case in every_case]
    wanted += [(model, *case) for case in VARIED_CASES for model in ("BRITS", "HELIX")]
    done = finished(options.output, KEYS)
    return [job for job in wanted if job not in done and set(options.only) <= set(job)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="a model, a table or a pattern to keep to")
    parser.add_argument("--data", type=Path, required=True, help="the folder of tables")
    parser.add_argument("--output", type=Path, default=Path(__file__).with_name("results.csv"))
    parser.add_argument("--logs", type=Path, help="a folder for each case's learning curve")
    parser.add_argument("--seconds", type=float, default=300, help="the limit on each training")
    parser.add_argument("--device", default="cpu", help="cpu or cuda")
    parser.add_argument("--processes", type=int, default=1, help="cases side by side")
    options = parser.parse_args()
    failures = 0
    with ProcessPoolExecutor(options.processes, multiprocessing.get_context("spawn")) as pool:
        futures = {pool.submit(score, *job, options): job for job in jobs(options)}
        for future in as_completed(futures):
            if future.exception():
                failures += 1
                print(*futures[future], "failed:", repr(future.exception()), flush=True)
                continue
            append(options.output, future.result())
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
