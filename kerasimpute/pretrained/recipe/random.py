"""Random numbers and filters for making `[time, column]` signals."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

Option = TypeVar("Option")


class Random(np.random.Generator):
    def __init__(self, seed: Any) -> None:
        super().__init__(np.random.PCG64(seed))

    def log_uniform(self, low: float, high: float, size: Any = None) -> Any:
        return np.exp(self.uniform(np.log(low), np.log(high), size))

    def chance(self, probability: Any, size: Any = None) -> Any:
        return self.random(size) < probability

    def one_of(self, odds: Mapping[Option, float]) -> Option:
        weights = np.array(list(odds.values()), float)
        return list(odds)[self.choice(len(odds), p=weights / weights.sum())]

    def drift(self, rows: int, length: float, order: float = 2.0) -> np.ndarray:
        """Matérn noise of variance 1, which forgets over `length` rows."""
        return matern(self.standard_normal(rows), length, order)


def standardised(x: np.ndarray) -> np.ndarray:
    return (x - x.mean(axis=0)) / (x.std(axis=0) + 1e-9)


def filtered(x: np.ndarray, response: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """`response` maps radians a row to gains. Mirroring keeps the two ends apart."""
    size = 1 << (2 * len(x) - 1).bit_length()
    spectrum = np.fft.rfft(np.pad(x, (0, size - len(x)), "symmetric"))
    return np.fft.irfft(spectrum * response(2 * np.pi * np.fft.rfftfreq(size)))[: len(x)]


def matern(shocks: np.ndarray, length: float, order: float) -> np.ndarray:
    return standardised(filtered(shocks, lambda w: (1 + (w * length) ** 2) ** (-order / 2)))


def lagged(x: np.ndarray, length: float, order: float = 1.0) -> np.ndarray:
    """As a thermometer or a reservoir follows its input: late, and never early."""
    kept = np.exp(-1 / length)
    return filtered(x, lambda w: ((1 - kept) / (1 - kept * np.exp(-1j * w))) ** order)


def held(x: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """`x` as it was at the last of the `changes`."""
    return x[np.maximum.accumulate(np.arange(len(x)) * changes)]
