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

from kerasimpute.columns.faults import Fault
from kerasimpute.core.atomic import replacing
from kerasimpute.core.panel import Panel
from kerasimpute.core.panel_gaps import find_gaps
from kerasimpute.core.profile import Kind
from kerasimpute.core.rules import Rules
from kerasimpute.draws.totals import PeriodTotals, Totals, summable
from kerasimpute.errors import Message, Setting
from kerasimpute.evaluation import verdict, wording
from kerasimpute.evaluation.cells import column_table
from kerasimpute.evaluation.gap_statistics import count_gaps
from kerasimpute.evaluation.scores import REFERENCE, Evaluation, records
from kerasimpute.evaluation.timeline import Timeline
from kerasimpute.methods.filling import FilledPanel
from kerasimpute.tables import Table

MOST_DRAWN_CELLS = 500_000  # each missing cell is drawn a hundred times for the totals
FAULTS = {fault: fault.name.lower().replace("_", " ") for fault in Fault if fault}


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
) -> None:
    """Show a table's fills and their intervals, with the errors of `evaluation`'s first method.

    `series` comes from `find_series`, and `spell` words the settings that the page suggests.
    """
    panel, context = filled.panel, _verdict_context(filled, evaluation, spell)
    totalled = summable(panel, filled.predictor.metadata.columns)
    totals, no_totals = {}, "too many cells are missing; the totals command has no such limit"
    if totalled and context["columns"]["missing"].sum() <= MOST_DRAWN_CELLS:
        wanted = Totals(sum=totalled, interval=evaluation.interval)
        totals, no_totals = _total_fields(panel, filled.totals(wanted, seed)), ""
    chart = chart_data(table, filled, evaluation.interval, series, totals) | {
        "howToAdd": spell(Message(Setting("report_series", "NAME"))),
        "errors": records(evaluation.by_gap_length) + records(evaluation.by_column_and_gap_length),
    }
    page = _template("report.html").render(
        context,
        title=title,
        method=filled.predictor.metadata.method,
        totalled=totalled,
        no_totals=no_totals,
        errors=_errors_by_column(evaluation),
        settings=[
            *settings.items(),
            ("Seed", seed),
            *_rules(filled.rules),
            *table.description.facts(spell),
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
    totals: Mapping[str, np.ndarray] | None = None,
) -> dict[str, Any]:
    """What `load` takes in the `chart_script`. It needs no evaluation."""
    panel, axis = filled.panel, table.time_axis()
    timeline = Timeline(panel, filled.fills, axis, table.decimals(), series, totals or {})
    return timeline.packed() | {
        "turns": [
            (one.limits.low, one.limits.high) if one.kind == Kind.ANGLE else None
            for one in panel.profiles
        ],
        "words": [panel.labels.get(name) for name in panel.columns],
        "faults": FAULTS,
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
    )
    environment.globals |= {"say": wording, "rule": verdict, "message": Message, "setting": Setting}
    return environment.get_template(name)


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
    panel, limit = filled.counted, filled.filler.longest_gap
    longest, cells = np.zeros(len(panel.columns), int), Counter[int]()
    for columns, _, lengths in find_gaps(panel, with_suspect=filled.rules.clean):
        np.maximum.at(longest, columns, lengths * (lengths <= limit))
        rows, gaps = np.unique(lengths, return_counts=True)
        cells.update(dict(zip(rows.tolist(), (rows * gaps).tolist(), strict=True)))
    has_fills = filled.counts.filled
    judged = {
        name: int(rows)
        for name, rows in zip(panel.columns, longest, strict=True)
        if rows and has_fills[name]
    }
    deviations = verdict.deviations_within_series(panel)
    return verdict.Verdict(evaluation, deviations, judged, cells, panel.step)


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
