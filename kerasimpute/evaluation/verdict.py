"""Which fills can be trusted, worked out from an evaluation by fixed rules and put into words."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from enum import Enum, StrEnum
from functools import cached_property

import numpy as np
import pandas as pd

from kerasimpute.core.panel import Panel
from kerasimpute.core.profile import Kind
from kerasimpute.core.sampling import sample_panel
from kerasimpute.core.steps import Step
from kerasimpute.core.wording import listed
from kerasimpute.errors import Message, Setting
from kerasimpute.evaluation.gap_statistics import LENGTH_CLASSES
from kerasimpute.evaluation.scores import Evaluation
from kerasimpute.evaluation.wording import percent
from kerasimpute.methods.baselines import mean_and_deviation

GOOD = 0.5  # RMSE over the column's deviation, at which fills explain 75% of its variance
FAIR = 0.7  # and at which they explain about half
FEWEST_CELLS = 20  # an RMSE of fewer is unsure by more than a sixth
FEWEST_FOR_A_SHARE = 100  # a coverage of fewer is unsure by more than three points
COVERAGE_SLACK = 0.1  # three times that, so that chance seldom raises an alarm
WORSE_THAN_LINEAR = 1.1  # a smaller loss on so few cells may be chance
LISTED = 12  # columns named in one sentence


class Grade(StrEnum):
    GOOD = "good"
    FAIR = "fair"
    POOR = "poor"
    UNTESTED = "untested"


class Finding(Enum):
    GOOD = Grade.GOOD, "Trust the fills of {names}, in all their gaps."
    FAIR = Grade.FAIR, "The fills of {names} pass in all their gaps, but some are only fair."
    UNTESTED_BEYOND = Grade.FAIR, "Trust {names} in gaps of up to {length}; longer are untested."
    POOR_BEYOND = Grade.FAIR, "Trust {names} in gaps of up to {length}; longer can be poor."
    POOR = Grade.POOR, "Do not rely on the fills of {names}: they are poor from the shortest gaps."
    UNTESTED = Grade.UNTESTED, "Too few readings could be hidden to judge {names}."
    COUNTER = (
        Grade.UNTESTED,
        "Counters are not graded, as their size would hide any error: {names}.",
    )


@dataclass(frozen=True)
class Trial:
    """One column in one class of gap length: its RMSE over its deviation, and the longest gap."""

    grade: Grade
    error: float
    longest: int


@dataclass(frozen=True)
class Verdict:
    """The judgement of an evaluation's first method.

    Attributes:
        evaluation: The facts.
        deviations: Each column's standard deviation within a series; NaN for a counter.
        longest: The longest gap that is filled, in rows, for each column that has fills.
        cells: By gap length in rows, how many missing cells lie in such gaps.
        step: The time step, as `Panel.step` spells it.
    """

    evaluation: Evaluation
    deviations: Mapping[str, float]
    longest: Mapping[str, int]
    cells: Mapping[int, int]
    step: str | None = None

    @cached_property
    def trials(self) -> dict[str, dict[str, Trial]]:
        """By column, then by class of gap length from short to long."""
        cells = self.evaluation.cells
        cells = cells[cells["method"] == self._method].assign(
            squared=lambda rows: rows["error"] ** 2
        )
        groups = cells.groupby(["column", "gap_length"], observed=True).agg(
            cells=("error", "size"),
            gaps=("gap", "nunique"),
            squared=("squared", "mean"),
            longest=("gap_rows", "max"),
        )
        trials: dict[str, dict[str, Trial]] = defaultdict(dict)
        for (name, length), count, gaps, squared, longest in groups.itertuples():
            if not math.isnan(deviation := self.deviations[name]):
                error = round(math.sqrt(squared) / max(deviation, 1e-300), 2)
                grade = Grade.GOOD if error <= GOOD else Grade.FAIR if error <= FAIR else Grade.POOR
                enough = count >= FEWEST_CELLS and gaps > 1
                trials[name][length] = Trial(grade if enough else Grade.UNTESTED, error, longest)
        return dict(trials)

    @property
    def lengths(self) -> list[str]:
        """The classes of gap length that any column was tried in."""
        return [at for at in LENGTH_CLASSES if any(at in trials for trials in self.trials.values())]

    @cached_property
    def trusted(self) -> dict[str, int]:
        """For each column that was tested, the longest gap that passed before any failed."""
        trusted: dict[str, int] = {}
        for name, trials in self.trials.items():
            for trial in trials.values():
                if trial.grade is Grade.POOR:
                    trusted.setdefault(name, 0)
                    break
                if trial.grade is not Grade.UNTESTED:
                    trusted[name] = trial.longest
        return trusted

    @property
    def max_gap(self) -> int | None:
        """The limit that keeps each column within the length that it is trusted for, if needed."""
        limits = [self.trusted.get(name, 0) for name in self.longest]
        pairs = zip(limits, self.longest.values(), strict=True)
        return min((limit for limit, longest in pairs if 0 < limit < longest), default=None)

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
        trusted = [name for name in self.longest if self.trusted.get(name)]
        if limit := self.max_gap:
            others = " It does not mend the others." * (len(trusted) < len(self.longest))
            left = sum(cells for rows, cells in self.cells.items() if rows > limit)
            return Message(
                "To keep every trusted column within its limit, give ",
                Setting("max_gap", limit),
                f". Gaps of over {gap_length(limit, self.step)} then stay empty: "
                f"{percent(left / sum(self.cells.values()))} of the missing cells.{others}",
            )
        no_need = Message("The trusted columns call for no tighter ", Setting("max_gap"), ".")
        return no_need if trusted else None

    def warnings(self) -> Iterator[str]:
        """Where the interval does not keep its promise, or a straight line would do better."""
        overall = self._scores(self.evaluation.overall).iloc[0]
        by_column = self._scores(self.evaluation.by_column)
        many = by_column[by_column["cells"] >= FEWEST_FOR_A_SHARE]
        interval = f"{self.evaluation.interval * 100:g}% interval"
        held = f"it held {percent(overall['coverage'])} of the hidden readings"
        narrow = [
            f"{name} ({percent(scores['coverage'])})"
            for name, scores in many.iterrows()
            if self._too_narrow(scores)
        ]
        if self.too_narrow:
            yield f"Do not trust the {interval}: {held}, so it is far too narrow."
        elif narrow:
            yield f"The {interval} held far too few hidden readings in {listed(narrow)}."
        elif overall["coverage"] > self.evaluation.interval + 2 * COVERAGE_SLACK:
            yield f"The {interval} is far too wide: {held}."
        if worse := many.index[many["vs_linear"] > WORSE_THAN_LINEAR].tolist():
            yield f"Linear interpolation did clearly better in {listed(worse)}."

    def _finding(self, name: str) -> tuple[Finding, int]:
        """With the length that the column is trusted for, if it has longer gaps."""
        limit, grades = (
            self.trusted.get(name),
            [t.grade for t in self.trials.get(name, {}).values()],
        )
        if limit is None:
            return Finding.COUNTER if math.isnan(self.deviations[name]) else Finding.UNTESTED, 0
        if limit >= self.longest[name]:
            return Finding.FAIR if Grade.FAIR in grades else Finding.GOOD, 0
        if not limit:
            return Finding.POOR, 0
        return Finding.POOR_BEYOND if Grade.POOR in grades else Finding.UNTESTED_BEYOND, limit

    @property
    def _method(self) -> str:
        return next(iter(self.evaluation.predictors))

    def _scores(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.xs(self._method, level="method") if table.index.nlevels > 1 else table

    def _too_narrow(self, scores: pd.Series) -> bool:
        promised = self.evaluation.interval
        return bool(scores["coverage"] < promised - min(COVERAGE_SLACK, 1 - promised))


def gap_length(rows: int, step: str | None) -> str:
    """`6 rows (3 hours)`."""
    text, size = f"{rows:,} row{'s' * (rows != 1)}", Step.parse(step or "1")
    span = replace(size, size=size.size * rows)
    for unit, seconds in (("days", 86400), ("hours", 3600)) if size.unit == "seconds" else ():
        if span.size >= 2 * seconds:
            return f"{text} ({round(span.size / seconds, 1):,g} {unit})"
    return text if size.unit == "number" else f"{text} ({span})"


def deviations_within_series(panel: Panel) -> dict[str, float]:
    """What an error is measured against. Differences between series would flatter any fill."""
    sample = sample_panel(panel)
    valid = pd.DataFrame(sample.valid())
    ids = {name: number for number, name in enumerate(dict.fromkeys(sample.series))}
    groups = valid.groupby(np.repeat([ids[name] for name in sample.series], np.diff(sample.edges)))
    weights = (groups.count() - 1).clip(lower=0)
    deviations = ((groups.var() * weights).sum() / weights.sum().clip(lower=1)) ** 0.5
    for at, profile in enumerate(panel.profiles):
        if profile.kind == Kind.COUNTER:
            deviations[at] = np.nan
        elif profile.kind == Kind.ANGLE and valid[at].count():
            deviations[at] = mean_and_deviation(valid[at].dropna().to_numpy(), profile.limits.turn)[
                1
            ]
    return dict(zip(panel.columns, deviations, strict=True))
