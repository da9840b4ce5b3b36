"""One step's job, and how far it has come: read, previewed, filled or evaluated."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kerasimpute.api.job import Job
from kerasimpute.api.result import Result, check_writable
from kerasimpute.app.choices import Choices
from kerasimpute.app.progress import Monitor
from kerasimpute.app.uploads import with_ending
from kerasimpute.core.metadata import COVERAGE
from kerasimpute.core.panel import Panel
from kerasimpute.core.predictor import Predictor
from kerasimpute.errors import Message
from kerasimpute.evaluation.report import chart_data, verdict_html
from kerasimpute.evaluation.scores import Evaluation
from kerasimpute.evaluation.summary import Line

PAUSE = 1.5  # seconds after new fills, in which the page has the processor to draw them


class PageResult(Result):
    """A result, and the parts of its report that the page shows."""

    @property
    def panel(self) -> Panel:
        return self._filled.panel

    def chart_data(self, series: Sequence[int]) -> dict[str, Any]:
        level, rejected = self._job.rules.interval or COVERAGE, self._job.overrides.rejected
        return chart_data(self._table, self._filled, level, series, rejected)

    def verdict_html(self, evaluation: Evaluation, spell: Callable[[Message], str]) -> str:
        return verdict_html(self._filled, evaluation, spell)


@dataclass(frozen=True)
class Run:
    """It never changes, so a request can read it while the work goes on.

    Attributes:
        folder: Holds the job's files.
        summary: The lines on what was filled.
        is_final: Whether the fills are the command line's. If not, they are a preview.
    """

    choices: Choices
    job: Job
    folder: Path
    result: PageResult | None = None
    summary: tuple[Line, ...] = ()
    is_final: bool = False
    evaluation: Evaluation | None = None

    @property
    def output_name(self) -> str:
        if self.job.fills_a_folder:
            return "filled"
        return with_ending(self.choices.files[0].name, "-filled")

    def advance(self, monitor: Monitor, recent: Sequence[Run]) -> Iterator[Run]:
        """This run, each time that it has more to show.

        Fitting takes longer than filling. So a correction is first filled by a `recent` model,
        and then by one that has not seen the excluded readings.
        """
        run, job, choices = self, self.job, self.choices
        job.observer = monitor
        with monitor.step("Checking the readings"):
            job.panel  # noqa: B018
        if not choices.fills or run.result:
            yield run
        if not choices.fills:
            return
        if not run.result:
            check_writable(job, [])
            if earlier := next(filter(self._can_use, recent), None):
                assert earlier.result
                is_same = earlier.is_final and choices.has_same_fills(earlier.choices)
                run = run._filled(monitor, earlier.result.model, is_final=is_same)
                run = replace(run, evaluation=earlier.evaluation if is_same else None)
                yield run
                monitor.cancelled.wait(PAUSE)
        if not run.is_final:
            yield (run := run._filled(monitor, None, is_final=True))
        if not run.evaluation:
            assert run.result
            monitor.cancelled.wait(PAUSE)
            yield replace(run, evaluation=run.result.evaluation)

    def _can_use(self, earlier: Run) -> bool:
        """A table with no gaps had no model fitted, but a stand-in."""
        return (
            earlier.result is not None
            and earlier.result.model.metadata.method == self.job.settings.method
            and self.choices.has_same_columns(earlier.choices)
            and earlier.result.panel.columns == self.job.panel.columns
        )

    def _filled(self, monitor: Monitor, model: Predictor | None, is_final: bool) -> Run:
        result = PageResult(self.job, model, intervals=True)
        told = len(monitor.lines)
        result.tell_summary()
        return replace(self, result=result, summary=tuple(monitor.lines[told:]), is_final=is_final)
