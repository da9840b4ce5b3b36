"""Make the model files of a new format version, and record what they fill.

They stand for the files that users hold, so a failing test is no reason to make them again: mend
the loading.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from kerasimpute import Imputer
from kerasimpute.api.saving import save_predictor
from kerasimpute.core.metadata import FORMAT_VERSION
from kerasimpute.layers.smoother import conjugate_gradients
from kerasimpute.methods.loading import load_predictor
from kerasimpute.models import Bridge, ResidualCDA, ResidualRATAI

FOLDER = Path(__file__).parent / str(FORMAT_VERSION)


def main():
    FOLDER.mkdir()
    rng, hours = np.random.default_rng(0), np.arange(600)
    day = np.sin(2 * np.pi * hours / 24)
    readings = np.column_stack([10 + 5 * day, 101_325 - 20 * day, 30 * day % 360])
    readings += rng.normal(0, 0.2, readings.shape) * [1, 1, 0]
    readings[rng.random(readings.shape) < 0.2] = np.nan
    readings[20:32, 0] = np.nan
    clock = 1.7e9 + 3600.0 * hours
    recorded = {"readings": readings[None, :60], "clock": clock[None, :60]}
    columns = ("temperature", "pressure", "direction")
    for kind in (Bridge, ResidualRATAI, ResidualCDA):
        model = kind(columns=columns, step="PT1H", effort=0.05)
        model.fit(readings, clock=clock, verbose=0)
        model.drop_optimizer()
        for suffix in (".keras", ".onnx"):
            save_predictor(model, FOLDER / f"{model.method}{suffix}")
        recorded[model.method] = np.stack(model.fill(recorded["readings"], recorded["clock"]))
    # Through the Python interface, so that the columns have their profiles.
    table = pd.DataFrame(readings, pd.to_datetime(clock, unit="s"), columns)
    imputer = Imputer(circular="direction").fit(table)
    for suffix in (".onnx", ".keras"):
        imputer.save(FOLDER / f"pretrained{suffix}")
    recorded["pretrained"] = np.stack(imputer.model_.fill(recorded["readings"], recorded["clock"]))
    np.savez_compressed(FOLDER / "fills.npz", **recorded)

    conjugate_gradients.TOLERANCE, conjugate_gradients.MOST_ITERATIONS = 1e-8, 500
    bridge = load_predictor(FOLDER / "bridge.keras")
    np.save(FOLDER / "bridge_solved.npy", bridge.fill(recorded["readings"], recorded["clock"]))
    bridge.fit(readings, clock=clock, epochs=1, steps_per_epoch=5, verbose=0)
    bridge.save(FOLDER / "bridge_compiled.keras")


if __name__ == "__main__":
    main()
