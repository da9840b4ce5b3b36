"""The rows around a missing cell's gap, as offsets from the line, each segment scaled by itself.

Saved weights depend on the order of the offsets and features, and on their constants.
"""

from __future__ import annotations

from keras import ops

from kerasimpute.layers.missing_cells import MissingCells, shifts
from kerasimpute.layers.time_ops import FAR, NO_READING, GapEdges, Tensor, pick
from kerasimpute.models.residual.first_fill import ROUNDS, Fills
from kerasimpute.training.compiled import Batch

SIDE_ROWS = 4  # beyond each end of the gap
ROWS_A_STRIDE = 6  # they lie further apart beside a longer gap, as its shape is a broader one
LEAST_SCALE = 0.3  # of a random walk's, so that a flat segment is not magnified without bound


def segment_widths(sides: int) -> tuple[int, int, int]:
    """The rows of a segment, its further offsets and its features, for one or two `sides`."""
    rows = SIDE_ROWS * sides
    return rows + 1, ROUNDS + 3, rows + 10


def segments(fills: Fills, known: Tensor, cells: MissingCells, step: Tensor, sides: int) -> Batch:
    """Arrays with a row for each cell.

    Returns:
        fill: The first fill, which the network corrects.
        scale: The size of that correction, roughly. The next two are in units of it.
        segment: `[row, 2]` distances from the line across the gap, of the column and of the
            units' estimate of it. The cell's own row comes after those before the gap.
        offsets: Further differences that the fill might be shifted by.
        features: The gap's shape, which of the rows are readings, and the sizes of the above.
    """
    distances = ops.stack([cells.since, cells.until])
    length = ops.sum(distances * ops.cast(distances < NO_READING / 2, "float32"), axis=0)
    stride = ops.cast(1 + ops.minimum(length, FAR / 4) / ROWS_A_STRIDE, "int32")
    beside = [
        cells.to_ends[0] + stride * shifts(*range(-SIDE_ROWS, 0)),
        cells.to_ends[1] + stride * shifts(*range(1, SIDE_ROWS + 1)),
    ][:sides]
    rows = ops.concatenate([beside[0], ops.zeros_like(stride)[None], *beside[1:]])
    positions, inside = cells.later(rows), ops.cast(ops.equal(cells.within(rows), rows), "float32")
    along = cells.share + ops.cast(rows, "float32") / ops.maximum(cells.since + cells.until, 1.0)

    def off_line(grid: Tensor) -> tuple[Tensor, Tensor]:
        first, last = ops.unstack(pick(grid, cells.ends), 2)
        return (pick(grid, positions) - first - (last - first) * along) * inside, last - first

    (own, rise), (others, their_rise) = off_line(fills.rounds[-1]), off_line(fills.from_others)
    *earlier, fill = map(cells.at, fills.rounds)
    step, edges = pick(step, cells.channel), GapEdges(cells.since, cells.until)
    least = LEAST_SCALE * step * ops.sqrt(ops.maximum(edges.variance(), 0.5))
    least = ops.maximum(least, edges.stranded())  # with no reading, the fill is the column's mean
    squares = [ops.mean(x * x, axis=0) for x in (own, others, own - others)]
    scale = ops.sqrt((squares[0] + squares[1]) / 2 + least * least)
    # Levels are far larger than a short gap's errors, which any noise in their gains would swamp.
    to_levels = ops.stack([-fill, cells.at(fills.from_others) - fill]) * ops.minimum(2 * scale, 1.0)
    offsets = ops.concatenate(
        [ops.stack([*(x - fill for x in earlier[1:]), rise, their_rise]), to_levels]
    )
    is_read = pick(known, positions) * inside
    sizes = ops.stack([*squares, ops.square(fill - earlier[0])]) / (scale * scale)
    features = [
        2 * ops.concatenate([is_read[:SIDE_ROWS], is_read[SIDE_ROWS + 1 :]]) - 1,
        ops.log(ops.clip(distances, 1.0, FAR)) / 2 - 1,
        ops.log(sizes + 0.02) / 2 + 0.5,
        ops.stack([4 * edges.depth() - 1, ops.log(scale / step) / 2, 2 * cells.share - 1]),
        4 * cells.at(fills.support)[None] - 2,
    ]
    return {
        "fill": fill,
        "scale": scale,
        "channel": cells.channel,
        "segment": ops.transpose(ops.stack([own, others]) / scale),
        "offsets": ops.transpose(offsets / scale),
        "features": ops.transpose(ops.concatenate(features)),
    }
