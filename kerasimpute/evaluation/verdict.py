"""Which fills can be trusted, worked out from an evaluation by fixed rules and put into words."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum
from functools import cached_property

import numpy as np
import pandas as pd

from kerasimpute.core.panel import Panel
from kerasimpute.core.profile import Kind
from kerasimpute.core.sampling import sample_panel
from kerasimpute.core.steps import Step
from kerasimpute.core.wording import counted, listed
from kerasimpute.errors import Message, Setting
from kerasimpute.evaluation.error_curve import ErrorCurve
from kerasimpute.evaluation.gap_statistics import LENGTH_CLASSES
from kerasimpute.evaluation.scores import REFERENCE, Evaluation
from kerasimpute.evaluation.wording import percent
from kerasimpute.methods.baselines import mean_and_deviation

GOOD = 0.5  # RMSE over the column's deviation, at which fills explain 75% of its variance
FAIR = 0.7  # and at which they explain about half
FEWEST_CELLS = 20  # an RMSE of fewer is unsure by more than a sixth
FEWEST_FOR_A_SHARE = 100  # a coverage of fewer is unsure by more than three points
COVERAGE_SLACK = 0.1  # three times that, so that chance seldom raises an alarm
WORSE_THAN_LINEAR = 1.1  # for a smaller loss, a change of method gains little
NEARLY_CERTAIN = 2.0  # standard errors: chance passes this about once in 40
AGREEMENT = 0.95  # of the simulated curves must give one limit, or another seed could well differ
WILDEST = 3.0  # deviations; larger errors are clipped, or one hidden spike would set a grade
LISTED = 12  # columns named in one sentence
LABELS = tuple(LENGTH_CLASSES)
CLASS_ENDS = tuple(LENGTH_CLASSES.values())


class Grade(StrEnum):
    GOOD = "good"
    FAIR = "fair"
    UNSURE = "unsure"
    POOR = "poor"
    UNTESTED = "untested"


class Finding(Enum):
    GOOD = Grade.GOOD, "Trust the fills of {names}, in all their gaps."
    FAIR = Grade.FAIR, "The fills of {names} pass in all their gaps, but some are only fair."
    UNTESTED_BEYOND = Grade.FAIR, "Trust {names} in gaps of up to {length}; longer are untested."
    POOR_BEYOND = Grade.FAIR, "Trust {names} in gaps of up to {length}; longer can be poor."
    NARROW = (
        Grade.UNSURE,
        "The fills of {names} pass in gaps of up to {length}, but err by more than their "
        "intervals say.",
    )
    UNSURE = Grade.UNSURE, "The fills of {names} may be poor even in the shortest gaps."
    BEATEN = (
        Grade.POOR,
        "Do not prefer these fills of {names}: linear interpolation did clearly better.",
    )
    POOR = Grade.POOR, "Do not rely on the fills of {names}: they are poor from the shortest gaps."
    UNTESTED = Grade.UNTESTED, "Too few readings could be hidden to judge {names}."
    COUNTER = (
        Grade.UNTESTED,
        "Counters are not graded, as their size would hide any error: {names}.",
    )


@dataclass(frozen=True)
class Trial:
    """A point of an error curve: the RMSE over the deviation, its band, and the longest gap."""

    grade: Grade
    error: float
    low: float
    high: float
    longest: int


@dataclass(frozen=True)
class Verdict:
    """The judgement of an evaluation's first method.

    Attributes:
        evaluation: The facts.
        deviations: Each column's standard deviation within a series; NaN for a counter.
        longest: The longest gap that is filled, in rows, for each column that the method fills.
        fills: By gap length in rows, how many fills lie in such gaps.
        step: The time step, as `Panel.step` spells it.
        clipped: The share of each column's variance that is left when its readings are clipped as
            the errors are. Without it, clipping would flatter a column of rare bursts, like rain.
    """

    evaluation: Evaluation
    deviations: Mapping[str, float]
    longest: Mapping[str, int]
    fills: Mapping[int, int]
    step: str | None = None
    clipped: Mapping[str, float] = field(default_factory=dict)

    @cached_property
    def trials(self) -> dict[str, dict[str, Trial]]:
        """By column, then by class of gap length from short to long."""
        return {
            str(name): _graded(ErrorCurve.of(gaps))
            for name, gaps in self._gaps.groupby("column", observed=True)
            if not math.isnan(self.deviations[str(name)])
        }

    @cached_property
    def pooled(self) -> dict[str, Trial]:
        """The same for all the columns together that have fills and pass in the shortest gaps."""
        return _graded(self._pooled_curve) if self._pooled_curve else {}

    @property
    def lengths(self) -> list[str]:
        """The classes of gap length that any column was tried in."""
        return [at for at in LABELS if any(at in trials for trials in self.trials.values())]

    @cached_property
    def trusted(self) -> dict[str, int]:
        """For each column that was tested, the longest gap that passes before any may be poor."""
        trusted: dict[str, int] = {}
        for name, trials in self.trials.items():
            for trial in trials.values():
                if trial.grade in (Grade.UNSURE, Grade.POOR):
                    # The end of the class, and not whichever gap this seed happened to hide in it.
                    passed = trusted.get(name, 0)
                    trusted[name] = passed and _class_end(passed)
                    break
                if trial.grade is not Grade.UNTESTED:
                    trusted[name] = trial.longest
        return trusted

    @cached_property
    def beaten(self) -> list[str]:
        """The columns in which a paired test over the hidden gaps prefers linear interpolation."""
        # A gap counts by the root of its squared errors, or one storm would decide.
        gaps = self._gaps.assign(excess=lambda at: at["squares"] ** 0.5 - at["linear"] ** 0.5)
        groups = gaps.groupby("column", observed=True)
        sums, excess = groups[["cells", "squares", "linear"]].sum(), groups["excess"]
        worse = sums["squares"] > WORSE_THAN_LINEAR**2 * sums["linear"]
        worse &= (excess.mean() > NEARLY_CERTAIN * excess.sem()) & (sums["cells"] >= FEWEST_CELLS)
        return [name for name in sums.index[worse] if name in self.longest]

    @cached_property
    def limits(self) -> tuple[float, float]:
        """The range of the longest gap in which the pooled error is not poor; infinite for none."""
        curve = self._pooled_curve
        if curve is None:
            return math.inf, math.inf
        ends = np.array([0, *np.take(CLASS_ENDS, curve.classes[:-1]), math.inf])
        limits = ends[(curve.simulated <= FAIR).sum(axis=1)]
        limits[limits >= max(self.longest[name] for name in self._pooled_columns)] = math.inf
        low, high = np.quantile(limits, [1 - AGREEMENT, AGREEMENT], method="nearest")
        return float(low), float(high)

    @property
    def max_gap(self) -> int | None:
        """The limit to advise: one that is needed, and that the evidence leaves no doubt of."""
        low, high = self.limits
        return int(low) if 0 < low == high < math.inf else None

    @property
    def too_narrow(self) -> bool:
        return self._too_narrow(self._scores(self.evaluation.overall).iloc[0])

    def findings(self) -> Iterator[tuple[Grade, str]]:
        """A sentence for each group of columns that fare alike, the best first."""
        groups: dict[tuple[Finding, int], list[str]] = defaultdict(list)
        for name in self.longest:
            groups[self._finding(name)].append(name)
        for finding, limit in sorted(groups, key=lambda at: (list(Finding).index(at[0]), -at[1])):
            grade, words = finding.value
            names = listed(groups[finding, limit], LISTED)
            yield grade, words.format(names=names, length=gap_length(limit, self.step))

    def advice(self) -> Message | None:
        """On the longest gap to fill."""
        if not self.pooled:
            return None
        low, high = self.limits
        together = "taken together, the trusted columns"
        if limit := self.max_gap:
            left = sum(cells for rows, cells in self.fills.items() if rows > limit)
            return Message(
                "Give ",
                Setting("max_gap", limit),
                f": {together} are filled poorly in gaps of over {gap_length(limit, self.step)}. "
                f"That leaves {counted(left, 'more cell')} empty, or "
                f"{percent(left / sum(self.fills.values()))} of the fills.",
            )
        tested = max(trial.longest for trial in self.pooled.values())
        longest = max(self.longest[name] for name in self._pooled_columns)
        if low == math.inf and longest <= tested:
            each = all(self.trusted[name] >= self.longest[name] for name in self._pooled_columns)
            why = (
                f"{together} pass in all their gaps{'' if each else ', though some alone do not'}."
            )
        elif low == math.inf:
            passed = gap_length(tested, self.step)
            why = f"{together} pass in gaps of up to {passed}, and longer are untested."
        else:
            passed = f"pass in gaps of up to {gap_length(int(low), self.step)}, but " * (low > 0)
            poor = "may be poor" + " in longer ones" * (low > 0)
            if 0 < high < math.inf:
                poor = f"are poor in those of over {gap_length(int(high), self.step)}"
            why = f"{together} {passed}{poor}. Too few such gaps could be hidden to settle a limit."
        return Message("No tighter ", Setting("max_gap"), f" is advised: {why}")

    def warnings(self) -> Iterator[str]:
        """Where the interval does not keep its promise."""
        overall = self._scores(self.evaluation.overall).iloc[0]
        interval = f"{self.evaluation.interval * 100:g}% interval"
        held = f"it held {percent(overall['coverage'])} of the hidden readings"
        narrow = [f"{name} ({percent(coverage)})" for name, coverage in self._narrow.items()]
        if self.too_narrow:
            yield f"Do not trust the {interval}: {held}, so it is far too narrow."
        elif narrow:
            yield f"The {interval} held far too few hidden readings in {listed(narrow)}."
        elif overall["coverage"] > self.evaluation.interval + 2 * COVERAGE_SLACK:
            yield f"The {interval} is far too wide: {held}."

    @cached_property
    def _gaps(self) -> pd.DataFrame:
        """A row for each hidden gap, with the `squares` of the errors and `linear`'s, in sd."""
        cells = self.evaluation.cells
        own, linear = (cells[cells["method"] == name] for name in (self._method, REFERENCE))
        deviations = own["column"].map(self.deviations).to_numpy(float).clip(1e-100)
        # A counter has no deviation and no grade, but is still compared with the line.
        most = np.where(np.isnan(deviations), np.inf, WILDEST)
        deviations = np.nan_to_num(deviations, nan=1)
        shares = own["column"].map(lambda name: self.clipped.get(name, 1)).to_numpy(float)
        squares = {
            name: np.minimum(part["error"].abs().to_numpy() / deviations, most) ** 2 / shares
            for name, part in (("squares", own), ("linear", linear))
        }
        groups = own.assign(**squares).groupby(["column", "gap"], observed=True)
        gaps = groups[[*squares]].sum().assign(cells=groups.size(), rows=groups["gap_rows"].max())
        return gaps.reset_index()

    @cached_property
    def _pooled_columns(self) -> list[str]:
        """No limit would mend the others, so they do not set it."""
        return [name for name in self.longest if self.trusted.get(name) and name not in self.beaten]

    @cached_property
    def _pooled_curve(self) -> ErrorCurve | None:
        gaps = self._gaps[self._gaps["column"].isin(self._pooled_columns)]
        return ErrorCurve.of(gaps) if len(gaps) else None

    @cached_property
    def _narrow(self) -> dict[str, float]:
        """The coverage of each column whose interval is far too narrow."""
        return {
            str(name): scores["coverage"]
            for name, scores in self._scores(self.evaluation.by_column).iterrows()
            if scores["cells"] >= FEWEST_FOR_A_SHARE and self._too_narrow(scores)
        }

    def _finding(self, name: str) -> tuple[Finding, int]:
        """With the length that the column is trusted for, if the sentence has one."""
        limit = self.trusted.get(name)
        grades = [trial.grade for trial in self.trials.get(name, {}).values()]
        if name in self.beaten:
            return Finding.BEATEN, 0
        if limit is None:
            return Finding.COUNTER if math.isnan(self.deviations[name]) else Finding.UNTESTED, 0
        failed = next((grade for grade in grades if grade in (Grade.UNSURE, Grade.POOR)), None)
        if not limit:
            return Finding.POOR if failed is Grade.POOR else Finding.UNSURE, 0
        if name in self._narrow:
            return Finding.NARROW, min(limit, self.longest[name])
        if limit >= self.longest[name]:
            return Finding.FAIR if Grade.FAIR in grades else Finding.GOOD, 0
        return Finding.POOR_BEYOND if failed else Finding.UNTESTED_BEYOND, limit

    @property
    def _method(self) -> str:
        return next(iter(self.evaluation.predictors))

    def _scores(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.xs(self._method, level="method") if table.index.nlevels > 1 else table

    def _too_narrow(self, scores: pd.Series) -> bool:
        promised = self.evaluation.interval
        return bool(scores["coverage"] < promised - min(COVERAGE_SLACK, 1 - promised))


def _graded(curve: ErrorCurve) -> dict[str, Trial]:
    """A length passes, or is poor, only if its whole band is."""
    trials = {}
    for at, (error, low, high) in enumerate(np.vstack([curve.errors, curve.band]).round(2).T):
        if curve.cells[at] < FEWEST_CELLS or curve.gaps[at] < 2:
            grade = Grade.UNTESTED
        elif high <= FAIR:
            grade = Grade.GOOD if error <= GOOD else Grade.FAIR
        else:
            grade = Grade.POOR if low > FAIR else Grade.UNSURE
        trials[LABELS[curve.classes[at]]] = Trial(grade, error, low, high, int(curve.longest[at]))
    return trials


def _class_end(rows: int) -> int:
    return int(next(end for end in CLASS_ENDS if rows <= end))


def gap_length(rows: int, step: str | None) -> str:
    """`6 rows (3 hours)`."""
    text, size = f"{rows:,} row{'s' * (rows != 1)}", Step.parse(step or "1")
    span = replace(size, size=size.size * rows)
    for unit, seconds in (("days", 86400), ("hours", 3600)) if size.unit == "seconds" else ():
        if span.size >= 2 * seconds:
            return f"{text} ({round(span.size / seconds, 1):,g} {unit})"
    return text if size.unit == "number" else f"{text} ({span})"


def deviations_within_series(panel: Panel) -> tuple[dict[str, float], dict[str, float]]:
    """A verdict's `deviations` and `clipped`. Differences between series would flatter any fill."""
    sample = sample_panel(panel)
    valid = pd.DataFrame(sample.valid())
    ids = {name: number for number, name in enumerate(dict.fromkeys(sample.series))}
    groups = valid.groupby(np.repeat([ids[name] for name in sample.series], np.diff(sample.edges)))
    weights = (groups.count() - 1).clip(lower=0)
    deviations = ((groups.var() * weights).sum() / weights.sum().clip(lower=1)) ** 0.5
    squares = ((valid - groups.transform("mean")) / deviations) ** 2
    clipped = (squares.clip(upper=WILDEST**2).sum() / squares.sum()).fillna(1)
    for at, profile in enumerate(panel.profiles):
        if profile.kind in (Kind.COUNTER, Kind.ANGLE):
            clipped[at] = 1
        if profile.kind == Kind.COUNTER:
            deviations[at] = np.nan
        elif profile.kind == Kind.ANGLE and valid[at].count():
            deviations[at] = mean_and_deviation(valid[at].dropna().to_numpy(), profile.limits.turn)[
                1
            ]
    return dict(zip(panel.columns, deviations, strict=True)), dict(
        zip(panel.columns, clipped, strict=True)
    )
