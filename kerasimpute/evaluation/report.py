"""One offline HTML page on a table's gaps, their fills, and how far to trust them."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from importlib.metadata import version

import jinja2
from plotly.offline import get_plotlyjs

from kerasimpute.core.atomic import replacing
from kerasimpute.core.predictor import Predictor
from kerasimpute.core.profile import Kind
from kerasimpute.evaluation import wording
from kerasimpute.evaluation.gap_statistics import count_gaps
from kerasimpute.evaluation.scores import REFERENCE, Evaluation, records
from kerasimpute.evaluation.timeline import timeline
from kerasimpute.pipeline.batches import fill_panel
from kerasimpute.pipeline.rules import Rules
from kerasimpute.tables import Table


def write_report(
    path: str | os.PathLike[str],
    table: Table,
    predictor: Predictor,
    rules: Rules,
    evaluation: Evaluation,
    *,
    title: str,
    settings: Mapping[str, object],
) -> None:
    """Show `predictor`'s fills of `table`, with the errors of `evaluation`'s first method."""
    panel, metadata = table.panel, predictor.metadata
    fills, counts = fill_panel(panel, predictor, replace(rules, interval=evaluation.interval))
    totals, _ = count_gaps(panel)
    chart = timeline(panel, fills) | {
        "angles": totals.index.isin(predictor.metadata.columns_of(Kind.ANGLE)).tolist(),
        "errors": records(evaluation.by_gap_length) + records(evaluation.by_column_and_gap_length),
    }
    page = _template().render(
        title=title,
        method=metadata.method,
        totals=totals.assign(filled=[counts.filled[name] for name in panel.columns]),
        evaluation=evaluation,
        errors=_errors_by_column(evaluation),
        interval=f"{evaluation.interval * 100:g}%",
        series_count=len(panel.series),
        settings=[*settings.items(), *_rules(rules, predictor), *table.description.facts()],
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
    return environment.get_template("report.html", globals={"say": wording})


def _errors_by_column(evaluation: Evaluation) -> dict[str, tuple[float, float]]:
    """The RMSE of the first method and of linear interpolation, for each column that was scored."""
    rmse, first = evaluation.by_column["rmse"], next(iter(evaluation.predictors))
    return {
        name: (rmse[name, first], rmse[name, REFERENCE]) for name in rmse.index.unique("column")
    }


def _rules(rules: Rules, predictor: Predictor) -> list[tuple[str, object]]:
    bounds = (
        f"{name}: {low:g} to {high:g}"
        for name in rules.bounds
        for low, high in [rules.stated_bounds(name)]
    )
    return [
        ("longest gap filled", "any" if rules.max_gap is None else rules.max_gap),
        ("gaps at the ends", "filled" if rules.edges else "left empty"),
        ("bounds", ", ".join(bounds) or "as the readings show"),
        *(
            (f"{kind}s", ", ".join(predictor.metadata.columns_of(kind)) or "none")
            for kind in (Kind.ANGLE, Kind.COUNTER, Kind.STATE)
        ),
    ]
