"""Check that onnxruntime gives what Keras gives."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from kerasimpute.card import ModelCard
from kerasimpute.errors import ModelError
from kerasimpute.limits import FULL_TURN
from kerasimpute.runtime import open_session
from kerasimpute_export.trace import Traced

# In units of a column's scale. An iterative solver magnifies float32 rounding in a few cells.
WORST_ERROR = 2e-2
MEAN_ERROR = 1e-3
BATCHES_AND_LENGTHS = ((2, 97), (3, 5), (1, 1))
NO_CLOCK = np.full((1, 1), np.nan)


@dataclass(frozen=True)
class Trial:
    """One input, Keras' outputs for it, and the scale that differences are measured in."""

    inputs: dict[str, np.ndarray]
    expected: list[np.ndarray]
    scale: np.ndarray | None = None


def verify(
    traced: Traced, content: bytes, sample: np.ndarray | Sequence[np.ndarray] | None = None
) -> None:
    """Raise ModelError unless the ONNX model `content` agrees with the model it came from."""
    arrays = [sample] if isinstance(sample, np.ndarray) else sample
    trials = (
        _imputer_trials(traced, traced.card, arrays) if traced.card else _own_trials(traced, arrays)
    )
    try:
        session = open_session(content)
    except ModelError as error:
        raise ModelError(f"onnxruntime rejects the converted model: {error.__context__}") from error
    for trial in trials:
        try:
            outputs = session.run(traced.outputs, trial.inputs)
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise ModelError(f"the converted model fails in onnxruntime: {error}") from error
        for name, expected, actual in zip(traced.outputs, trial.expected, outputs, strict=True):
            worst, mean = _disagreement(expected, actual, trial.scale, traced.card)
            if not (worst <= WORST_ERROR and mean <= MEAN_ERROR):
                raise ModelError(
                    f"onnxruntime disagrees with Keras on `{name}`, by up to {worst:.2g} of its "
                    f"scale ({mean:.2g} on average), so no file was written; save it as .keras"
                )


def _imputer_trials(
    traced: Traced, card: ModelCard, arrays: Sequence[np.ndarray] | None
) -> Iterator[Trial]:
    # Given no readings at all, a model falls back on each column's usual level and spread.
    level, spread = _run(traced, np.full((1, 1, len(card.columns)), np.nan), NO_CLOCK)
    scale = np.maximum(spread, np.maximum(1e-12 * np.abs(level), np.finfo(np.float64).tiny))

    def trial(readings: np.ndarray, clock: np.ndarray | None = None) -> Trial:
        inputs = {"readings": readings} | ({} if clock is None else {"clock": clock})
        return Trial(inputs, _run(traced, readings, NO_CLOCK if clock is None else clock), scale)

    if arrays is not None:
        yield trial(*(np.asarray(array, np.float64) for array in arrays))
        return
    rng = np.random.default_rng(0)
    for batch, length in BATCHES_AND_LENGTHS:
        walk = _walk(rng, (batch, length, len(card.columns)))
        readings = _with_gaps(rng, level + spread * walk)
        yield trial(readings)
        yield trial(readings, 1.7e9 + 3600.0 * np.arange(batch * length).reshape(batch, length))


def _own_trials(traced: Traced, arrays: Sequence[np.ndarray] | None) -> Iterator[Trial]:
    def trial(arrays: Sequence[np.ndarray]) -> Trial:
        inputs = {
            spec.name: np.asarray(array, spec.dtype.as_numpy_dtype)
            for spec, array in zip(traced.inputs, arrays, strict=True)
        }
        try:
            return Trial(inputs, _run(traced, *inputs.values()))
        except tf.errors.OpError as error:
            raise ModelError(
                "the model fails on the input it is checked with; pass a valid one as `sample`"
            ) from error

    if arrays is not None:
        yield trial(arrays)
        return
    rng = np.random.default_rng(0)
    for batch, length in ((2, 96), (3, 32)):
        shapes = [(batch, *(size or length for size in spec.shape[1:])) for spec in traced.inputs]
        arrays = [rng.random(shape) for shape in shapes]
        yield trial(arrays)
        if traced.inputs[0].dtype.is_floating and arrays[0].ndim > 1:
            gappy = trial([_with_gaps(rng, arrays[0]), *arrays[1:]])
            # Runtimes spread NaN differently through a model that was not made to take it.
            if all(np.isfinite(output).all() for output in gappy.expected):
                yield gappy


def _run(traced: Traced, *arrays: np.ndarray) -> list[np.ndarray]:
    return [output.numpy() for output in traced.function(*map(tf.constant, arrays))]


def _walk(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    return rng.standard_normal(shape).cumsum(axis=1) / np.sqrt(shape[1])


def _with_gaps(rng: np.random.Generator, values: np.ndarray) -> np.ndarray:
    """Scattered gaps, an outage of every column, and a column that is wholly absent."""
    values = np.where(rng.random(values.shape) < 0.3, np.nan, values)
    length = values.shape[1]
    values[0, length // 2 : length * 3 // 4] = np.nan
    values[-1, ..., 0] = np.nan
    return values


def _disagreement(
    expected: np.ndarray, actual: np.ndarray, scale: np.ndarray | None, card: ModelCard | None
) -> tuple[float, float]:
    """The worst and the mean difference. NaN on one side only is an infinite one."""
    if expected.shape != actual.shape or (np.isnan(expected) != np.isnan(actual)).any():
        return np.inf, np.inf
    expected, actual = (np.nan_to_num(array.astype(np.float64)) for array in (expected, actual))
    difference = np.abs(actual - expected)
    if scale is None:
        scale = np.maximum(expected.std(), 0.1 * np.abs(expected).max(initial=1e-9))
    if card:
        circular = [limits.circular for limits in card.limits]
        difference = np.where(circular, np.minimum(difference, FULL_TURN - difference), difference)
    errors = difference / scale
    return float(errors.max()), float(errors.mean())
