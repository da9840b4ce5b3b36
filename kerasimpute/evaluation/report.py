"""One offline HTML page on a table's gaps, their fills, and how far to trust them."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version

import jinja2
import numpy as np
import pandas as pd
from plotly.offline import get_plotlyjs

from kerasimpute.columns.faults import Fault
from kerasimpute.columns.profiling import faults_in
from kerasimpute.core.atomic import replacing
from kerasimpute.core.panel import Panel, Rows
from kerasimpute.core.predictor import Predictor
from kerasimpute.core.profile import Kind, Profile
from kerasimpute.core.rows import new_rows, slices
from kerasimpute.core.rules import Rules
from kerasimpute.draws.totals import Totals
from kerasimpute.errors import DataError, Message, Setting
from kerasimpute.evaluation import verdict, wording
from kerasimpute.evaluation.gap_statistics import count_gaps, find_gaps
from kerasimpute.evaluation.masked import GIVEN_MODEL
from kerasimpute.evaluation.scores import REFERENCE, Evaluation, records
from kerasimpute.evaluation.timeline import Timeline
from kerasimpute.pipeline.batches import fill_panel
from kerasimpute.pipeline.model_columns import Columns
from kerasimpute.pipeline.windows import scatter
from kerasimpute.tables import Table

MOST_DRAWN_CELLS = 500_000  # each missing cell is drawn a hundred times for the totals
FAULTS = {fault: fault.name.lower().replace("_", " ") for fault in Fault if fault}


def write_report(
    path: str | os.PathLike[str],
    table: Table,
    predictor: Predictor,
    rules: Rules,
    evaluation: Evaluation,
    *,
    title: str,
    settings: Mapping[str, object],
    series: Sequence[int] = (),
    spell: Callable[[Message], str] = str,
) -> None:
    """Show `predictor`'s fills of `table`, with the errors of `evaluation`'s first method.

    `series` comes from `find_series`, and `spell` words the settings that the page suggests.
    """
    panel, axis = table.panel, table.time_axis()
    rules = replace(rules, interval=evaluation.interval)
    just_fitted = GIVEN_MODEL not in evaluation.predictors  # so that these are the file's fills
    fills, counts = fill_panel(panel, predictor, rules, just_fitted=just_fitted)
    profiles = _profiles(panel, predictor, rules)
    faults, doubted = _faults(panel, profiles)
    columns = count_gaps(panel)[0].assign(
        kind=[its.kind for its in profiles],
        filled=[counts.filled[name] for name in panel.columns],
        doubted=doubted.sum(axis=1),
    )
    refilled = counts.faulty.total() if rules.clean else 0
    left_empty = max(columns["missing"].sum() + refilled - counts.filled.total(), 0)
    emptied = _without(panel, faults) if refilled else panel
    limit = rules.longest_gap(panel.step)
    totalled = columns.index[columns["kind"].isin([Kind.QUANTITY, Kind.COUNTER])]
    totalled = totalled.intersection(predictor.metadata.columns).drop(list(panel.context), "ignore")
    totals, no_totals = {}, "too many cells are missing; the totals command has no such limit"
    if len(totalled) and columns["missing"].sum() <= MOST_DRAWN_CELLS:
        try:
            totals, no_totals = _totals(panel, predictor, rules, list(totalled), just_fitted), ""
        except DataError as error:  # the rest of the page is still worth having
            no_totals = spell(error.message)
    chart = Timeline(panel, fills, faults, axis, table.decimals(), series, totals).packed() | {
        "turns": [its.limits.low if its.kind == Kind.ANGLE else None for its in profiles],
        "words": [panel.labels.get(name) for name in panel.columns],
        "faults": FAULTS,
        "interval": f"{evaluation.interval * 100:g}% interval",
        "seriesCount": len(panel.series),
        "howToAdd": spell(Message(Setting("report_series", "NAME"))),
        "errors": records(evaluation.by_gap_length) + records(evaluation.by_column_and_gap_length),
    }
    page = _template().render(
        title=title,
        method=predictor.metadata.method,
        columns=columns,
        doubted=doubted,
        totalled=totalled,
        no_totals=no_totals,
        evaluation=evaluation,
        verdict=_verdict(emptied, profiles, columns["filled"], limit, evaluation),
        errors=_errors_by_column(evaluation),
        settings=[*settings.items(), *_rules(rules), *table.description.facts(spell)],
        cleaned=rules.clean,
        refilled=refilled,
        left_empty=left_empty,
        spell=spell,
        version=version("kerasimpute"),
        chart=chart,
        plotly=get_plotlyjs(),
    )
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("kerasimpute.evaluation", "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"say": wording, "rule": verdict, "message": Message, "setting": Setting}
    return environment.get_template("report.html")


def _profiles(panel: Panel, predictor: Predictor, rules: Rules) -> list[Profile]:
    """The panel's columns as the fills take them."""
    profiles = Columns.of(predictor, rules, panel.step).profiles
    modelled = dict(zip(predictor.metadata.columns, profiles, strict=True))
    return [modelled.get(name, Profile()) for name in panel.columns]


def _faults(panel: Panel, profiles: Sequence[Profile]) -> tuple[Rows, pd.DataFrame]:
    """Each doubted reading's `Fault` in its place, and each column's count of each."""
    faults = new_rows(len(panel.values), len(profiles))
    counts = pd.DataFrame(0, list(panel.columns), list(FAULTS.values()))
    for batch, tracks, found in faults_in(panel, profiles):
        if found.any():
            codes = np.full(tracks.values.shape, np.nan)
            for fault, name in FAULTS.items():
                codes[tracks.mask(found == fault)] = fault
                counts[name] += (codes == fault).sum(axis=(0, 1))
            scatter(faults, batch, codes)
    return faults, counts


def _without(panel: Panel, faults: Rows) -> Panel:
    """The panel with gaps in place of its doubted readings."""
    values = new_rows(len(faults), len(panel.columns))
    for rows in slices(len(faults), len(panel.columns)):
        values[rows] = np.where(np.isnan(faults[rows]), panel.values[rows], np.nan)
    return replace(panel, values=values)


def _totals(
    panel: Panel, predictor: Predictor, rules: Rules, names: list[str], just_fitted: bool
) -> dict[str, np.ndarray]:
    """`[series, column]`: each sum, its interval, the share filled, and the cells in it."""
    frame, _ = Totals(sum=names).of(panel, predictor, rules, None, just_fitted=just_fitted)
    cells = np.diff(panel.edges)[:, None].repeat(len(panel.columns), axis=1)
    ends = {"sum": "", "sumLow": "_lower", "sumHigh": "_upper", "sumFilled": "_filled"}
    return {
        field: frame.reindex(columns=[name + end for name in panel.columns]).to_numpy(float)
        for field, end in ends.items()
    } | {
        "cells": cells
        if panel.due is None
        else np.add.reduceat(panel.due, panel.edges[:-1], dtype=int)
    }


def _verdict(
    panel: Panel, profiles: Sequence[Profile], filled: pd.Series, limit: float, facts: Evaluation
) -> verdict.Verdict:
    """On the gaps of up to `limit` rows, in the columns that have `filled` cells."""
    longest, cells = np.zeros(len(panel.columns), int), Counter[int]()
    for columns, _, lengths in find_gaps(panel):
        np.maximum.at(longest, columns, lengths * (lengths <= limit))
        rows, gaps = np.unique(lengths, return_counts=True)
        cells.update(dict(zip(rows.tolist(), (rows * gaps).tolist(), strict=True)))
    judged = pd.Series(longest, filled.index)[(longest > 0) & (filled > 0)].to_dict()
    deviations = verdict.deviations_within_series(panel, profiles)
    return verdict.Verdict(facts, deviations, judged, cells, panel.step)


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
