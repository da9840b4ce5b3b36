"""The tasks that run in kerasimpute's environment. Each imports only what it needs."""

from __future__ import annotations

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from tasks import BATCH, FILL_CELLS, UNITS, WINDOW, dispatch, rate, read

PIECE_CELLS, FEWEST_PIECE_ROWS = 50_000, 1_000
EPOCHS, STEPS = 3, 100


def learn(data: str, out: str) -> None:
    import kerasimpute

    kerasimpute.impute(read(data)).to_csv(out)


def fill(data: str, model: str) -> dict[str, float]:
    import kerasimpute

    table, imputer = read(data, FILL_CELLS), kerasimpute.load(model)
    return rate(lambda: imputer.transform(table), table.size)


def fill_bare(data: str, model: str) -> dict[str, float]:
    """Pieces that do not overlap, as for SAITS, with a thread and a session to each core."""
    from concurrent.futures import ThreadPoolExecutor

    import onnxruntime

    from kerasimpute.core.parallel import available_cores

    readings, cores = read(data, FILL_CELLS).to_numpy(), available_cores()
    count = min(readings.size // PIECE_CELLS, len(readings) // FEWEST_PIECE_ROWS)
    pieces = np.array_split(readings, max(count // cores, 1) * cores)
    feeds = [{"readings": np.ascontiguousarray(piece[None])} for piece in pieces]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.enable_mem_pattern = 1, False
    sessions = [onnxruntime.InferenceSession(model, options) for _ in range(cores)]

    def run(core: int) -> None:
        for feed in feeds[core::cores]:
            sessions[core].run(None, feed)

    with ThreadPoolExecutor(cores) as pool:
        return rate(lambda: list(pool.map(run, range(cores))), readings.size)


def interpolate(data: str, out: str) -> None:
    table = pd.read_csv(data, index_col="time")
    table.interpolate(limit_direction="both").to_csv(out)


def paper(data: str, name: str) -> dict[str, object]:
    from kerasimpute.api.saving import save_predictor
    from kerasimpute.core.backend import require_tensorflow

    require_tensorflow()
    import keras

    from kerasimpute.models import CDA, RATAI

    table, ends = read(data), []
    kind, size = (RATAI, {"window": WINDOW, "units": UNITS}) if name == "RATAI" else (CDA, {})
    model = kind(columns=list(table), **size)
    timer = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: ends.append(time.perf_counter()))
    model.fit(
        table.to_numpy(),
        batch_size=BATCH,
        epochs=EPOCHS,
        steps_per_epoch=STEPS,
        callbacks=[timer],
        verbose=0,
    )
    seconds = ends[-1] - ends[0]  # the first epoch compiles
    cells = (EPOCHS - 1) * STEPS * BATCH * model.training_rows * table.shape[1]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        save_predictor(model, path)
        filling = fill(data, str(path))
    return {
        "training": {"seconds": seconds, "cells_per_s": cells / seconds},
        "filling": filling,
        "note": f"{sum(int(np.prod(weight.shape)) for weight in model.trainable_weights)} weights",
    }


if __name__ == "__main__":
    dispatch(learn, fill, fill_bare, interpolate, paper)
