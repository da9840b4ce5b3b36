"""The result of a run, from which every output and figure is read."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from kerasimpute.api.cluster import current_mapper
from kerasimpute.api.databases import target_of
from kerasimpute.api.job import Job
from kerasimpute.api.outputs import Output, Target, check_distinct, check_outputs, path_of, writing
from kerasimpute.api.reading import is_file
from kerasimpute.api.settings import Names, PathName, as_names
from kerasimpute.backtest.fallback import ColumnErrors
from kerasimpute.columns.faults import Fault
from kerasimpute.core.metadata import COVERAGE, HeldOutError
from kerasimpute.core.outcomes import Outcome
from kerasimpute.core.panel import Fills
from kerasimpute.core.predictor import Predictor
from kerasimpute.draws.sampler import check_draws
from kerasimpute.draws.totals import Totals
from kerasimpute.errors import DataError, Setting, UsageError
from kerasimpute.evaluation import figures, owner_summary, summary
from kerasimpute.evaluation.cells import cell_table, changed_fills, column_table
from kerasimpute.evaluation.description import Overview
from kerasimpute.evaluation.masked import evaluate_panel
from kerasimpute.evaluation.reasons import Reasons
from kerasimpute.evaluation.scores import Evaluation
from kerasimpute.methods.filling import FilledPanel
from kerasimpute.pipeline.batches import Mapper
from kerasimpute.pipeline.counts import FillCounts
from kerasimpute.tables.database.address import TableAddress
from kerasimpute.tables.memory import is_dask
from kerasimpute.tables.opening import paths_in
from kerasimpute.tables.options import find_columns
from kerasimpute.tables.patches import Patcher


class Result:
    """What `kerasimpute.run` returns. It prints as the command's summary.

    The filled table, the flags, the counts, the totals and the report all read this one fill.

    Attributes:
        model: What filled: a trained model, or a simple fill.
    """

    def __init__(
        self,
        job: Job,
        model: Predictor | None = None,
        *,
        intervals: bool = False,
        mapper: Mapper | None = None,
    ) -> None:
        """With `intervals`, it has them even if the table is to be written without."""
        self._job, self._table, self.model = job, job.table, model or job.predictor
        level = job.rules.interval or COVERAGE
        rules = replace(job.rules, interval=level) if intervals else job.rules
        mapper = mapper or (current_mapper() if is_dask(job.data) else None)
        written = self._table.written().due
        with job.observer.step("Testing"):
            self._filled = FilledPanel(
                job.panel,
                self.model,
                rules,
                mapper,
                written,
                job.overrides.given(job.panel, rules),
                self._table.decimals(),
            )
        job.observer.tell(summary.what_was_judged(self._filled.panel, self._filled.informed))

    @cached_property
    def counts(self) -> FillCounts:
        """The cells that were filled, left empty or found suspect, by column."""
        with self._job.observer.step("Filling") as progress:
            return self._filled.fill(progress)[1]

    @cached_property
    def columns(self) -> pd.DataFrame:
        """By column: its `kind`, and how many cells were `filled`, left `empty` or `suspect`."""
        return column_table(self._filled.panel, self.counts)

    @cached_property
    def cells(self) -> pd.DataFrame:
        """A row for each gap and suspect reading: its `value`, its `reason` and its `outcome`."""
        return cell_table(self.reasons)

    @cached_property
    def reasons(self) -> Reasons:
        return Reasons(self._table, self._filled, self._job.overrides.rejected)

    @cached_property
    def changes(self) -> pd.DataFrame:
        """The fills of the `previous` output that do not stand: what each `was`, and is `now`."""
        return changed_fills(self._table, self._filled, self._job.overrides.earlier)

    def figure(self, name: str, column: str | None = None) -> float:
        """One of those that `fail_if` can test, for a column or for all; NaN if it is unknown."""
        if name == "filled":
            return figures.filled_share(self._filled, column)
        if name == "longest_gap":
            return figures.longest_gap(self._filled, column)
        if self._job.model:
            return figures.backtested(self._job.panel, self.backtest, name, column)
        return figures.evaluated(self.evaluation, name, column)

    @property
    def held_out(self) -> HeldOutError | None:
        """The model's error beside linear interpolation's, as measured when it was fitted."""
        return self.model.metadata.held_out

    @property
    def backtest(self) -> pd.DataFrame:
        """By column, the `ColumnErrors` on readings that were hidden in this table."""
        errors = self._filled.backtest
        index = pd.Index(errors, name="column")
        return pd.DataFrame(errors.values(), index, ColumnErrors._fields)

    @cached_property
    def evaluation(self) -> Evaluation:
        """The errors on readings that were hidden in gaps like the table's own.

        A model that was learnt from the table is learnt again without those readings.
        """
        job, settings = self._job, self._job.settings
        with job.observer.step("Scoring") as progress:
            return evaluate_panel(
                job.panel,
                job.rules,
                methods=[] if job.model else [settings.method],
                model=job.model,
                seed=settings.seed,
                effort=settings.effort,
                progress=progress,
            )

    def describe(self) -> Overview:
        """How the table was read, and the kinds, faults and gaps that the fills went by."""
        return Overview.of(self._table.description, self._filled.panel)

    def to_frame(self) -> Any:
        """The filled table, as `impute` returns it."""
        return self._as_frame(self._fills())

    def save(
        self, output: Target | None = None, draws: Sequence[Path] = (), *, into: str | None = None
    ) -> None:
        """Write the files that were read, filled, in their own form; and a draw to each path.

        The rows of a database go to a file, or replace its table `into`.
        """
        if (output := target_of(self._job.data, output, into)) is None:
            raise UsageError("name where to save it, with ", Setting("output", "filled.csv"))
        check_writable(self._job, [output, *draws])
        drawn = self._draws(len(draws)) if draws else iter(())
        fills, flags = self._fills(), self._job.rules.flags
        listed = self._listed() if self._job.settings.highlight else None
        with self._job.observer.step("Writing"):
            if isinstance(output, TableAddress):
                output.replace(self._table.filled_rows(fills, flags))
            elif path := path_of(output):
                self._table.save(fills, path, flags, listed)
            else:
                with writing(output) as stream:
                    self._table.write(fills, stream, flags, highlight=listed)
            for draw, path in zip(drawn, draws, strict=True):
                self._table.save(draw, path, flags)

    def sample(self, n: int) -> list[Any]:
        """`n` copies of the table, each filled with a draw: what the readings might have been."""
        check_draws(n, "n")
        return [self._as_frame(draw) for draw in self._draws(n)]

    def totals(
        self, by: str = "all", *, sum: Names = None, mean: Names = None, draws: int | None = None
    ) -> pd.DataFrame:
        """Sums or means by period, with their intervals; see `kerasimpute.totals`."""
        job, wanted = self._job, plan_totals(self._job, by, sum, mean, draws)
        with job.observer.step("Drawing") as progress:
            totals = self._filled.totals(wanted, job.settings.seed, progress)
        kept = self.counts.suspect - self.counts.refilled - self.counts.with_fault(Fault.CATCH_UP)
        job.observer.tell(summary.doubts_on_totals([name for name in totals.tainted if kept[name]]))
        job.observer.tell(map(summary.warning, totals.doubts))
        return totals.to_frame(job.panel, self._table.description.series, wanted.mean)

    def report(self, path: PathName, series: Hashable | list[Hashable] = None) -> None:
        """Write an HTML page on the gaps, the fills and their error. It charts these `series`."""
        self.write_report(path, self._job.charted(path, series))

    def write_report(
        self, path: PathName, charted: Sequence[int], evaluation: Evaluation | None = None
    ) -> None:
        """`report`, with the series by their places, and with another `evaluation` than its own."""
        from kerasimpute.evaluation.report import write_report  # Plotly is slow to import

        job, settings = self._job, self._job.settings
        check_outputs([path], job.inputs)
        used = {"Method": self.model.metadata.method, "Effort": f"{settings.effort:g}"}
        used = {"Model": job.model_name} if job.model_name else used
        evaluation = evaluation or self.evaluation
        with job.observer.step("Reporting"):
            write_report(
                path,
                self._table,
                self._filled,
                evaluation,
                title=job.title or Path(path).stem,
                seed=settings.seed,
                settings=used,
                series=charted,
                spell=job.observer.spell,
                rejected=job.overrides.rejected,
            )

    def tell_summary(self) -> None:
        """Tell the job's observer what was filled."""
        self._job.observer.tell(self._what_was_filled())

    def _what_was_filled(self) -> Iterator[summary.Line]:
        overrides = self._job.overrides
        yield from summary.what_was_filled(self.counts, self._job.rules.clean)
        if overrides.rejected:
            yield from owner_summary.what_was_rejected(self.reasons.counts(), overrides.rejected)
        if overrides.is_first_run:
            yield summary.fact(f"There is no {overrides.previous} yet, so all fills are new.")
        elif overrides.earlier:
            yield from owner_summary.what_stood(self.counts, self.changes)

    def __repr__(self) -> str:
        job = self._job
        lines = [*summary.what_was_read(self._table.description)]
        if not job.model:
            method, effort = job.settings.method, job.settings.effort
            lines += summary.what_was_learnt(self.model.metadata, method, effort)
        lines += summary.what_was_judged(self._filled.panel, self._filled.informed)
        lines += self._what_was_filled()
        return "\n".join(job.observer.spell(line.message) for line in lines)

    def _fills(self) -> Fills:
        """With intervals only if the table is to have them."""
        with self._job.observer.step("Filling") as progress:
            fills, _ = self._filled.fill(progress)
        if self._job.settings.reasons:
            fills = self.reasons.added_to(fills, self._job.overrides.earlier)
        return fills if self._job.rules.interval else replace(fills, lower=None, upper=None)

    def _listed(self) -> pd.DataFrame:
        """The fills, for a sheet of their own, with their numbers as the table has them."""
        labels = [outcome.label for outcome in Outcome if outcome > 0]
        cells, panel = self.cells[self.cells["outcome"].isin(labels)], self._table.panel
        cells = cells.drop(columns=["lower", "upper"], errors="ignore")
        cells = cells.astype({"reading": object, "value": object})
        for name, decimals in zip(panel.columns, self._table.decimals(), strict=True):
            own = cells["column"] == name
            numbers = cells.loc[own, ["reading", "value"]].astype(float)
            if words := panel.labels.get(name):
                cells.loc[own, numbers.columns] = numbers.map(dict(enumerate(words)).get)
            elif decimals >= 0:
                cells.loc[own, "value"] = numbers["value"].round(decimals)
        return cells

    def _draws(self, count: int) -> Iterator[Fills]:
        with self._job.observer.step("Drawing") as progress:
            return self._filled.draws(count, self._job.settings.seed, progress)

    def _as_frame(self, fills: Fills) -> Any:
        settings = self._job.settings
        is_padded = settings.start is not None or settings.end is not None
        add_rows = True if is_padded and settings.add_rows is None else settings.add_rows
        return self._table.to_frame(fills, self._job.rules.flags, add_rows)


def check_writable(
    job: Job, outputs: Sequence[Target], beside: Sequence[Output | None] = ()
) -> None:
    """Refuse now what writing the filled table, and other files `beside` it, would refuse."""
    if not is_file(job.data):
        raise DataError(Setting("output"), " is for filling files; save the frame that is returned")
    one_file = not job.fills_a_folder
    check_outputs([*(outputs if one_file else ()), *beside], job.inputs)
    check_distinct(beside, map(Path, paths_in(job.overrides.previous)))
    table, rules = job.table, job.rules
    if job.settings.highlight:
        table.check_highlight()
    for output in outputs:
        if isinstance(output, TableAddress):
            output.check_target(job.data)
        else:
            table.check_output(path_of(output))
    if not one_file:
        files = [path for output in outputs for path in table.paths_under(output)]
        check_distinct([*files, *beside], job.inputs)
    # It refuses a name that the table has and that a flag or an interval's end would take.
    panel, value = table.panel, table.description.value
    Patcher(
        table.grid.reader.source.names,
        [value] if value else panel.columns,
        panel.context,
        rules.flags,
        bool(rules.interval),
        panel.labels,
        gap_lengths=rules.gap_lengths,
        reasons=() if job.settings.reasons else None,
        flagged=table.description.flagged,
    )


def plan_totals(job: Job, by: str, sums: Names, means: Names, draws: int | None) -> Totals:
    """The totals that are asked for, checked against the table. Ask before the long work."""
    panel = job.table.panel

    def found(names: Names, setting: str) -> list[str]:
        return [panel.columns[at] for at in find_columns(as_names(names), panel.columns, setting)]

    level = job.rules.interval or COVERAGE
    wanted = Totals(by, found(sums, "sum"), found(means, "mean"), draws, level)
    wanted.check(panel)
    return wanted
