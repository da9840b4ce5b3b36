"""What the pretrained network is told of a channel as a whole, at each depth in a gap."""

from __future__ import annotations

from typing import Any

import numpy as np

from kerasimpute.pretrained.fits.blocks import Blocks
from kerasimpute.statistics.modes import GAP_LENGTHS

# A cell's depth is the distance to its gap's ends, had it lain in the middle.
DEPTHS = 2 ** (np.arange(21) / 2)
SAMPLED_ROWS = 2000
VALUES = ("lowest", "highest", "commonest")  # of the readings; the others are near 0 in size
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
    # The first wave is half a sine across the gap, and holds most of the error in its middle.
    first_wave = np.array([group[:, 0] for group in costs])
    alone = 1 / np.einsum("glcc->gcl", first_wave)
    with_all = np.einsum("glcc->gcl", np.linalg.inv(first_wave))
    alone, with_all = (
        _at_depths(np.log(2 * np.abs(part) / (GAP_LENGTHS + 1)) / 2, (GAP_LENGTHS + 1) / 2)[places]
        for part in (part.reshape(-1, len(GAP_LENGTHS)) for part in (alone, with_all))
    )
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


def _line_errors(
    drawn: np.ndarray, lengths: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The log mean error of a straight line by depth, and how heavy the first depth's tail is."""
    errors, spikiness = [np.ones(drawn.shape[2])], np.zeros(drawn.shape[2])
    spans = [int(span) for span in DEPTHS[::2] if span == 1 or 3 * span < lengths.max()]
    for span in spans if lengths.max() > 2 else []:
        room = np.maximum(lengths - 2 * span, 0)
        picks = rng.integers(room.sum(), size=SAMPLED_ROWS)
        tile = np.searchsorted(np.cumsum(room), picks, side="right")
        row = np.cumsum(room)[tile] - picks - 1 + span
        misses = drawn[tile, row] - (drawn[tile, row - span] + drawn[tile, row + span]) / 2
        errors.append(np.abs(misses).mean(axis=0) + 1e-3)
        if span == 1:
            spikiness = np.log(np.sqrt(np.square(misses).mean(axis=0)) / errors[-1] + 0.5) * 2 - 1.5
    return _at_depths(np.log(errors[-len(spans) :]).T, spans), spikiness


def _at_depths(values: np.ndarray, depths: np.ndarray | list[int]) -> np.ndarray:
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
