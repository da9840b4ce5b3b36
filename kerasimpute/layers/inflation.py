"""Widens the spread of cells whose relatives are missing too; see `statistics.inflation`."""

from __future__ import annotations

from typing import Any

import keras
from keras import ops

from kerasimpute.layers.fitted import FittedLayer
from kerasimpute.layers.missing_cells import MissingCells, missing_positions, scattered
from kerasimpute.layers.time_ops import GapEdges, Tensor, pick, take
from kerasimpute.statistics.inflation import TERMS, ranks_of
from kerasimpute.statistics.weights import Inflation

LONE = 0.075  # the `GapEdges.depth` of a lone missing cell, which gets no inflation
EDGE = 0.125  # at the edge of a long gap
DEEP = 0.4  # in the middle of a gap of thirty rows


def inflation_terms(
    inflation: Inflation, cells: MissingCells, edges: GapEdges, known: Tensor
) -> Tensor:
    """`[term, cell]`: each cell's log inflation, shared among the terms that have a power."""
    variance, ranks = edges.variance(), ops.shape(inflation.related)[0]
    of_relatives = take(inflation.related, cells.channel, axis=1) + cells.row * cells.channels
    # A relative still helps if it has readings much nearer than the cell's own.
    is_out = ops.cast(2 * pick(variance, of_relatives) >= cells.at(variance), "int32")
    rank = ops.arange(ranks, dtype="int32")[:, None]
    closest_out = ops.min(rank + is_out * (ranks - rank), axis=0)
    log_factor = pick(inflation.log_factors, cells.channel * (ranks + 1) + closest_out)

    depth = GapEdges(cells.since, cells.until).depth()
    long = ops.clip((depth - LONE) * (1 / (EDGE - LONE)), 0.0, 1.0)
    deep = ops.clip((depth - EDGE) * (1 / (DEEP - EDGE)), 0.0, 1.0)
    by_depth, read = ops.stack([long - deep, deep]), pick(ops.max(known, axis=2), cells.row)
    return ops.concatenate([by_depth * read, by_depth * (1 - read)]) * log_factor


def inflation_factors(inflation: Inflation, terms: Tensor) -> Tensor:
    return ops.exp(ops.matmul(inflation.powers[None], terms))[0]


@keras.saving.register_keras_serializable(package="kerasimpute")
class VarianceInflation(FittedLayer):
    """Gives each cell a factor for its spread, which is 1 until `set_weights` has an `Inflation`.

    Args:
        channels: How many there are.
    """

    def __init__(self, channels: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.channels = channels
        self.build()

    def build(self, known_shape: tuple | None = None) -> None:
        if not self.weights:
            ranks = ranks_of(self.channels)
            self.add_fitted("inflation_related", (ranks, self.channels), dtype="int32")
            self.add_fitted("inflation_log_factors", (self.channels, ranks + 1))
            self.add_fitted("inflation_powers", (TERMS,))

    def call(self, known: Tensor, edges: GapEdges) -> Tensor:
        inflation, positions = Inflation(*map(ops.copy, self.weights)), missing_positions(known)
        terms = inflation_terms(inflation, MissingCells(positions, edges), edges, known)
        return 1 + scattered(inflation_factors(inflation, terms) - 1, positions, known)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"channels": self.channels}
