"""Check that onnxruntime gives what Keras gives."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import tensorflow as tf

from kerasimpute.core.limits import shortest_way
from kerasimpute.core.onnx_session import open_session
from kerasimpute.core.predictor import NO_CLOCK
from kerasimpute.errors import ModelError
from kerasimpute.training.compiled import graphs_as_written
from kerasimpute_export.trace import Traced

# Differences are in units of the output's scale. A wrong conversion makes them about 1.
MEDIAN_ERROR = 1e-3  # most cells differ only by float32 rounding
MEAN_ERROR = 2e-2  # allows for the few in which the solver magnifies it

Arrays = Sequence[np.ndarray]


def verify(traced: Traced, content: bytes, sample: np.ndarray | Arrays | None = None) -> None:
    """Raise ModelError unless the ONNX model `content` agrees with the model it came from.

    No single cell decides: an iterative solver magnifies float32 rounding in a few of them, and
    the least rounding can flip a 0/1 fill.
    """
    session = open_session(content)

    def run_onnx(arrays: Arrays) -> Arrays:
        inputs = {spec.name: array for spec, array in zip(traced.inputs, arrays, strict=False)}
        try:
            return session.run(traced.outputs, inputs)
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise ModelError(f"the converted model fails in onnxruntime: {error}") from error

    if sample is not None:
        arrays = [sample] if isinstance(sample, np.ndarray) else sample
        sample = _typed(traced, arrays)
    compare = _compare_imputer if traced.metadata else _compare_own
    checks = list(compare(traced, run_onnx, sample))
    for name, parts in zip(traced.outputs, zip(*checks, strict=True), strict=True):
        errors = np.concatenate(parts)
        if not errors.size:
            raise ModelError("the sample has no gaps to compare the fills of; give it some")
        if not np.isfinite(errors).all():
            fault = "in its shape, its NaN or a reading that must pass unchanged"
        elif np.median(errors) > MEDIAN_ERROR or errors.clip(max=1).mean() > MEAN_ERROR:
            fault = f"by {errors.mean():.2g} of its scale on average"
        else:
            continue
        raise ModelError(
            f"onnxruntime disagrees with Keras on `{name}`, {fault}, so no file was written; "
            "save the model as .keras"
        )


def _compare_imputer(
    traced: Traced, run_onnx: Callable[[Arrays], Arrays], sample: Arrays | None
) -> Iterator[Arrays]:
    """For each input, each output's differences at the gaps."""
    assert traced.metadata
    turns = np.array([limits.turn for limits in traced.metadata.limits])
    # Given no readings at all, a model falls back on each column's usual level and spread.
    level, usual, *_ = _run(traced, np.full((1, 1, len(turns)), np.nan), NO_CLOCK)
    scale = np.maximum(usual, 1e-12 * np.abs(level) + 1e-30)
    for arrays in [sample] if sample else _gappy_series(level, usual):
        readings, clock, *_ = *arrays, NO_CLOCK
        expected, actual = _run(traced, readings, clock), run_onnx(arrays)
        filled, spread = actual[:2]
        gaps = np.isnan(readings)
        if filled.shape != gaps.shape or (filled != readings)[~gaps].any() or spread[~gaps].any():
            yield [np.array([np.inf])] * len(actual)
            continue
        differences = list(map(np.subtract, actual, expected))
        differences[0] = shortest_way(differences[0], turns)
        yield [(np.abs(difference) / scale)[gaps] for difference in differences]


def _gappy_series(level: np.ndarray, spread: np.ndarray) -> Iterator[Arrays]:
    """Random walks of several batch sizes and lengths; some come with a clock."""
    rng = np.random.default_rng(0)
    for batch, length, has_clock in ((2, 48, True), (3, 33, False), (1, 1, True)):
        walk = rng.standard_normal((batch, length, level.size)).cumsum(axis=1) / np.sqrt(length)
        readings = _with_gaps(rng, level + spread * walk)
        clock = 1.7e9 + 3600.0 * np.arange(batch * length).reshape(batch, length)
        yield (readings, clock) if has_clock else (readings,)


def _compare_own(
    traced: Traced, run_onnx: Callable[[Arrays], Arrays], sample: Arrays | None
) -> Iterator[Arrays]:
    """For each input, the differences in each output."""
    for arrays in [sample] if sample else _random_inputs(traced):
        try:
            expected = _run(traced, *arrays)
        except tf.errors.OpError as error:
            raise ModelError(
                "the model fails on the input it is checked with; pass a valid one as `sample`"
            ) from error
        # Runtimes spread NaN differently through a model that was not made to take it.
        if sample or not (_has_nan(arrays) and _has_nan(expected)):
            yield list(map(_differences, expected, run_onnx(arrays)))


def _random_inputs(traced: Traced) -> Iterator[Arrays]:
    """Numbers from 0 to 1, first as they are and then with gaps in the first input."""
    rng = np.random.default_rng(0)
    for batch, length in ((2, 96), (3, 32)):
        shapes = [(batch, *(size or length for size in spec.shape[1:])) for spec in traced.inputs]
        first, *others = _typed(traced, [rng.random(shape) for shape in shapes])
        yield first, *others
        if first.dtype.kind == "f" and first.ndim > 1:
            yield _with_gaps(rng, first), *others


def _differences(expected: np.ndarray, actual: np.ndarray) -> np.ndarray:
    if expected.shape != actual.shape or (np.isnan(expected) != np.isnan(actual)).any():
        return np.array([np.inf])
    expected, actual = (np.nan_to_num(array.astype(np.float64)) for array in (expected, actual))
    scale = max(expected.std(), 0.1 * np.abs(expected).max(initial=1e-9))
    return np.abs(actual - expected).ravel() / scale


def _typed(traced: Traced, arrays: Arrays) -> Arrays:
    types = (spec.dtype.as_numpy_dtype for spec in traced.inputs)
    return list(map(np.asarray, arrays, types))


def _has_nan(arrays: Arrays) -> bool:
    return any(np.isnan(array).any() for array in arrays)


def _run(traced: Traced, *arrays: np.ndarray) -> list[np.ndarray]:
    with graphs_as_written():
        return [output.numpy() for output in traced.function(*map(tf.constant, arrays))]


def _with_gaps(rng: np.random.Generator, values: np.ndarray) -> np.ndarray:
    """Scattered gaps, an outage of every column, and a column that is wholly absent."""
    values = np.where(rng.random(values.shape) < 0.3, np.nan, values)
    length = values.shape[1]
    values[0, length // 2 : length * 3 // 4] = np.nan
    values[-1, ..., 0] = np.nan
    return values
