"""Run the two papers' comparisons, and append each result to a CSV file as it comes.

Run it once in kerasimpute's environment, and once with --pypots in that of
../peers/requirements.txt. Results that are already in the file are skipped.
"""

from __future__ import annotations

import argparse
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor, as_completed
from importlib import import_module
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.papers import protocol
from benchmarks.results import append, finished

RESULTS = Path(__file__).with_name("results.csv")
SMALL_SAITS = {"n_layers": 1, "d_model": 48, "d_k": 12, "d_v": 12, "d_ffn": 96, "dropout": 0.0}
MOSTLY_MEANS = {"corruption": (0.9, 0.9)}

# A method's module, function and options.
RATAI_METHODS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "RATAI": ("keras_methods", "ratai", {}),
    "no unit": ("keras_methods", "ratai", {"imputation_unit": False}),
    "no attention": ("keras_methods", "ratai", {"attention": False}),
    "two-way": ("keras_methods", "ratai", {"two_way": True}),
    "BRITS": ("pypots_methods", "peer", {"name": "BRITS", "rnn_hidden_size": 52}),
    "SAITS": ("pypots_methods", "peer", {"name": "SAITS", **SMALL_SAITS}),
    "M-RNN": ("pypots_methods", "peer", {"name": "MRNN", "rnn_hidden_size": 76}),
    "GRU-D": ("pypots_methods", "peer", {"name": "GRUD", "rnn_hidden_size": 72}),
    "US-GAN": ("pypots_methods", "peer", {"name": "USGAN", "rnn_hidden_size": 38}),
    "linear": ("classic_methods", "linear", {}),
}
CDA_METHODS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "CDA": ("keras_methods", "cda", {}),
    "CDA 90%": ("keras_methods", "cda", MOSTLY_MEANS),
    "paper's recipe": ("keras_methods", "cda", MOSTLY_MEANS | {"as_published": True}),
    "recipe, longer": (
        "keras_methods",
        "cda",
        MOSTLY_MEANS | {"as_published": True, "epochs": 100},
    ),
    **{
        f"MICE {name}": ("classic_methods", "mice", {"regression": name})
        for name in ("linear", "ridge", "lasso")
    },
    "MLP": ("keras_methods", "mlp", {}),
    "linear": ("classic_methods", "linear", {}),
}


def residual(name: str, layer: str, **options: Any) -> dict[str, tuple[str, str, dict[str, Any]]]:
    """A `--method`, and the same without its imputation units and without its other `layer`."""
    changes = {"": {}, ", no unit": {"imputation_unit": False}, f", no {layer}": {layer: False}}
    return {
        name + ending: ("keras_methods", "residual", options | change)
        for ending, change in changes.items()
    }


RESIDUAL_RATAI = residual("ratai", "attention", kind="ratai")
RESIDUAL_RATAI |= residual("ratai-two-way", "attention", kind="ratai", two_way=True)
RESIDUAL_CDA = residual("cda", "gasf", kind="cda")
METHODS = RATAI_METHODS | CDA_METHODS | RESIDUAL_RATAI | RESIDUAL_CDA

RATAI_TABLES = ("gas_turbine", "energy", "mpi_roof", "ptb", "eeg", "beijing")
CDA_TABLES = ("articulary", "handwriting", "uwave", "standwalkjump")
# Each comparison's paper, tables, percentages of cells removed, and methods.
COMPARISONS = [
    ("ratai", RATAI_TABLES, ("10", "30", "50"), RATAI_METHODS),
    ("cda", CDA_TABLES, ("20", "50"), CDA_METHODS),
    ("ratai", RATAI_TABLES, ("outages",), ["linear"]),
    ("cda", CDA_TABLES, ("outages",), ["linear"]),
    ("ratai", RATAI_TABLES, ("10", "50"), ["ratai", "ratai-two-way"]),
    ("ratai", RATAI_TABLES, ("30", "outages"), RESIDUAL_RATAI),
    ("cda", CDA_TABLES, ("20", "50", "outages"), RESIDUAL_CDA),
]


class Job(NamedTuple):
    paper: str
    table: str
    missing: str
    method: str


def score(job: Job, data: Path, effort: float) -> dict[str, object]:
    module, function, options = METHODS[job.method]
    case = protocol.load(data, job.table, job.missing)
    outcome = getattr(import_module(f"benchmarks.papers.{module}"), function)(
        case, effort, **options
    )
    return job._asdict() | {
        "rmse": round(case.rmse(outcome.filled), 4),
        "one_way_rmse": None if outcome.one_way is None else round(case.rmse(outcome.one_way), 4),
        "weights": outcome.weights,
    }


def jobs(options: argparse.Namespace) -> list[Job]:
    done = {tuple(map(str, job)) for job in finished(options.output, list(Job._fields))}
    return [
        job
        for paper, *axes in COMPARISONS
        for job in (Job(paper, *choice) for choice in product(*axes))
        if options.pypots == (METHODS[job.method][0] == "pypots_methods")
        and set(options.only) <= set(map(str, job))
        and job not in done
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="a paper, table, percentage or method to keep to")
    parser.add_argument("--data", type=Path, required=True, help="the folder of tables")
    parser.add_argument("--output", type=Path, default=RESULTS)
    parser.add_argument("--pypots", action="store_true", help="run PyPOTS' models")
    parser.add_argument("--effort", type=float, default=1.0, help="multiplies the training steps")
    parser.add_argument("--processes", type=int, default=1, help="runs side by side")
    options = parser.parse_args()
    failures = 0
    with ProcessPoolExecutor(options.processes, multiprocessing.get_context("spawn")) as pool:
        runs = {pool.submit(score, job, options.data, options.effort): job for job in jobs(options)}
        for run in as_completed(runs):
            if run.exception():
                failures += 1
                print(*runs[run], "failed:", repr(run.exception()), flush=True)
                continue
            append(options.output, run.result())
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
