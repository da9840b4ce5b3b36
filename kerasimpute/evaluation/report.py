"""One offline HTML page on a table's gaps, their fills, and how far to trust them."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from plotly.offline import get_plotlyjs

from kerasimpute.columns.blanks import DELIBERATE
from kerasimpute.core.atomic import replacing
from kerasimpute.core.outcomes import Outcome, is_fill
from kerasimpute.core.panel import Panel
from kerasimpute.core.profile import Kind
from kerasimpute.core.rules import Rules
from kerasimpute.core.wording import listed
from kerasimpute.draws.totals import PeriodTotals, Totals, summable
from kerasimpute.errors import Message, Setting
from kerasimpute.evaluation import verdict, wording
from kerasimpute.evaluation.cells import column_table
from kerasimpute.evaluation.gap_cells import gaps_holding
from kerasimpute.evaluation.gap_statistics import count_gaps
from kerasimpute.evaluation.marks import FAULTS, Marks
from kerasimpute.evaluation.scores import REFERENCE, Evaluation, records
from kerasimpute.evaluation.timeline import Timeline
from kerasimpute.methods.filling import FilledPanel
from kerasimpute.overrides.rejection import Rejected
from kerasimpute.tables import Table

MOST_DRAWN_CELLS = 500_000  # each fill is drawn a hundred times for the totals
# The fills that the user chose for a column, on which the method's errors have no bearing.
STATED = (Outcome.USER_VALUE, Outcome.LAST_READING, Outcome.STRAIGHT_LINE)
LEFT = {
    Outcome.LONG_GAP: "in a gap longer than the maximum",
    Outcome.EDGE: "before the first reading or after the last",
    Outcome.UNREAD_HOUR: "in hours that are never read",
    Outcome.NO_ANCHOR: "with no reading to count from",
    Outcome.NO_READINGS: "with no reading to learn from",
    Outcome.USER_CHOICE: "as was asked for the column",
    Outcome.IN_NEXT_READING: "as the next reading holds the amount",
    **DELIBERATE,
}


def write_report(
    path: str | os.PathLike[str],
    table: Table,
    filled: FilledPanel,
    evaluation: Evaluation,
    *,
    title: str,
    seed: int,
    settings: Mapping[str, object],
    series: Sequence[int] = (),
    spell: Callable[[Message], str] = str,
    rejected: Rejected | None = None,
) -> None:
    """Show a table's fills and their intervals, with the errors of `evaluation`'s first method.

    `series` comes from `find_series`, and `spell` words the settings that the page suggests.
    """
    panel, context = filled.panel, _verdict_context(filled, evaluation, spell)
    marks = Marks(panel, table.panel.values, rejected)
    totalled = summable(panel, filled.predictor.metadata.columns)
    totals, no_totals = {}, "too many cells were filled; the totals command has no such limit"
    if totalled and context["columns"]["filled"].sum() <= MOST_DRAWN_CELLS:
        wanted = Totals(sum=totalled, interval=evaluation.interval)
        totals, no_totals = _total_fields(panel, filled.totals(wanted, seed)), ""
    chart = _chart_data(table, filled, marks, evaluation.interval, series, totals) | {
        "howToAdd": spell(Message(Setting("report_series", "NAME"))),
        "errors": records(evaluation.by_gap_length) + records(evaluation.by_column_and_gap_length),
        "curves": _curves(context["verdict"], panel.columns),
    }
    page = _template("report.html").render(
        context,
        title=title,
        method=filled.predictor.metadata.method,
        totalled=totalled,
        no_totals=no_totals,
        runs=len(marks.runs),
        rejections=marks.rejections(),
        left={
            why: cells for one, why in LEFT.items() if (cells := filled.counts.with_outcome(one))
        },
        notes=[*table.description.notes, *panel.notes],
        relations=panel.relations,
        informed=filled.informed,
        errors=_errors_by_column(evaluation),
        settings=[
            *settings.items(),
            ("Seed", seed),
            *_rules(filled.rules),
            *(fact for fact in table.description.facts() if fact[0] != "note"),
        ],
        version=version("kerasimpute"),
        chart=chart,
        script=chart_script(),
        plotly=get_plotlyjs(),
    )
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")


def chart_data(
    table: Table,
    filled: FilledPanel,
    interval: float,
    series: Sequence[int] = (),
    rejected: Rejected | None = None,
) -> dict[str, Any]:
    """What `load` takes in the `chart_script`. It needs no evaluation."""
    marks = Marks(filled.panel, table.panel.values, rejected)
    return _chart_data(table, filled, marks, interval, series, {})


def _chart_data(
    table: Table,
    filled: FilledPanel,
    marks: Marks,
    interval: float,
    series: Sequence[int],
    totals: Mapping[str, np.ndarray],
) -> dict[str, Any]:
    panel, axis = filled.panel, table.time_axis()
    timeline = Timeline(marks, filled.fills, axis, table.decimals(), series, totals)
    return timeline.packed() | {
        "turns": [
            (one.limits.low, one.limits.high) if one.kind == Kind.ANGLE else None
            for one in panel.profiles
        ],
        "words": [panel.labels.get(name) for name in panel.columns],
        "marks": marks.labels,
        "left": {int(outcome): why for outcome, why in LEFT.items()},
        "interval": f"{interval * 100:g}% interval",
        "seriesCount": len(panel.series),
    }


def chart_script() -> str:
    """The JavaScript that draws the charts, to stand first in a page's own module."""
    return "\n".join(map(page_file, ("data.js", "traces.js", "charts.js", "view.js")))


def page_file(name: str) -> str:
    return (files("kerasimpute.evaluation") / "page" / name).read_text("utf-8")


def verdict_html(
    filled: FilledPanel, evaluation: Evaluation, spell: Callable[[Message], str] = str
) -> str:
    """The report's section on what can be trusted. It is styled by `shared.css`."""
    return _template("verdict.html").render(_verdict_context(filled, evaluation, spell))


def _verdict_context(
    filled: FilledPanel, evaluation: Evaluation, spell: Callable[[Message], str]
) -> dict[str, Any]:
    counts = filled.counts
    return {
        "columns": count_gaps(filled.counted)[0].join(column_table(filled.panel, counts)),
        "suspect": {name: counts.with_fault(fault) for fault, name in FAULTS.items()},
        "many": len(filled.panel.series) > 1,
        "evaluation": evaluation,
        "verdict": _verdict(filled, evaluation),
        "spell": spell,
    }


def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("kerasimpute.evaluation", "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # a template is rendered once, which repays no optimising
    )
    environment.globals |= {"say": wording, "rule": verdict, "message": Message, "setting": Setting}
    environment.globals["by_column"] = _by_column
    return environment.get_template(name)


def _by_column(cells: Counter[str]) -> str:
    return listed([f"{name} {number:,}" for name, number in cells.most_common()], verdict.LISTED)


def _total_fields(panel: Panel, totals: PeriodTotals) -> dict[str, np.ndarray]:
    """Each as `[series, column]`, with NaN for a column that has no total."""
    names = ("sum", "sumLow", "sumHigh", "mean", "meanLow", "meanHigh", "sumFilled")
    parts = (*totals.sums, *totals.means, totals.filled_share)
    return {
        name: pd.DataFrame(part, columns=totals.names)
        .reindex(columns=panel.columns)
        .to_numpy(float)
        for name, part in zip(names, parts, strict=True)
    }


def _verdict(filled: FilledPanel, evaluation: Evaluation) -> verdict.Verdict:
    """On the gaps that were filled. Under `clean`, suspect readings are gaps too."""
    panel, counts, outcomes = filled.counted, filled.counts, filled.fills.arrays["outcomes"]
    longest, cells = np.zeros(len(panel.columns), int), Counter[int]()
    gaps = gaps_holding(panel, lambda rows: is_fill(outcomes[rows]), filled.rules.clean)
    for columns, _, lengths, fills in gaps:
        np.maximum.at(longest, columns, lengths)
        rows, which = np.unique(lengths, return_inverse=True)
        cells.update(dict(zip(rows.tolist(), map(int, np.bincount(which, fills)), strict=True)))
    by_method = counts.filled - sum(map(counts.with_outcome, STATED), Counter[str]())
    judged = {
        name: int(rows)
        for name, rows in zip(panel.columns, longest, strict=True)
        if rows and by_method[name]
    }
    deviations, clipped = verdict.deviations_within_series(panel)
    return verdict.Verdict(evaluation, deviations, judged, cells, panel.step, clipped)


def _curves(judged: verdict.Verdict, names: Sequence[str]) -> dict[str, list[dict[str, Any]]]:
    """The error curves in their columns' units, by the column's place; the pooled one under ""."""
    curves = {"": (judged.pooled, 1.0)} | {
        str(at): (judged.trials[name], judged.deviations[name] * judged.clipped[name] ** 0.5)
        for at, name in enumerate(names)
        if name in judged.trials
    }
    return {
        key: [
            {"length": length, "errors": [unit * one for one in (at.low, at.error, at.high)]}
            for length, at in trials.items()
            if at.grade is not verdict.Grade.UNTESTED
        ]
        for key, (trials, unit) in curves.items()
    }


def _errors_by_column(evaluation: Evaluation) -> dict[str, tuple[float, float]]:
    """The RMSE of the first method and of linear interpolation, for each column that was scored."""
    rmse, first = evaluation.by_column["rmse"], next(iter(evaluation.predictors))
    return {
        name: (rmse[name, first], rmse[name, REFERENCE]) for name in rmse.index.unique("column")
    }


def _rules(rules: Rules) -> list[tuple[str, object]]:
    bounds = (
        f"{name}: {low:g} to {high:g}"
        for name in rules.bounds
        for low, high in [rules.stated_bounds(name)]
    )
    return [
        ("longest gap filled", "any" if rules.max_gap is None else rules.max_gap),
        ("gaps at the ends", "filled" if rules.edges else "left empty"),
        ("bounds", ", ".join(bounds) or "as the readings show"),
    ]
