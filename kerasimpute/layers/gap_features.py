"""What there is to know about a missing cell, in a form that is the same for every column."""

from __future__ import annotations

import keras
import numpy as np
from keras import ops

from kerasimpute.layers.time_ops import FAR, GapEdges, Tensor, pick, rows_to, take, window_sums

OFFSETS = (-1, 1, -2, 2, -3, 3, -6, 6, -12, 12)
NEAR, WIDE = 5, 32  # half-widths of the windows that measure level and volatility
RELATED = 3
DAY = 86_400
CLOCK_FEATURES = 9
MOVES = len(OFFSETS) + 11 + 2 * RELATED
CLUES = MOVES + 21 + 5 * RELATED


class GapFeatures(keras.layers.Layer):
    """Describes rows, and missing cells, around the smoother's fill. It has nothing to train.

    A cell gets *moves*, differences that its fill might be shifted by, such as the way to the
    straight line or a related column's own swing across the gap. It also gets *clues* to choose
    among them: the moves' sizes, the gap's shape, and how volatile the neighbourhood is.

    Args:
        channels: How many there are.
        span: Unless 0, a row's place among the first `span` of its series serves as time of day.
    """

    def __init__(self, channels: int, span: int) -> None:
        super().__init__(name="surroundings", autocast=False)
        self.channels, self.span = channels, span
        self.step = self.add_weight((channels,), "ones", trainable=False)
        self.likeness = self.add_weight((RELATED, channels), "zeros", trainable=False)
        self.related = self.add_weight((RELATED, channels), "zeros", "int32", trainable=False)
        self.seasons = self.add_weight((CLOCK_FEATURES,), "zeros", trainable=False)
        self.built = True

    def adapt(self, series: np.ndarray, correlations: np.ndarray, clock: np.ndarray) -> None:
        """Take each channel's usual step and its closest relatives from the training data."""
        steps = np.abs(np.diff(series, axis=1, prepend=series[:, :1])).mean(axis=(0, 1))
        self.step.assign(1.5 * steps + 1e-3)
        others = correlations * (1 - np.eye(self.channels))
        ranks = np.arange(RELATED) % max(1, self.channels - 1)
        related = np.argsort(-np.abs(others), axis=1, kind="stable")[:, ranks]
        self.related.assign(related.T)
        self.likeness.assign(np.take_along_axis(others, related, 1).T)
        # A season seen less than twice cannot be told from drift.
        days = np.nan_to_num(clock.max() - clock.min()) / DAY
        self.seasons.assign(np.repeat([days > 2 or self.span > 0, days > 730, days > 4], [6, 2, 1]))

    def clock_features(self, clock: Tensor, known: Tensor) -> Tensor:
        """For each row of `known`, harmonics of the day and the year, and a weekend flag.

        All are zero with no clock.
        """
        absent = ops.isnan(clock)
        if self.span:
            place = ops.arange(ops.shape(known)[1], dtype="int32")[None]
            clock, absent = ops.minimum(place, self.span) * DAY // self.span, place >= self.span
        seconds = ops.cast(ops.where(absent, ops.zeros_like(clock), clock), "int64")
        periods = np.reshape([DAY, DAY // 2, DAY // 3, 31_556_952, 7 * DAY], (-1, 1, 1))
        phases = ops.cast(seconds % periods, "float32") * (2 * np.pi / periods).astype("float32")
        shifts = np.reshape([0, 0.5] * 4 + [6 / 7], (-1, 1, 1)) * np.pi
        waves = ops.cos(take(phases, np.arange(9) // 2, axis=0) - shifts.astype("float32"))
        # The week's wave peaks at Saturday midnight, three days after the epoch's Thursday.
        weekend = ops.cast(waves[-1:] > np.cos(2 * np.pi / 7).item(), "float32")
        present = self.seasons[:, None, None] * (1 - ops.cast(absent, "float32"))
        features = ops.transpose(ops.concatenate([waves[:-1], weekend]) * present, (1, 2, 0))
        return ops.broadcast_to(features, (*ops.shape(known)[:2], CLOCK_FEATURES))

    def call(
        self, smooth: Tensor, surprise: Tensor, known: Tensor, edges: GapEdges, cells: Tensor
    ) -> dict[str, Tensor]:
        """Describe every row, and the `cells`, which are flat positions in `smooth`."""
        channels, length = self.channels, ops.shape(smooth)[1]
        change = (smooth - ops.concatenate([smooth[:, :1], smooth[:, :-1]], axis=1)) / self.step
        row = cells // channels
        channel, time = cells - row * channels, row % length

        def at(grid: Tensor, where: Tensor = cells) -> Tensor:
            return pick(grid, where)

        def later(rows: Tensor) -> Tensor:
            return cells + ops.minimum(ops.maximum(rows, -time), length - 1 - time) * channels

        def offsets(*rows: int) -> Tensor:
            return np.array(rows, "int32")[:, None]

        since, until = at(edges.since), at(edges.until)
        back, ahead = rows_to(since), rows_to(until)
        ends = later(ops.stack([-back, ahead]))
        share = since / ops.maximum(since + until, 1.0)
        depth = GapEdges(since, until).depth()
        fill, step, sides = at(smooth), at(self.step, channel), at(smooth, ends)
        line = sides[0] + (sides[1] - sides[0]) * share
        beyond = later(ops.concatenate([offsets(-1, -3) - back, offsets(1, 3) + ahead]))

        # Means over the readings nearby: of the values, the surprises and the steps.
        terms = (known, smooth * known, ops.abs(surprise) * known, ops.abs(change) * known)
        near, wide = zip(
            *(window_sums(term, (NEAR, NEAR), (WIDE, WIDE)) for term in terms), strict=True
        )
        counts, levels, surprises, steps = (
            ops.stack([at(short), at(long)]) for short, long in zip(near, wide, strict=True)
        )

        def volatility(where: Tensor) -> Tensor:
            return ops.log(at(near[3], where) / (at(near[0], where) + 0.1) + 0.05)

        ties = channel + offsets(*range(RELATED)) * channels
        relative, likeness = at(self.related, ties), at(self.likeness, ties)
        sign, to_relative = at(ops.sign(self.likeness), ties), relative - channel
        theirs = cells + to_relative
        their_fill = at(smooth, theirs)
        their_first, their_last = (at(smooth, ends[end] + to_relative) for end in (0, 1))
        their_rise, gain = their_last - their_first, sign * step / at(self.step, relative)

        moves = [
            (line - fill)[None],
            sides - fill,
            at(smooth, later(offsets(*OFFSETS))) - fill,
            ops.repeat(sides, 2, axis=0) - at(smooth, beyond),
            (levels - fill * counts) / (counts + 1e-3),
            at(surprise, ends) * (step / 3),
            (their_fill - their_first - their_rise * share) * gain,
            their_rise * gain,
        ]
        moves = ops.concatenate(moves)
        place = ops.cast(ops.stack([time + 1, length - time]), "float32")
        distances = ops.concatenate([ops.stack([since, until]), place])
        row_known, row_surprise = (at(ops.sum(terms[term], axis=2), row) for term in (0, 2))
        signed = [moves / step, ops.stack([fill, line]), sign * their_fill - fill]
        clues = [
            _squash(ops.concatenate([*signed, sign * at(surprise, theirs)])),
            ops.log(ops.clip(distances, 1.0, FAR)) / 2 - 1,
            2 / ops.maximum(distances[:2], 1.0) - 1,
            ops.stack([4 * depth - 1, ops.log((row_surprise + 0.5) / (row_known + 0.5))]),
            (row_known * (4 / channels) - 2)[None],
            2 * at(known, ops.concatenate([later(offsets(-2, 2)), theirs])) - 1,
            ops.log((ops.concatenate([surprises, steps]) + 0.3) / (ops.tile(counts, (2, 1)) + 0.5)),
            counts * np.array([[2 / NEAR], [2 / WIDE]], "float32") - 2,
            volatility(ops.concatenate([ends, theirs])),
            2 * ops.abs(likeness) - 1,
        ]
        reach = step * ops.exp(depth * 2.8)
        return {
            "rows": ops.concatenate([2 * ops.tanh(smooth / 2), _squash(change), known - 0.5], 2),
            "readings": ops.concatenate([*terms[:2], ops.clip(surprise, -5.0, 5.0) * known], 2),
            "clues": ops.transpose(ops.concatenate(clues)),
            "moves": ops.transpose(moves),
            "reach": reach / (1 + reach),  # about how wrong a fill this deep in a gap can be
            "depth": depth,
            "share": share,
            "channel": channel,
            "at": ops.stack([row, row - back, row + ahead], axis=1),
            "fill": fill,
        }


def _squash(x: Tensor) -> Tensor:
    """Linear near zero and like a square root beyond, so that a spike does not swamp the rest."""
    return x / ops.sqrt(1 + ops.abs(x))
