"""The steps that commands share, each with its progress bar and its part of the summary."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kerasimpute.api.saving import save_predictor
from kerasimpute.core.predictor import Predictor
from kerasimpute.core.rules import Rules
from kerasimpute.core.wording import counted, listed
from kerasimpute.draws.sampler import sample_fills
from kerasimpute.methods.cross_series import CrossSeries
from kerasimpute.methods.fitting import learn
from kerasimpute.tables import FileTable
from kerasimpute.tables.patches import Patcher
from kerasimpute_cli.console import progress_bar, say, status
from kerasimpute_cli.files import STANDARD, writing
from kerasimpute_cli.spelling import worded
from kerasimpute_cli.summary import LISTED_COLUMNS, kinds_of, what_was_filled, what_was_learnt


@dataclass(frozen=True)
class Training:
    method: str
    seed: int
    effort: float

    def run(self, table: FileTable, rules: Rules, **when: bool) -> Predictor:
        with progress_bar("Learning") as progress:
            predictor = learn(
                table.panel,
                self.method,
                rules,
                self.seed,
                self.effort,
                progress,
                **when,
            )
        say(*what_was_learnt(predictor.metadata, self.method), *kinds_of(predictor, rules))
        if isinstance(predictor, CrossSeries):
            say(f"  informed by the other series: {listed(predictor.informed, LISTED_COLUMNS)}")
        return predictor


def save_model(predictor: Predictor, path: Path) -> None:
    with status("Saving"):
        save_predictor(predictor, path)
    say(f"Wrote {path}")


def check_fit(table: FileTable, rules: Rules, out: Path) -> None:
    """Refuse now what writing would refuse after the long work."""
    table.check_output(out)
    panel, value = table.panel, table.description.value
    names, readings = table.grid.reader.source.names, [value] if value else panel.columns
    Patcher(
        names,
        readings,
        panel.context,
        rules.flags,
        bool(rules.interval),
        panel.labels,
        (),
        rules.gap_lengths,
    )


def fill_file(
    table: FileTable,
    predictor: Predictor,
    rules: Rules,
    out: Path,
    just_fitted: bool,
    drawn: Sequence[Path] = (),
    seed: int = 0,
) -> None:
    """Write the fill to `out`, and a draw to each of `drawn`."""
    with progress_bar("Filling") as progress:
        fills, counts, draws = sample_fills(
            table.written(), predictor, rules, len(drawn), seed, progress, just_fitted=just_fitted
        )
    if out == STANDARD:
        with writing(out) as file:
            table.write(fills, file, rules.flags, out)
    else:
        with status("Writing"):
            table.save(fills, out, rules.flags)
            for draw, path in zip(draws, drawn, strict=True):
                table.save(draw, path, rules.flags)
    say(*what_was_filled(counts, rules.clean))
    if out != STANDARD:
        say(
            f"Wrote {out}"
            + (f", and {counted(len(drawn), 'draw')} from {drawn[0]} on" if drawn else "")
        )


def report_on(
    table: FileTable,
    predictor: Predictor,
    rules: Rules,
    source: Training | Path,
    path: Path,
    title: str,
    series: Sequence[int] = (),
) -> None:
    """`source` is how the predictor was trained, or the file that it came from."""
    from kerasimpute.evaluation.masked import evaluate_panel
    from kerasimpute.evaluation.report import write_report

    with progress_bar("Scoring") as progress:
        if isinstance(source, Path):
            settings = {"Model": source.name}
            evaluation = evaluate_panel(table.panel, rules, model=predictor, progress=progress)
        else:
            method, seed, effort = source.method, source.seed, source.effort
            settings = {"Method": method, "Seed": str(seed), "Effort": f"{effort:g}"}
            evaluation = evaluate_panel(
                table.panel, rules, methods=[method], seed=seed, effort=effort, progress=progress
            )
    write_report(
        path,
        table,
        predictor,
        rules,
        evaluation,
        title=title,
        settings=settings,
        series=series,
        spell=worded,
    )
    say(f"Wrote {path}")
