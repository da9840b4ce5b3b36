"""The tasks that run in PyPOTS' environment."""

from __future__ import annotations

import pickle
import sys
from pathlib import Path

import numpy as np
from tasks import BATCH, UNITS, WINDOW, dispatch, rate, read

sys.path.append(str(Path(__file__).parents[1] / "peers"))
from pypots_peer import NARROW, Peer

FILL_CELLS = 500_000
STEPS = 100


def learn(data: str, out: str, model: str, seconds: str) -> dict[str, str]:
    peer = Peer("SAITS", **NARROW["SAITS"])
    training = peer.fit([read(data).to_numpy()], float(seconds))
    Path(model).write_bytes(pickle.dumps(peer))
    fill_file(data, out, model)
    return {
        "note": f"ended by {training.ended_by}; epoch {training.best_epoch} of {training.epochs}"
    }


def fill_file(data: str, out: str, model: str) -> None:
    table, peer = read(data), pickle.loads(Path(model).read_bytes())
    [table[:]] = peer.fill([table.to_numpy()])
    table.to_csv(out)


def fill(data: str) -> dict[str, object]:
    """Windows that do not overlap, which is its fastest. Weights do not affect its speed."""
    readings, peer = read(data, FILL_CELLS).to_numpy(), Peer("SAITS", **NARROW["SAITS"])
    peer.prepare([readings])
    blended = rate(lambda: peer.fill([readings]), readings.size, runs=1)
    note = f"{blended['cells_per_s']:.0f} cells/s in the blended windows of the scoreboard"
    return {**rate(lambda: peer.fill([readings], stride=peer.window), readings.size), "note": note}


def paper(data: str, name: str) -> dict[str, object]:
    """Like RATAI, it fills from a window at each row. The note has its rate with no overlap."""
    readings = read(data).to_numpy()
    peer = Peer(name, window=WINDOW, rnn_hidden_size=UNITS)
    peer.prepare([readings], batch_size=BATCH, epochs=2, patience=None)
    starts = np.random.default_rng(0).integers(len(readings) - WINDOW, size=(STEPS * BATCH, 1))
    windows = ((readings - peer.offset) / peer.scale)[starts + np.arange(WINDOW)]
    training = rate(lambda: peer.model.fit({"X": windows}), 2 * windows.size, runs=1)
    apart = rate(lambda: peer.fill([readings], stride=WINDOW), readings.size, runs=1)
    return {
        "training": training,
        "filling": rate(lambda: peer.fill([readings], stride=1), readings.size, runs=1),
        "note": f"{peer.model.num_params} weights; "
        f"fills {apart['cells_per_s']:.0f} cells/s with no overlap",
    }


if __name__ == "__main__":
    dispatch(learn, fill_file, fill, paper)
