"""Finds each channel's relatives: the other channels whose changes correlate most with its own."""

from __future__ import annotations

import numpy as np

from kerasimpute.statistics.weights import Relatives

RELATED = 3  # relatives a channel; the networks' input width, and so saved models, depend on it
CHANGE_ROWS = 4  # changes over a single row would be mostly noise


def change_correlations(series: np.ndarray) -> np.ndarray:
    """The correlations of the channels' changes, as trending levels would correlate by chance."""
    rows = min(CHANGE_ROWS, series.shape[1] - 1) or 1
    changes = (series[:, rows:] - series[:, :-rows]).reshape(-1, series.shape[2])
    changes = changes / (np.linalg.norm(changes, axis=0) + 1e-12)
    return changes.T @ changes


def closest(similarity: np.ndarray, count: int) -> np.ndarray:
    """`[channel, rank]`: the most similar other channels, which repeat if there are too few."""
    channels = len(similarity)
    ranks = np.arange(count) % max(1, channels - 1)
    return np.argsort(np.eye(channels) * 9 - np.abs(similarity), axis=1, kind="stable")[:, ranks]


def fit_relatives(series: np.ndarray, correlations: np.ndarray) -> Relatives:
    steps = np.abs(np.diff(series, axis=1, prepend=series[:, :1])).mean(axis=(0, 1))
    related = closest(correlations, RELATED)
    correlation = np.take_along_axis(correlations * (1 - np.eye(len(related))), related, 1)
    return Relatives(
        (1.5 * steps + 1e-3).astype("float32"),
        correlation.T.astype("float32"),
        related.T.astype("int32"),
    )
