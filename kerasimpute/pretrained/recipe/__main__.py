"""Makes the pretrained model from synthetic tables. Run it again to go on after a stop."""

from __future__ import annotations

import argparse
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from kerasimpute.core.parallel import available_cores
from kerasimpute.pretrained.graphs import NETWORK
from kerasimpute.pretrained.recipe.examples import TABLES_A_SHARD, shard_path, write_shard

# The size of the run that the shipped network began with; docs/model.md has the rest.
TABLES = 39_000
STEPS = 20_000


def graphs(options: argparse.Namespace) -> None:
    """Export the graphs that make examples. This needs TensorFlow."""
    from kerasimpute.pretrained.recipe.graphs import write_example_graphs

    write_example_graphs(options.folder)


def examples(options: argparse.Namespace) -> None:
    """Fit the synthetic tables, a process a core."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(available_cores(), get_context("spawn")) as pool:
        list(pool.map(partial(write_shard, options.folder), _shards(options)))


def train(options: argparse.Namespace) -> None:
    """Train the network, on any Keras backend."""
    from kerasimpute.pretrained.recipe import training

    paths = [shard_path(options.folder, number) for number in _shards(options)]
    mixer = training.train(paths, options.steps, options.folder / "backup", options.start)
    np.savez(options.folder / NETWORK.name, *mixer.get_weights())


def export(options: argparse.Namespace) -> None:
    """Export the whole model. This needs TensorFlow."""
    from kerasimpute.pretrained.recipe.graphs import write_model_graph

    write_model_graph(options.folder)


def _shards(options: argparse.Namespace) -> range:
    return range(max(options.tables // TABLES_A_SHARD, 2))


def main(arguments: list[str] | None = None) -> None:
    stages = {stage.__name__: stage for stage in (graphs, examples, train, export)}
    parser = argparse.ArgumentParser("python -m kerasimpute.pretrained.recipe", description=__doc__)
    parser.add_argument("folder", type=Path, help="for the examples, and the finished files")
    parser.add_argument("--stage", action="append", choices=stages, help="by default, all")
    parser.add_argument("--tables", type=int, default=TABLES)
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--start", type=Path, help="a `pretrained.npz` to train further")
    options = parser.parse_args(arguments)
    options.folder.mkdir(parents=True, exist_ok=True)
    for name in options.stage or stages:
        stages[name](options)


if __name__ == "__main__":
    main()
