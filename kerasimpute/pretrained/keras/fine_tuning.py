"""Fine-tunes the pretrained network on one table's hidden cells."""

from __future__ import annotations

import keras
import numpy as np

from kerasimpute.pretrained.examples import Examples
from kerasimpute.pretrained.graphs import Arrays, network_inputs
from kerasimpute.pretrained.keras.network import FillMixer, mixer_loss, squared_error, trainable

BATCH = 512
STEPS = 40  # in an epoch, for each unit of effort
EPOCHS = 6  # each ends with a check on the held-out cells
RATE = 2e-4  # far below pretraining's, so that one table does not erase what was learnt
LEAST_GAIN = 0.01  # the share of the squared error; a smaller gain may be chance


def fine_tune(
    network: Arrays, training: list[Examples], held_out: Examples, seed: int, effort: float
) -> Arrays:
    """The best epoch's weights if they gain on the `held_out` cells, or else those given."""
    mixer = FillMixer(dtype="float32")
    mixer.build()
    mixer.set_weights(list(network.values()))
    model, steps = trainable(mixer, seed), round(STEPS * effort)
    rate = keras.optimizers.schedules.CosineDecay(RATE, steps * EPOCHS)
    optimizer = keras.optimizers.Adam(rate, global_clipnorm=1.0)
    model.compile(
        optimizer,
        mixer_loss,
        steps_per_execution=STEPS // 4,
        jit_compile=False,
        auto_scale_loss=False,
    )

    def error() -> float:
        return float(np.mean(squared_error(held_out.targets, model(held_out[:2]))))

    features, offsets, targets = map(np.concatenate, zip(*training, strict=True))
    least, rng = error() * (1 - LEAST_GAIN), np.random.default_rng(seed)
    for _ in range(EPOCHS):
        some = rng.integers(len(targets), size=steps * BATCH)
        model.fit((features[some], offsets[some]), targets[some], BATCH, shuffle=False, verbose=0)
        if (latest := error()) < least:
            least, network = latest, network_inputs(mixer.get_weights())
    return network
