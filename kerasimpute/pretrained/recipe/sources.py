"""The hidden signals that drive a synthetic table's columns."""

from __future__ import annotations

import numpy as np

from kerasimpute.pretrained.fits.seasons import DAY, YEAR
from kerasimpute.pretrained.fits.tides import CYCLES_A_SECOND, MAIN_SPEEDS, MINOR_SPEEDS
from kerasimpute.pretrained.recipe.random import (
    Random,
    filtered,
    held,
    lagged,
    matern,
    standardised,
)

TAU = 2 * np.pi


class Sources:
    """Draws random signals that share one table's time scale, cycle and volatility.

    Args:
        clock: Each row's time in seconds, or None.
        place: Each row's place in its series, as a share of the series' length.
    """

    def __init__(self, rng: Random, clock: np.ndarray | None, place: np.ndarray) -> None:
        self.rng, self.clock, self.place = rng, clock, place
        rows = self.rows = len(place)
        self.tempo = rng.log_uniform(1.5, 120)
        self.order = rng.uniform(0.6, 1.5) + rng.chance(0.3) * rng.uniform(0, 2.5)
        step = np.nan if clock is None else clock[1] - clock[0]
        self.daily = step < DAY
        if clock is None:
            self.period = rng.log_uniform(5, min(800, rows + 5))
            wobble = rng.drift(rows, 2 * self.period) * rng.log_uniform(0.002, 0.25)
            self.phase = np.cumsum((1 + wobble) / self.period) + rng.random()
        else:
            cycle = DAY if self.daily else 7 * DAY if step == DAY and rng.chance(0.6) else YEAR
            self.period, self.phase = cycle / step, clock / cycle
            self.tempo = np.clip(self.period * rng.log_uniform(0.03, 2), 1.5, 300)
        self.tempo = min(self.tempo, 1 + rows * rng.log_uniform(0.01, 0.1))
        self.year = np.zeros(rows) if clock is None else np.cos(TAU * (clock / YEAR + rng.random()))
        self.weekend = np.zeros(rows) if not self.daily else self.phase // 1 % 7 >= 5
        if self.daily and rng.chance(0.5):  # holidays, which pass as weekends do
            day = (self.phase // 1 - self.phase[0] // 1).astype(int)
            self.weekend = self.weekend | rng.chance(0.03, day[-1] + 1)[day]
        unrest = rng.drift(rows, rng.log_uniform(2, 200), 1.5) * rng.uniform(0, 1.2)
        by_hour = np.cos(TAU * self.phase) * rng.uniform(0, 1) * rng.chance(0.4)
        self.volatility = np.exp(unrest * rng.chance(0.65) + by_hour)
        self.moments = rng.random(rows)
        self.odds = {
            self.rough: 3.0,
            self.long_memory: 0.8,
            self.tide: 0.25 * (step <= 3600),
            self.ringing: 0.5 if clock is None else 0.15,
            self.profile: 0.8 if clock is None else 2.0,
            self.sunshine: 0.6 * self.daily,
            self.shifts: 0.1 + 0.4 * self.daily,
            self.beats: 1.0 * (clock is None),
            self.swings: 0.6 * (clock is None),
            self.steps: 0.5,
            self.floods: 0.45,
            self.bursts: 0.3,
            self.trend: 0.3,
            self.sawtooth: 0.05,
            self.gesture: 3.0 * (np.diff(place) < 0).any(),
        }
        self.odds = {kind: odds * np.exp(1.4 * rng.normal()) for kind, odds in self.odds.items()}

    def draw(self) -> np.ndarray:
        """A signal of a random kind, perhaps with noise, drift and a yearly cycle added."""
        rng = self.rng
        signal = standardised(rng.one_of(self.odds)())
        if rng.chance(0.55):
            signal = signal + self.rough() * rng.log_uniform(0.02, 1.2)
        if rng.chance(0.4):
            signal = signal + self.slow() * rng.log_uniform(0.1, 1.5)
        if self.year.any() and rng.chance(0.4):
            signal = signal * np.exp(self.year * rng.normal(0, 0.3)) + self.year * rng.normal(0, 2)
        return standardised(signal)

    def length(self) -> float:
        return min(self.tempo * self.rng.log_uniform(0.3, 8), self.rows / 2)

    def slow(self) -> np.ndarray:
        return self.rng.drift(
            self.rows, self.period * self.rng.log_uniform(0.3, 10), self.rng.uniform(1, 2)
        )

    def shocks(self) -> np.ndarray:
        """White noise with heavy tails and clustered volatility."""
        rng = self.rng
        tails = rng.standard_normal(self.rows) * rng.uniform(0, 1.3) * rng.chance(0.5)
        spells = rng.drift(self.rows, self.length(), 1) * rng.uniform(0, 0.8)
        return rng.standard_normal(self.rows) * self.volatility * np.exp(tails + spells)

    def rough(self) -> np.ndarray:
        """Low-pass filtered noise, as most slowly varying quantities are."""
        order = self.order * self.rng.uniform(0.85, 1.2)
        length = self.length() / order**2
        if self.rng.chance(0.5):
            return standardised(lagged(self.shocks(), length, order))
        return matern(self.shocks(), length, order)

    def long_memory(self) -> np.ndarray:
        """Noise whose power follows a power law, so that it wanders on every time scale."""
        slope, slowest = self.rng.uniform(0.35, 1), 1 / self.rows
        return filtered(self.shocks(), lambda w: (w + slowest) ** -slope)

    def tide(self) -> np.ndarray:
        """Lunar and solar waves, distorted as in shallow water, and a surge."""
        rng, speeds = self.rng, np.array([*MAIN_SPEEDS.values(), *MINOR_SPEEDS.values()])
        sizes = rng.log_uniform(0.3, 1, len(speeds)) / np.arange(1, len(speeds) + 1) ** 1.3
        turns = np.outer(np.asarray(self.clock), speeds * CYCLES_A_SECOND) + rng.random(len(speeds))
        level = standardised(np.cos(TAU * turns) @ sizes)
        return level + level**2 * rng.normal(0, 0.1) + self.rough() * rng.log_uniform(0.02, 0.5)

    def ringing(self) -> np.ndarray:
        """A damped oscillator, driven by noise."""
        centre = min(self.rng.log_uniform(0.5, 2) * np.pi / (self.tempo + 1), 2.8)
        width = self.rng.log_uniform(0.02, 0.8)
        return filtered(
            self.shocks(), lambda w: 1 / (1 - (w / centre) ** 2 + 1j * width * w / centre)
        )

    def profile(self) -> np.ndarray:
        """A shape of its own for each day, perhaps another at weekends, times a slow level."""
        rng = self.rng
        harmonics = np.arange(1, min(12, self.period / 2 + 0.1) + 1e-9)
        jitter = self.slow() * rng.uniform(0, 0.03)

        def shape() -> np.ndarray:
            sizes = rng.standard_normal(len(harmonics)) * harmonics ** -rng.uniform(0.6, 3)
            turns = np.outer(self.phase + jitter, harmonics) + rng.random(len(harmonics))
            return standardised(np.cos(TAU * turns) @ sizes)

        signal = shape() + rng.uniform(0, 3)
        if rng.chance(0.35):
            signal = np.where(
                self.weekend, signal * rng.random() + shape() * rng.random() / 2, signal
            )
        if rng.chance(0.4):
            signal = signal + shape() * self.slow() * rng.uniform(0, 0.6)
        return signal * np.exp(self.slow() * rng.uniform(0, 0.45))

    def sunshine(self) -> np.ndarray:
        rng = self.rng
        height = np.cos(TAU * self.phase) + rng.uniform(-0.2, 0.3) + self.year * 0.35
        clouds = rng.drift(self.rows, self.period * rng.log_uniform(0.05, 1), rng.uniform(0.6, 1.2))
        return height.clip(0) * (1 - rng.uniform(0.2, 0.9) * _logistic(2.5 * clouds + rng.normal()))

    def shifts(self) -> np.ndarray:
        """On for a part of most days, as an office is, or a rush hour's queue."""
        rng = self.rng
        wave = np.cos(TAU * (rng.choice([1, 1, 2]) * self.phase + rng.random()))
        wave += self.slow() * rng.uniform(0, 0.3) + self.rough() * rng.uniform(0, 0.5)
        on = _logistic((wave - rng.uniform(-0.4, 1)) * rng.log_uniform(3, 60))
        return on * (1 - self.weekend * rng.choice([0, 0.6, 1]))

    def beats(self) -> np.ndarray:
        """Sharp periodic pulses, as in an electrocardiogram."""
        rng = self.rng
        phases = TAU * (self.phase[:, None] + rng.normal(0, [0.01, 0.02, 0.05, 0.2]))
        peaks = np.exp((np.cos(phases) - 1) * rng.log_uniform(0.2, 3, 4) * [300, 200, 50, 8])
        return peaks @ (rng.standard_normal(4) * [2, 1, 0.4, 0.4])

    def swings(self) -> np.ndarray:
        """A sine whose frequency and amplitude wander."""
        rng, length = self.rng, self.tempo * self.rng.log_uniform(1, 4) + 4
        pace = np.exp(rng.drift(self.rows, length) * rng.uniform(0.05, 0.6)) / length
        size = np.exp(rng.drift(self.rows, length) * rng.uniform(0, 0.9))
        return np.cos(TAU * np.cumsum(pace.clip(max=0.4))) * size

    def steps(self) -> np.ndarray:
        rng = self.rng
        levels = rng.standard_normal(self.rows)
        if rng.chance(0.4):  # on and off
            levels = np.sign(levels - rng.random())
        return lagged(held(levels, self._events(2 * self.length() + 4)), rng.log_uniform(0.03, 10))

    def bursts(self) -> np.ndarray:
        """Mostly nothing, as rain is."""
        rng = self.rng
        wet = rng.drift(self.rows, rng.log_uniform(1, 30), 1) - rng.uniform(0.5, 2)
        return wet.clip(0) * np.exp(rng.standard_normal(self.rows) * rng.uniform(0.1, 1))

    def floods(self) -> np.ndarray:
        """Sharp rises, and long smooth recessions."""
        rng = self.rng
        rain = self._events(rng.log_uniform(10, 500)) * np.exp(rng.standard_normal(self.rows) * 1.2)
        rain = lagged(rain, rng.log_uniform(0.1, 8), rng.uniform(1, 3))
        fall = rng.log_uniform(2, 60)
        flow = lagged(rain, fall) + lagged(rain, fall * rng.uniform(4, 20)) * rng.uniform(0.2, 2)
        return np.abs(flow) ** rng.uniform(0.6, 1.6)

    def trend(self) -> np.ndarray:
        walk = np.cumsum(self.shocks() + self.rng.normal(0, 0.1))
        return lagged(walk, self.rng.log_uniform(0.1, 10))

    def sawtooth(self) -> np.ndarray:
        total = np.cumsum(np.exp(self.rough() * self.rng.uniform(0, 0.8)))
        return total - held(total, np.diff(total // (3 * self.length() + 8), prepend=0) > 0)

    def gesture(self) -> np.ndarray:
        """One course that every series follows, each a little early or late."""
        rng = self.rng
        course = rng.drift(256, rng.log_uniform(2, 40), 3)
        warp = self.rough() * rng.log_uniform(0.005, 0.1) * np.sin(np.pi * self.place)
        return np.interp(self.place + lagged(warp, 8, 2), np.linspace(0, 1, 256), course)

    def _events(self, rows_apart: float) -> np.ndarray:
        moments = self.moments if self.rng.chance(0.5) else self.rng.random(self.rows)
        return moments < 1 / rows_apart


def _logistic(x: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(x / 2)) / 2
