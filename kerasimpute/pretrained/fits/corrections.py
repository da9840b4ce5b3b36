"""The table of corrections, by channel and depth, to the pretrained network's fills and scales."""

from __future__ import annotations

import numpy as np

from kerasimpute.pretrained.fits.summaries import SUMMARIES

# Other fills, by the names of the network's inputs, towards which a saved model may be blended.
CANDIDATES = (
    "to_bridged_level_regression",
    "to_bridged_change_regression",
    "to_bridged_seasonal_mean",
    "to_wide_shifted_zero",
    "to_wide_shifted_level_regression",
)
# The logarithms of factors for the scale: in any row, in one that is partly missing, and in one
# with no reading. Then the weights of the offsets to other fills. The order is part of the file
# format. A fit leaves the partial outage's factor and most candidates at 0; models
# that were saved in formats 3 and 4 by earlier releases may hold values for them.
CORRECTIONS = (
    *("log_factor", "log_partial_outage_factor", "log_outage_factor"),
    *("to_smoother", "to_line", "to_smoothed", *CANDIDATES),
)
STACKED = ("to_smoother", "to_wide_shifted_level_regression")  # those whose weights are fitted
ANCHOR_DEPTHS = (1.2, 8, 100)  # rows: in a short gap, a medium one and a long one
WIDEST_INFLATED = 2.5  # units: about a straight line's interval, which needs no relatives
# A fill moves from the line to the network's between these numbers of readings: a handful show
# nothing but the line between them.
FEW_READINGS = (6, 16)
# The network takes one cell at a time, so its fills jitter on a smooth series such as a river's
# flow. They are smoothed as the line's error in the gap rises between these multiples of its
# error in a lone cell, which in a noisy series it does not.
SMOOTH_GROWTH = (3, 10)


def initial_corrections(summaries: np.ndarray, readings: np.ndarray) -> np.ndarray:
    """`[channel, depth, correction]` before calibration.

    Args:
        summaries: As in a `TableFit`.
        readings: How many each channel has.
    """
    log_line_error = summaries[..., SUMMARIES.index("line_error")]
    growth = log_line_error - log_line_error[:, :1]
    smoothness = np.interp(growth, np.log(SMOOTH_GROWTH), [0, 1])
    to_line = np.interp(readings, FEW_READINGS, [1, 0])[:, None]
    corrections = np.zeros((*growth.shape, len(CORRECTIONS)), "float32")
    corrections[..., CORRECTIONS.index("to_line")] = to_line
    corrections[..., CORRECTIONS.index("to_smoothed")] = smoothness * (1 - to_line)
    return corrections


def with_correction(corrections: np.ndarray, name: str, values: np.ndarray) -> np.ndarray:
    """A copy with one correction set to `values`, which are by depth or `[channel, depth]`."""
    corrections = corrections.copy()
    corrections[..., CORRECTIONS.index(name)] = values
    return corrections


def anchor_weights(depths: np.ndarray) -> np.ndarray:
    """`[anchor, cell]`: interpolation weights from each depth onto the `ANCHOR_DEPTHS`."""
    anchors = np.log(ANCHOR_DEPTHS)
    return np.array([np.interp(np.log(depths), anchors, one) for one in np.eye(len(anchors))])
