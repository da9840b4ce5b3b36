"""PyPOTS' imputers on whole series: the scaling, windows and validation that it leaves to users.

peer = Peer("SAITS")
training = peer.fit([train])   # a list of [time, column] arrays, NaN in gaps
[filled] = peer.fill([test])
"""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from pypots import imputation
from pypots.optim import Adam
from pypots.utils.random import set_random_seed

# SAITS is as in PyPOTS' README. HELIX is narrower than its default, to learn within minutes.
SETTINGS: dict[str, dict[str, Any]] = {
    "SAITS": {
        "n_layers": 2,
        "d_model": 256,
        "n_heads": 4,
        "d_k": 64,
        "d_v": 64,
        "d_ffn": 128,
        "dropout": 0.1,
    },
    "BRITS": {"rnn_hidden_size": 128},
    "HELIX": {"n_layers": 2, "d_model": 64, "n_heads": 4, "d_feature_embed": 8, "dropout": 0.1},
}
# Changes for a CPU, which then takes several times as many steps in the same time.
NARROW: dict[str, dict[str, Any]] = {
    "SAITS": {"d_model": 64, "d_k": 16, "d_v": 16, "dropout": 0.0},
    "BRITS": {"rnn_hidden_size": 64},
    "HELIX": {"d_model": 32, "n_heads": 2, "dropout": 0.0},
}
BATCH = 32
FILL_BATCH = 256
TRAINING_WINDOWS = 2048
VALIDATION_WINDOWS = 256
VALIDATION_SHARE = 0.1
VALIDATION_HIDDEN = 0.2
PATIENCE = 10


@dataclass(frozen=True)
class Training:
    """How a fit went. `ended_by` is "patience" or "time"; the best epoch's weights are kept."""

    seconds: float
    epochs: int
    best_epoch: int
    ended_by: str


class Peer:
    """A PyPOTS model, by its class's name. Further keywords override its `SETTINGS`."""

    def __init__(
        self, name: str, *, window: int = 48, device: str = "cpu", seed: int = 0, **settings: Any
    ) -> None:
        self.name, self.window, self.device, self.seed = name, window, device, seed
        self.settings = SETTINGS.get(name, {}) | settings

    def fit(
        self,
        series: list[np.ndarray],
        seconds: float = 300,
        timer: Callable[[], float] = time.perf_counter,
    ) -> Training:
        """Train until the validation error stops falling, or for `seconds` (an epoch at least)."""
        start = timer()
        set_random_seed(self.seed)
        rng = np.random.default_rng(self.seed)
        optimizer = _TimedAdam(timer, start + seconds)
        self.prepare(series, optimizer=optimizer)
        training, validation = _split([self._scaled(one) for one in series], self.window)
        windows = self._sample(training, TRAINING_WINDOWS, rng)
        truth = self._sample(validation, VALIDATION_WINDOWS, rng)
        gappy = np.where(rng.random(truth.shape) < VALIDATION_HIDDEN, np.nan, truth)

        optimizer.at_least = batches = math.ceil(len(windows) / self.model.batch_size)
        self.model.fit({"X": windows}, {"X": gappy, "X_ori": truth})
        if not optimizer.timed_out and self.model.patience:
            raise RuntimeError("PyPOTS stopped on an error, which is in its log")
        return Training(
            round(timer() - start, 1),
            optimizer.steps // batches,
            self.model.best_epoch,
            "time" if optimizer.timed_out else "patience",
        )

    def prepare(self, series: list[np.ndarray], **arguments: Any) -> None:
        """Learn the scaling, and make the untrained PyPOTS model with any further `arguments`."""
        rows = np.concatenate(series)
        offset, scale = np.nanmean(rows, axis=0), np.nanstd(rows, axis=0)
        if self.name == "MRNN":  # it ends in a sigmoid, so it can only give values from 0 to 1
            offset = np.nanmin(rows, axis=0)
            scale = np.nanmax(rows, axis=0) - offset
        self.offset, self.scale = np.nan_to_num(offset), np.where(scale > 0, scale, 1.0)
        usual = {"batch_size": BATCH, "epochs": 10**6, "patience": PATIENCE, "device": self.device}
        self.model = getattr(imputation, self.name)(
            self.window, rows.shape[1], **usual | self.settings | arguments
        )

    def fill(self, series: list[np.ndarray], stride: int | None = None) -> list[np.ndarray]:
        """Fill from windows `stride` rows apart (a quarter of one), trusting their middles most."""
        scaled = [self._scaled(one) for one in series]
        places = [
            (index, start)
            for index, one in enumerate(scaled)
            for start in _starts(len(one), self.window, stride or max(1, self.window // 4))
        ]
        self.model.batch_size = FILL_BATCH
        estimates = self.model.impute({"X": self._cut(scaled, places)})
        rows = np.arange(self.window)
        weight = np.minimum(rows + 1, self.window - rows)[:, None]
        sums = [np.zeros(one.shape) for one in scaled]
        weights = [np.zeros((len(one), 1)) for one in scaled]
        for (index, start), estimate in zip(places, estimates, strict=True):
            sums[index][start : start + self.window] += weight * estimate
            weights[index][start : start + self.window] += weight
        return [
            np.where(np.isnan(one), (total / share)[: len(one)] * self.scale + self.offset, one)
            for one, total, share in zip(series, sums, weights, strict=True)
        ]

    def _scaled(self, one: np.ndarray) -> np.ndarray:
        """A series shorter than a window is also padded with gaps."""
        padding = ((0, max(0, self.window - len(one))), (0, 0))
        scaled = ((one - self.offset) / self.scale).astype(np.float32)
        return np.pad(scaled, padding, constant_values=np.nan)

    def _sample(self, series: list[np.ndarray], most: int, rng: np.random.Generator) -> np.ndarray:
        counts = np.array([len(one) - self.window + 1 for one in series])
        ends = counts.cumsum()
        chosen = rng.choice(ends[-1], min(most, ends[-1]), replace=False)
        indices = np.searchsorted(ends, chosen, side="right")
        return self._cut(series, list(zip(indices, chosen - (ends - counts)[indices], strict=True)))

    def _cut(self, series: list[np.ndarray], places: list[tuple[int, int]]) -> np.ndarray:
        return np.stack([series[index][start : start + self.window] for index, start in places])


class _TimedAdam(Adam):
    """PyPOTS has no time limit, but on an interrupt it stops and keeps its best epoch."""

    def __init__(self, timer: Callable[[], float], deadline: float) -> None:
        super().__init__(lr=1e-3)
        self.timer, self.deadline, self.at_least = timer, deadline, 0
        self.steps, self.timed_out = 0, False

    def step(self, closure: Any = None) -> None:
        self.timed_out = self.steps >= self.at_least and self.timer() > self.deadline
        if self.timed_out:
            raise KeyboardInterrupt
        self.steps += 1
        super().step(closure)


def _split(series: list[np.ndarray], window: int) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """The last series validate, or the last rows if there is only one series."""
    if len(series) > 1:
        count = math.ceil(VALIDATION_SHARE * len(series))
        return series[:-count], series[-count:]
    count = max(window, int(VALIDATION_SHARE * len(series[0])))
    return [series[0][:-count]], [series[0][-count:]]


def _starts(length: int, window: int, stride: int) -> list[int]:
    return [*range(0, length - window, stride), length - window]
