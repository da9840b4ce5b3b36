"""RATAI's rivals from PyPOTS, trained as RATAI is. They need PyPOTS' own environment."""

from __future__ import annotations

import logging
import math
from typing import Any

import numpy as np
import torch
from pypots.optim import Adam
from pypots.optim.lr_scheduler import LambdaLR
from pypots.utils.logging import logger
from pypots.utils.random import set_random_seed

from benchmarks.papers.protocol import BATCH, STEPS, WINDOW, Case, Outcome
from benchmarks.peers.pypots_peer import Peer

RATE = 5e-3


def peer(case: Case, effort: float, name: str, **settings: Any) -> Outcome:
    torch.set_num_threads(1)
    logger.setLevel(logging.ERROR)
    set_random_seed(0)
    [train], [test] = case.train, case.test
    split = len(train) * 6 // 7
    steps_per_epoch = math.ceil(split / BATCH)
    epochs = max(1, round(effort * STEPS / steps_per_epoch))

    def cosine(step: int) -> float:
        return 0.51 + 0.49 * math.cos(math.pi * step / epochs / steps_per_epoch)

    rival = Peer(name, window=WINDOW, **settings)
    roles = ["G_optimizer", "D_optimizer"] if name == "USGAN" else ["optimizer"]
    optimizers = {role: Adam(RATE, lr_scheduler=LambdaLR(cosine)) for role in roles}
    rival.prepare([train], batch_size=BATCH, epochs=epochs, patience=None, **optimizers)

    def windows(rows: np.ndarray) -> np.ndarray:
        starts = np.arange(len(rows) - WINDOW + 1)[:, None]
        return ((rows - rival.offset) / rival.scale).astype("float32")[starts + np.arange(WINDOW)]

    truth = windows(train[split:])
    gappy = np.where(np.random.default_rng(0).random(truth.shape) < 0.2, np.nan, truth)
    rival.model.fit({"X": windows(train[:split])}, {"X": gappy, "X_ori": truth})

    [filled] = rival.fill([test], stride=1)
    padded = np.pad(test, [(WINDOW - 1, 0), (0, 0)], constant_values=np.nan)
    last_rows = rival.model.impute({"X": windows(padded)})[:, -1] * rival.scale + rival.offset
    return Outcome(filled[None], rival.model.num_params, last_rows[None])
