"""Work on a list of rows a block at a time, which bounds the memory and stays in the cache."""

from __future__ import annotations

from collections.abc import Callable

from keras import ops

from kerasimpute.layers.loops import while_loop
from kerasimpute.layers.time_ops import Tensor, take


def replace_rows(
    matrix: Tensor, rows: Tensor, function: Callable[[Tensor], Tensor], block: int
) -> Tensor:
    """`matrix`, with the `rows` replaced by what `function` gives for them."""
    count = ops.shape(rows)[0]
    # Blocks are of one size, so the last may overlap the one before it.
    blocks = ops.maximum((count + block - 1) // block, 1)
    size = (count + blocks - 1) // blocks

    def replace_block(done: Tensor, matrix: Tensor) -> tuple[Tensor, Tensor]:
        chosen = take(rows, ops.minimum(done, count - size) + ops.arange(size, dtype="int32"), 0)
        return done + size, ops.scatter_update(matrix, chosen[:, None], function(chosen))

    start = (ops.convert_to_tensor(0, "int32"), matrix)
    return while_loop(lambda done, _: done < count, replace_block, start)[1]
