"""Fits a table's daily, weekly, yearly and tidal cycles, and the period at which it repeats."""

from __future__ import annotations

import numpy as np

from kerasimpute.core.gaps import interpolate
from kerasimpute.pretrained.fits.blocks import Blocks
from kerasimpute.pretrained.fits.tides import LUNAR, tidal_frequencies
from kerasimpute.pretrained.fits.weights import Seasons
from kerasimpute.statistics.relatives import change_correlations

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
NOISE_BINS = 4  # of the periodogram, each way: enough to average, and still near the frequency
# A wave with less than so many times the noise's power is dropped. In a few weeks of readings the
# weather passes for a cycle, and the fit takes up much of the noise, so the margin is wider there.
NOISE_MARGIN = 1.5
WIDEST_NOISE_MARGIN = 6.0
ENOUGH_WEEKS = 10
TIDE_TO_NOISE = 30  # noise alone gives about 1, and this is far beyond its chance peaks
HANN_POWER = 3 / 8  # the share of the power that the taper lets through
LEAST_AMPLITUDE = 1e-3  # standard deviations; a weaker frequency would only slow the fill


def fit_seasons(blocks: Blocks, filled: np.ndarray, span: int) -> Seasons:
    """Fit to the blocks' readings. `filled` has their gaps filled in some way."""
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
    known, values = ~np.isnan(blocks.values[inside]), filled[inside]
    if span:
        time = np.nonzero(inside)[1].astype(float)
        frequencies = np.arange(1, min(span // 2, 16) + 2) / (2 * span)
        detrended = (filled - _moving_average(filled, inside.shape[1]))[inside]
        coefficients = _regress_by_halves(waves(time, frequencies), detrended, known)
    else:
        time = np.nan_to_num(blocks.clock[inside])
        quick, slow = _calendar_frequencies(step, np.ptp(time))
        parts = [(slow, _regress_by_halves(waves(time, slow), values, known))] if len(slow) else []
        if len(quick):
            parts.insert(0, _fit_quick_cycles(blocks, filled, quick, step))
        frequencies = np.concatenate([part[0] for part in parts])
        halves = [part[1].reshape(values.shape[1], 2, -1) for part in parts]
        coefficients = np.concatenate(halves, axis=2, dtype="float32").reshape(values.shape[1], -1)
    strength = np.abs(coefficients).max(axis=0).reshape(2, -1).max(axis=0)
    kept = np.union1d(np.flatnonzero(strength > LEAST_AMPLITUDE), 0)
    return frequencies[kept], coefficients[:, np.r_[kept, kept + len(frequencies)]]


def _fit_quick_cycles(
    blocks: Blocks, filled: np.ndarray, frequencies: np.ndarray, step: float
) -> tuple[np.ndarray, np.ndarray]:
    """The calendar's `frequencies`, with the tide's if it shows, and their coefficients."""
    # Detrend first: slow drift would only be noise to the daily and weekly fits.
    detrended = filled - _moving_average(filled, round(1 / (step * frequencies.min())))
    duration = np.ptp(blocks.clock[blocks.inside])
    tides = tidal_frequencies(step, duration, frequencies)
    lunar = np.intersect1d(tides, LUNAR)
    if len(lunar) and _regress(blocks, detrended, lunar, step)[1].max() > TIDE_TO_NOISE:
        frequencies = np.concatenate([frequencies, tides])
    coefficients, signal_to_noise = _regress(blocks, detrended, frequencies, step)
    margin = np.clip(
        NOISE_MARGIN * ENOUGH_WEEKS * WEEK / duration, NOISE_MARGIN, WIDEST_NOISE_MARGIN
    )
    kept = 1 - margin / np.maximum(signal_to_noise, margin)
    # Like sensors must keep the same waves, or their small differences would gain a cycle.
    likeness = change_correlations(filled) ** 2
    kept = np.array([(like[:, None] * kept).max(axis=0) for like in likeness])
    return frequencies, coefficients * np.tile(kept, 2)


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


def _calendar_frequencies(step: float, duration: float) -> tuple[np.ndarray, np.ndarray]:
    """The harmonics that this step and duration resolve: of the day and week, and of the year.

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
    return quick, slow if len(quick) + len(slow) else np.zeros(1)


def _regress(
    blocks: Blocks, values: np.ndarray, frequencies: np.ndarray, step: float
) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients, and `[channel, frequency]` ratios of their power to what noise would give.

    The noise is the periodogram of what the fit leaves, averaged around each frequency.
    """
    inside, known = blocks.inside, ~np.isnan(blocks.values)
    features = waves(blocks.clock[inside], frequencies)
    fit = _least_squares(features, values[inside], known[inside])
    left = np.zeros_like(values)
    left[inside] = values[inside] - features @ fit
    # Gaps are bridged and the ends tapered, or their steps would leak slow power into every band.
    left = np.where(known, left, np.nan)
    left = np.nan_to_num(interpolate(left)) * np.hanning(inside.shape[1] + 2)[1:-1, None]
    power = np.square(np.abs(np.fft.rfft(left, axis=1))).sum(axis=0) / HANN_POWER
    distances = np.arange(len(power)) - frequencies[:, None] * step * inside.shape[1]
    nearby = np.exp(-np.square(distances / NOISE_BINS) / 2)
    noise = 4 * (nearby / nearby.sum(axis=1, keepdims=True)) @ power
    noise /= np.square(known.sum(axis=(0, 1)).clip(1))
    signal = np.square(fit).reshape(2, len(frequencies), -1).sum(axis=0)
    return fit.T, (signal / (noise + 1e-12)).T


def _least_squares(x: np.ndarray, y: np.ndarray, known: np.ndarray) -> np.ndarray:
    """`[feature, channel]` coefficients, each channel's fitted to its `known` rows."""
    ridge = (0.002 * len(x) + 1) * np.eye(x.shape[1])
    inverse = np.linalg.inv(x.T @ x + ridge).astype("float32")
    fit = np.zeros((x.shape[1], y.shape[1]), "float32")
    # With gaps set to the last sweep's fit, all columns share one matrix. Gappy ones then
    # converge slowly, so they take longer steps.
    pace = 1 / np.sqrt(np.maximum(known.sum(axis=0, dtype="float32") / max(len(x), 1), 0.25))
    for _ in range(SWEEPS):
        fit += inverse @ (x.T @ ((y - x @ fit) * known)) * pace
    return fit


def _regress_by_halves(features: np.ndarray, values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Coefficients, each frequency's shrunk by how far the two halves of the rows disagree.

    It is for cycles as long as a block or longer, which a block's periodogram cannot resolve.
    """
    halves = zip(*(np.array_split(a, 2) for a in (features, values, known)), strict=True)
    fits = [_least_squares(*half).reshape(2, -1, values.shape[1]) for half in halves]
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
