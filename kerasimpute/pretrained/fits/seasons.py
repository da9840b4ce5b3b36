"""Fits a table's daily, weekly and yearly profiles, and finds the period at which it repeats."""

from __future__ import annotations

import numpy as np

from kerasimpute.pretrained.fits.blocks import Blocks
from kerasimpute.pretrained.fits.weights import Seasons

DAY = 86_400.0  # seconds
WEEK = 7 * DAY
YEAR = 31_556_952.0  # the Gregorian calendar's mean
SHORTEST_PERIOD = 4  # rows; the smoother's own lags cover any shorter cycle
LONGEST_PERIOD = 400  # rows: a day of 5-minute readings fits, and a year of daily ones
USUAL_PERIOD = 24  # where none is found: a day of hourly readings
CYCLES = np.array([*range(-7, 0), *range(1, 8)], "int32")  # a week each way, for a daily period
# With no clock, a row's place in its series serves as time if the series are like trials:
FEWEST_SERIES = 12  # enough of them to average a profile over
LONGEST_SPAN = 1024  # and short
SWEEPS = 4  # rounds of refitting with the gaps set to the last fit's values
LEAST_AMPLITUDE = 1e-3  # standard deviations; a weaker frequency would only slow the fill


def fit_seasons(blocks: Blocks, filled: np.ndarray, span: int) -> Seasons:
    """`filled` is the blocks' values with their gaps filled in some way."""
    steps = np.diff(blocks.clock, axis=1)[blocks.inside[:, 1:]]
    step = float(np.median(steps)) if len(steps) else np.nan
    frequencies, coefficients = _fit_fourier_series(blocks, filled, span, step)
    period, cycle_weights = _choose_period(filled, step)
    return Seasons(
        np.array(span, "int32"),
        frequencies,
        coefficients,
        np.array(period, "int32"),
        CYCLES,
        cycle_weights,
    )


def _fit_fourier_series(
    blocks: Blocks, filled: np.ndarray, span: int, step: float
) -> tuple[np.ndarray, np.ndarray]:
    """The frequencies that any channel shows, and each channel's coefficients."""
    inside = blocks.inside
    if span:
        time = np.broadcast_to(np.arange(inside.shape[1], dtype=float), inside.shape)
        frequencies, slow = np.arange(1, min(span // 2, 16) + 2) / (2 * span), 0
    else:
        time = np.nan_to_num(blocks.clock)
        frequencies, slow = _calendar_frequencies(step, np.ptp(time[inside]))
    features = waves(time[inside], frequencies)
    known, values = ~np.isnan(blocks.values[inside]), filled[inside]
    is_slow = np.tile(np.arange(len(frequencies)) >= len(frequencies) - slow, 2)
    coefficients = np.zeros((values.shape[1], features.shape[1]), "float32")
    if slow:
        coefficients[:, is_slow] = _regress(features[:, is_slow], values, known)
    if span or not is_slow.all():
        # Detrend first: slow drift would only be noise to the daily and weekly fits.
        rows = (
            inside.shape[1] if span else 1 / (step * frequencies[: len(frequencies) - slow].min())
        )
        quick = filled - _moving_average(filled, round(rows))
        coefficients[:, ~is_slow] = _regress(features[:, ~is_slow], quick[inside], known)
    strength = np.abs(coefficients).max(axis=0).reshape(2, -1).max(axis=0)
    kept = np.union1d(np.flatnonzero(strength > LEAST_AMPLITUDE), 0)
    return frequencies[kept], coefficients[:, np.r_[kept, kept + len(frequencies)]]


def _choose_period(filled: np.ndarray, step: float) -> tuple[int, np.ndarray]:
    """The period in rows, from the calendar or else the autocorrelation, and the `CYCLES`' weights.

    Nearer cycles count more, and so does the same day of the week.
    """
    calendar = [round(cycle / step) for cycle in (DAY, WEEK, YEAR) if step > 0]
    longest = min(LONGEST_PERIOD, filled.shape[1] // 2)
    fitting = [rows for rows in calendar if SHORTEST_PERIOD <= rows <= longest]
    period = fitting[0] if fitting else _strongest_period(filled, longest)
    weekly = (np.abs(CYCLES) == 7) & (calendar[:1] == [period])
    cycle_weights = (0.85 ** np.abs(CYCLES) * (1 + 3 * weekly)).astype("float32")
    return period, cycle_weights


def place_span(lengths: np.ndarray, has_clock: bool) -> int:
    """The longest series' rows if there are many short ones, such as batches, with no clock."""
    fits = len(lengths) >= FEWEST_SERIES and lengths.max() <= LONGEST_SPAN and not has_clock
    return int(lengths.max()) if fits else 0


def seasonal_waves(blocks: Blocks, seasons: Seasons) -> np.ndarray:
    """`[row, 2 · frequency]` for the blocks' rows, padding and all; 0 with no time."""
    place = np.broadcast_to(np.arange(blocks.clock.shape[1], dtype=float), blocks.clock.shape)
    return np.nan_to_num(
        waves((place if seasons.span else blocks.clock).ravel(), seasons.frequencies)
    )


def waves(time: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    turns = np.outer(time, frequencies)
    phases = (turns - np.floor(turns)).astype("float32") * np.float32(2 * np.pi)
    return np.hstack([np.cos(phases), np.sin(phases)])


def _calendar_frequencies(step: float, duration: float) -> tuple[np.ndarray, int]:
    """The harmonics that this step and duration resolve, and how many, at the end, are yearly.

    The sidebands let the daily profile change through the year.
    """
    day, week, year = (np.arange(1, count + 1) for count in (12, 27, 6))
    sidebands = (day[:3, None] / DAY + np.array([-2, -1, 1, 2]) / YEAR).ravel()
    # A season seen less than about twice cannot be told from drift.
    bands = [
        (day / DAY, 1.9 * DAY),
        (week[week % 7 > 0] / WEEK, 2.5 * WEEK),
        (sidebands, 0.9 * YEAR),
        (year / YEAR, 1.9 * YEAR),
    ]
    *others, slow = (band[(band * step <= 0.51) & (duration > least)] for band, least in bands)
    quick = np.concatenate(others)
    if not len(quick) + len(slow):
        return np.zeros(1), 1
    return np.concatenate([quick, slow]), len(slow)


def _regress(features: np.ndarray, values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Coefficients, each frequency's shrunk by how far the two halves of the rows disagree."""
    fits = []
    for x, y, mask in zip(*(np.array_split(a, 2) for a in (features, values, known)), strict=True):
        ridge = (0.002 * len(x) + 1) * np.eye(x.shape[1])
        inverse = np.linalg.inv(x.T @ x + ridge).astype("float32")
        fit = np.zeros((x.shape[1], y.shape[1]), "float32")
        # With gaps set to the last sweep's fit, all columns share one matrix. Gappy ones then
        # converge slowly, so they take longer steps.
        pace = 1 / np.sqrt(np.maximum(mask.sum(axis=0, dtype="float32") / max(len(x), 1), 0.25))
        for _ in range(SWEEPS):
            fit += inverse @ (x.T @ ((y - x @ fit) * mask)) * pace
        fits.append(fit.reshape(2, -1, y.shape[1]))
    mean = (fits[0] + fits[1]) / 2
    noise = np.square((fits[0] - fits[1]) / 2).sum(axis=0)
    padded = np.pad(noise, [(1, 1), (0, 0)], "edge")
    noise = (padded[:-2] + 2 * noise + padded[2:]) / 4
    kept = np.clip(1 - noise / (np.square(mean).sum(axis=0) + 1e-12), 0, 1)
    return (mean * kept).reshape(features.shape[1], -1).T


def _moving_average(values: np.ndarray, rows: int) -> np.ndarray:
    """A centred mean of `rows` rows. Near a block's ends, the window is shifted to stay inside."""
    length = values.shape[1]
    rows = min(max(rows, 1), length)
    totals = np.cumsum(np.pad(values, [(0, 0), (1, 0), (0, 0)]), axis=1, dtype=float)
    starts = np.clip(np.arange(length) - rows // 2, 0, length - rows)
    return ((totals[:, starts + rows] - totals[:, starts]) / rows).astype("float32")


def _strongest_period(values: np.ndarray, longest: int) -> int:
    """The lag at which the autocorrelation has risen furthest from its dip."""
    if longest <= SHORTEST_PERIOD:
        return USUAL_PERIOD
    values = values[:16, :, :: -(-values.shape[2] // 12)]
    values = values - _moving_average(values, longest)
    power = np.square(np.abs(np.fft.rfft(values, 2 * values.shape[1], axis=1))).sum(axis=0)
    correlation = np.fft.irfft(power, axis=0)[: longest + 1]
    correlation /= correlation[0] + 1e-9
    rise = correlation - np.minimum.accumulate(correlation)
    scores = (rise * correlation.clip(0)).mean(axis=1)[SHORTEST_PERIOD:]
    return SHORTEST_PERIOD + int(scores.argmax()) if scores.max() > 0.01 else USUAL_PERIOD
