"""Trains the network on the shards of examples. Any Keras backend will do."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

import keras
import numpy as np

from kerasimpute.pretrained.graphs import load_network
from kerasimpute.pretrained.keras.network import FillMixer, mixer_loss, squared_error, trainable

# A batch is several contiguous slices of shuffled shards, which are quick to read from disk.
SLICES = 16
SLICE = 512  # examples
EPOCHS = 8  # each ends with a backup
# The schedule that the shipped network was trained with.
WARM_UP = 200  # steps
RATE = 3e-3
FURTHER_RATE = 1e-3  # for weights that are trained already
WEIGHT_DECAY = 0.4
VALIDATION_SHARE = 0.02  # of the shards; it is only reported, and decides nothing


def train(paths: Sequence[Path], steps: int, backup: Path, start: Path | None = None) -> FillMixer:
    """Train a network, or resume from the `backup` folder of a run that was stopped.

    With the weights in `start`, it goes on from those, gently enough to keep what they know.
    """
    keras.utils.set_random_seed(0)
    shards = [np.load(path, mmap_mode="r") for path in paths]
    held_out = max(1, round(VALIDATION_SHARE * len(shards)))
    validation = np.concatenate(shards[:held_out])
    mixer = FillMixer()
    model = trainable(mixer)
    if start:
        mixer.set_weights(list(load_network(start).values()))
    peak = FURTHER_RATE if start else RATE
    rate = keras.optimizers.schedules.CosineDecay(
        peak / 30, max(steps - WARM_UP, 1), 0.01, warmup_target=peak, warmup_steps=WARM_UP
    )
    optimizer = keras.optimizers.Muon(
        rate,
        weight_decay=WEIGHT_DECAY,
        exclude_layers=["head"],
        exclude_embeddings=False,
        global_clipnorm=1,
    )
    model.compile(optimizer, mixer_loss, metrics=[squared_error])
    model.fit(
        _batches(shards[held_out:]),
        steps_per_epoch=max(steps // EPOCHS, 1),
        epochs=EPOCHS,
        validation_data=_arguments(validation),
        validation_batch_size=SLICES * SLICE,
        validation_freq=EPOCHS // 2,
        callbacks=[keras.callbacks.BackupAndRestore(backup)],
        shuffle=False,
        verbose=2,
    )
    return mixer


def _batches(shards: Sequence[np.ndarray]) -> Iterator[tuple]:
    rng, sizes = np.random.default_rng(0), np.array(list(map(len, shards)))
    while True:
        chosen = rng.choice(len(shards), SLICES, p=sizes / sizes.sum())
        starts = rng.integers(sizes[chosen] - SLICE)
        runs = [shards[at][start : start + SLICE] for at, start in zip(chosen, starts, strict=True)]
        yield _arguments(*runs)


def _arguments(*runs: np.ndarray) -> tuple:
    features, offsets, targets = (
        np.concatenate([run[name] for run in runs]) for name in ("features", "offsets", "targets")
    )
    return (features, offsets), targets
