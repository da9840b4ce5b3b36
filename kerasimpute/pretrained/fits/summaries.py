"""Statistics of each whole channel, by depth in a gap, which are inputs of the network.

The constants in the formulas centre and scale them. The shipped weights depend on those.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from kerasimpute.pretrained.fits.blocks import Blocks
from kerasimpute.statistics.modes import GAP_LENGTHS

# A cell's depth is the harmonic mean of its distances to the two ends of its gap, in rows.
DEPTHS = 2 ** (np.arange(21) / 2)
SAMPLED_ROWS = 2000  # for a line's mean error at each depth: a standard error of a few percent
VALUES = ("lowest", "highest", "commonest")  # in the channel's units, unlike the other summaries
SUMMARIES = (
    *VALUES,
    "line_error",
    "line_error_at_1",
    "line_error_at_2",
    "line_error_at_16",
    "smoother_error_alone",
    "smoother_error_with_all",
    "left_of_levels",
    "left_of_changes",
    "readings",
    "share_known",
    "channels",
    "period",
    "profile",
    "skew",
    "spikiness",
    "share_lowest",
    "share_highest",
    "share_commonest",
    "levels",
)


def summarise(
    blocks: Blocks,
    drawn: np.ndarray,
    costs: list[np.ndarray],
    places: np.ndarray,
    others: dict[str, np.ndarray],
    rng: np.random.Generator,
) -> np.ndarray:
    """`[channel, depth, summary]`, in the order of `SUMMARIES`.

    Args:
        drawn: The blocks' values, with a random draw in the gaps.
        costs, places: The smoother's `wave_costs` by group, and each channel's place in them.
        others: The summaries that other fits give, by channel.
    """
    channels = drawn.shape[2]
    line_error, spikiness = _line_errors(drawn, blocks.lengths, rng)
    alone, with_all = _smoother_errors(costs, places)
    columns = [column[~np.isnan(column)] for column in blocks.values.reshape(-1, channels).T]
    distributions = [_distribution(readings, blocks.lengths.sum()) for readings in columns]
    summaries: dict[str, Any] = others | {
        **{name: [one[name] for one in distributions] for name in distributions[0]},
        "line_error": line_error,
        **{f"line_error_at_{2**at}": line_error[:, 2 * at] / 2 + 1 for at in (0, 1, 4)},
        "smoother_error_alone": (alone - line_error).clip(-6, 3) / 2,
        "smoother_error_with_all": (with_all - line_error).clip(-6, 3) / 2,
        "channels": np.full(channels, np.log(min(channels, 48)) - 2),
        "spikiness": spikiness,
    }
    shape = (channels, len(DEPTHS))
    parts = [np.broadcast_to(np.reshape(summaries[n], (channels, -1)), shape) for n in SUMMARIES]
    return np.stack(parts, axis=2, dtype="float32")


def _smoother_errors(costs: list[np.ndarray], places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The smoother's expected log error by depth, with one channel missing and with all."""
    # The first wave is half a sine across the gap, and holds most of the error in its middle.
    first_wave = np.array([group[:, 0] for group in costs])

    def by_depth(variances: np.ndarray) -> np.ndarray:
        variances = np.abs(variances.reshape(-1, len(GAP_LENGTHS)))
        log_errors = np.log(2 * variances / (GAP_LENGTHS + 1)) / 2
        return _at_depths(log_errors, (GAP_LENGTHS + 1) / 2)[places]

    alone = 1 / np.einsum("glcc->gcl", first_wave)
    with_all = np.einsum("glcc->gcl", np.linalg.inv(first_wave))
    return by_depth(alone), by_depth(with_all)


def _line_errors(
    drawn: np.ndarray, lengths: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The log mean error of a straight line by depth, and how heavy the first depth's tail is."""
    errors, spikiness = [np.ones(drawn.shape[2])], np.zeros(drawn.shape[2])
    spans = [int(span) for span in DEPTHS[::2] if span == 1 or 3 * span < lengths.max()]
    for span in spans if lengths.max() > 2 else []:
        room = np.maximum(lengths - 2 * span, 0)
        picks = rng.integers(room.sum(), size=SAMPLED_ROWS)
        block = np.searchsorted(np.cumsum(room), picks, side="right")
        row = np.cumsum(room)[block] - picks - 1 + span
        misses = drawn[block, row] - (drawn[block, row - span] + drawn[block, row + span]) / 2
        errors.append(np.abs(misses).mean(axis=0) + 1e-3)
        if span == 1:
            spikiness = np.log(np.sqrt(np.square(misses).mean(axis=0)) / errors[-1] + 0.5) * 2 - 1.5
    return _at_depths(np.log(errors[-len(spans) :]).T, spans), spikiness


def _at_depths(values: np.ndarray, depths: np.ndarray | list[int]) -> np.ndarray:
    """`[channel, depth]` values, interpolated from these `depths` to `DEPTHS` on a log scale."""
    weights = [np.interp(np.log(DEPTHS), np.log(depths), one) for one in np.eye(len(depths))]
    return values @ np.array(weights)


def _distribution(readings: np.ndarray, rows: int) -> dict[str, float]:
    levels, counts = np.unique(readings if len(readings) else [0.0], return_counts=True)
    shares = np.sqrt(counts / counts.sum()) * 2
    return {
        "lowest": levels[0],
        "highest": levels[-1],
        "commonest": levels[counts.argmax()] if shares.max() > 0.3 else 0.0,
        "readings": np.log(min(counts.sum(), 16_000)) / 2 - 3,
        "share_known": 2 * counts.sum() / rows - 1,
        "skew": np.arcsinh(np.average(levels.clip(-8, 8) ** 3, weights=counts)),
        "share_lowest": shares[0],
        "share_highest": shares[-1],
        "share_commonest": shares.max(),
        "levels": np.log(min(len(levels), 200)) / 2 - 2,
    }
