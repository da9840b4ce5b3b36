"""The lines on stderr that say how a file was read, what was learnt and what was filled."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from kerasimpute.core.wording import counted, listed
from kerasimpute_cli.spelling import worded

if TYPE_CHECKING:
    from kerasimpute.core.metadata import Metadata
    from kerasimpute.core.predictor import Predictor
    from kerasimpute.core.rules import Rules
    from kerasimpute.pipeline.counts import FillCounts
    from kerasimpute.tables.description import Description

LISTED_COLUMNS = 12
SIMPLE_FILLS = {
    "linear": "by linear interpolation",
    "last": "with the last reading",
    "mean": "with each column's mean",
}


def what_was_read(description: Description) -> Iterator[str]:
    rows, readings = counted(description.rows, "row"), counted(len(description.readings), "reading")
    shape = f"Read {rows} of {readings}"
    yield shape + (f", in {description.series_count:,} series." if description.series else ".")
    for label, text in description.facts(worded):
        if label not in ("format", "rows", "readings", "series"):
            yield f"  {label}: {text}"


def what_was_learnt(metadata: Metadata, asked: str) -> Iterator[str]:
    if metadata.method == asked and asked in SIMPLE_FILLS:
        yield f"Filling {SIMPLE_FILLS[asked]}."
    elif metadata.method == "mean":  # there was nothing to fill, so nothing was learnt
        return
    elif metadata.method == "linear":
        yield "The file is too small to learn from, so it is filled by linear interpolation."
    else:
        pretrained = metadata.method == "pretrained"
        did = (
            "Fitted the pretrained model." if pretrained else f"Trained a {metadata.method} model."
        )
        if error := metadata.held_out:
            yield (
                f"{did} Error on {counted(error.cells, 'hidden cell')}, in short and long gaps: "
                f"{error.model:.3f}, against {error.linear:.3f} for linear interpolation "
                "(RMSE, in standard deviations)."
            )
        else:
            yield f"{did} The file is too small to measure its error."


def kinds_of(predictor: Predictor, rules: Rules) -> Iterator[str]:
    from kerasimpute.pipeline.model_columns import Columns

    profiles = Columns.of(predictor, rules, None).profiles
    columns = dict(zip(predictor.metadata.columns, profiles, strict=True))
    for kind in ("angle", "counter", "state"):
        if names := [name for name, its in columns.items() if its.kind == kind]:
            yield f"  {kind}s: {listed(names, LISTED_COLUMNS)}"
    if names := [name for name, its in columns.items() if its.scaled]:
        yield f"  in each series' own scale: {listed(names, LISTED_COLUMNS)}"


def what_was_filled(counts: FillCounts, clean: bool = False) -> Iterator[str]:
    if counts.filled:
        yield f"Filled {counted(counts.filled.total(), 'cell')}: {_by_column(counts.filled)}."
    else:
        yield "Filled 0 cells." if counts.empty or counts.unmodelled else "Filled 0 cells: no gaps."
    if counts.faulty:
        faulty = f"{counted(counts.faulty.total(), 'faulty reading')}"
        did = f"Took {faulty} for gaps" if clean else f"Kept but did not believe {faulty}"
        yield f"{did}: {_by_column(counts.faulty)}." + ("" if clean else " --clean would refill.")
    if counts.fallback:
        yield (
            "On these readings the model did worse than a straight line, so the line fills "
            f"{counted(counts.lost.total(), 'cell')}, with a wider interval: "
            f"{_by_column(counts.lost)}."
        )
    if counts.unread:
        yield f"Left empty, in hours that are never read: {_by_column(counts.unread)}."
    if counts.unanchored:
        yield f"Left empty, having no reading to count from: {_by_column(counts.unanchored)}."
    if counts.long_gaps:
        gaps, cells = counted(counts.long_gaps, "gap"), counted(counts.long_cells, "cell")
        yield f"Left {gaps} longer than --max-gap empty ({cells})."
    if counts.edge_cells:
        yield f"Left {counted(counts.edge_cells, 'cell')} at the edges empty, for --no-edges."
    if counts.unmodelled:
        yield f"Left empty, having no reading to learn from: {', '.join(counts.unmodelled)}."


def _by_column(cells: Counter[str]) -> str:
    return listed([f"{name} {number:,}" for name, number in cells.most_common()], LISTED_COLUMNS)
