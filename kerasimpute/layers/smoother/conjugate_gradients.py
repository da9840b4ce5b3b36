"""A linear solver that exports to ONNX, which has none."""

from __future__ import annotations

from collections.abc import Callable

from keras import ops

from kerasimpute.layers.loops import while_loop
from kerasimpute.layers.time_ops import Tensor

Operator = Callable[[Tensor], Tensor]

MOST_ITERATIONS = 48  # bounds the time; stopping early leaves a fill nearer its starting line
TOLERANCE = 0.2  # on the largest squared error left in a cell, in units of its own variance


def conjugate_gradients(
    operator: Operator,
    precondition: Operator,
    target: Tensor,
    strictness: Tensor,
    patience: Tensor = 1.0,
) -> tuple[Tensor, Tensor]:
    """The `x` for which `operator(x) = target`, and what is left of the target.

    Tensors are `[series, time, member]`. Each series has its own step sizes and stopping test, so
    its result does not depend on the others in the batch. Where `precondition` gives 0, `x` stays
    0 and the target is not met. A series' tolerance is divided by its `strictness`, and its
    limit on iterations multiplied by its `patience`.
    """

    def measure(residual: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        guess = precondition(residual)
        errors = residual * guess
        largest = ops.max(errors, (1, 2), keepdims=True)
        unsolved = ops.cast(largest * strictness > TOLERANCE, "float32")
        return guess, ops.sum(errors, (1, 2), keepdims=True), unsolved

    def iterate(
        count: Tensor,
        x: Tensor,
        residual: Tensor,
        direction: Tensor,
        size: Tensor,
        unsolved: Tensor,
    ) -> tuple[Tensor, ...]:
        response = operator(direction)
        step = unsolved * size / (ops.sum(direction * response, (1, 2), keepdims=True) + 1e-20)
        x, residual = x + step * direction, residual - step * response
        guess, new_size, unsolved = measure(residual)
        direction = guess + direction * (unsolved * new_size / (size + 1e-20))
        unsolved = unsolved * ops.cast(count + 1 < MOST_ITERATIONS * patience, "float32")
        return count + 1, x, residual, direction, new_size, unsolved

    def goes_on(*state: Tensor) -> Tensor:
        return ops.max(state[-1]) > 0

    start = (
        ops.zeros((), "float32"),
        ops.zeros_like(target),
        target,
        *measure(target),
    )
    _, x, residual, *_ = while_loop(goes_on, iterate, start)
    return x, residual
