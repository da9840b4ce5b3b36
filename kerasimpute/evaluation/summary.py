"""The lines that say how a table was read, what was learnt and what was filled."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kerasimpute.columns.blanks import DELIBERATE
from kerasimpute.core.metadata import Metadata
from kerasimpute.core.outcomes import Outcome
from kerasimpute.core.panel import Panel
from kerasimpute.core.profile import Kind
from kerasimpute.core.wording import counted, listed
from kerasimpute.errors import Message, Setting
from kerasimpute.methods.registry import DEFAULT_METHOD
from kerasimpute.pipeline.counts import FillCounts
from kerasimpute.tables.description import Description

LISTED_COLUMNS = 12  # about two lines of a terminal
SIMPLE_FILLS = {
    "linear": "by linear interpolation",
    "last": "with the last reading",
    "mean": "with each column's mean",
}


@dataclass(frozen=True)
class Line:
    """A line of a summary. A warning is one that Python's callers must not miss."""

    message: Message
    is_warning: bool = False


def fact(*parts: str | Setting | Message) -> Line:
    return Line(Message(*parts))


def warning(*parts: str | Setting | Message) -> Line:
    return Line(Message(*parts), is_warning=True)


def what_was_read(description: Description) -> Iterator[Line]:
    rows, readings = counted(description.rows, "row"), counted(len(description.readings), "reading")
    series = f", in {description.series_count:,} series" if description.series else ""
    yield fact(f"Read {rows} of {readings}{series}.")
    for label, text in description.facts():
        if label == "absent columns":
            yield warning(f"  absent columns are estimated and added: {text}")
        elif label not in ("format", "rows", "readings", "series", "note"):
            yield fact(f"  {label}: {text}")
    yield from notes_on_reading(description.notes)


def notes_on_reading(notes: Sequence[Message | str]) -> Iterator[Line]:
    """A note that names a setting is a guess that the user may have to put right."""
    messages = (Message("  note: ", note) for note in notes)
    return (Line(message, is_warning=bool(message.settings)) for message in messages)


def what_was_learnt(metadata: Metadata, asked: object, effort: float) -> Iterator[Line]:
    if metadata.method == asked and metadata.method in SIMPLE_FILLS:
        yield fact(f"Filling {SIMPLE_FILLS[metadata.method]}.")
    elif metadata.method == "linear":
        yield fact("The file is too small to learn from, so it is filled by linear interpolation.")
    elif metadata.method != "mean":  # which stands in where there is nothing to fill
        yield fact(_fitted(metadata))
    if asked == DEFAULT_METHOD and effort < 1:
        yield warning(
            Setting("effort", effort),
            " changes nothing: the pretrained model needs no training, and only an effort above 1 "
            "fine-tunes it.",
        )


def _fitted(metadata: Metadata) -> str:
    pretrained = metadata.method == DEFAULT_METHOD
    did = "Fitted the pretrained model." if pretrained else f"Trained a {metadata.method} model."
    if not (error := metadata.held_out):
        return f"{did} The file is too small to measure its error."
    gaps = "gaps like the file's own" if pretrained else "short and long gaps"
    return (
        f"{did} Error on {counted(error.cells, 'hidden cell')}, in {gaps}: "
        f"{error.model:.3f}, against {error.linear:.3f} for linear interpolation "
        "(RMSE, in standard deviations)."
    )


def what_was_judged(panel: Panel, informed: Sequence[str] = ()) -> Iterator[Line]:
    """The columns that are no plain quantities, and those that the other series inform."""
    profiles = dict(zip(panel.columns, panel.profiles, strict=True))
    groups = {
        f"{kind}s": [name for name, profile in profiles.items() if profile.kind == kind]
        for kind in Kind
        if kind != Kind.QUANTITY
    }
    groups["in each series' own scale"] = [name for name in profiles if profiles[name].scaled]
    groups["informed by the other series"] = list(informed)
    for label, names in groups.items():
        if names:
            yield fact(f"  {label}: {listed(names, LISTED_COLUMNS)}")
    if panel.relations:
        yield fact(f"  relations: {listed(list(map(str, panel.relations)), LISTED_COLUMNS)}")
    yield from notes_on_reading(panel.notes)


def what_was_filled(counts: FillCounts, clean: bool) -> Iterator[Line]:
    if filled := counts.filled:
        yield fact(f"Filled {counted(filled.total(), 'cell')}: {_by_column(filled)}.")
    else:
        yield fact("Filled 0 cells." if counts.empty else "Filled 0 cells: no gaps.")
    if refilled := counts.refilled:
        yield fact(f"Refilled {_suspect(refilled)}.")
    if kept := counts.suspect - refilled:
        cure = () if clean else (" ", Setting("clean", True), " would refill them.")
        yield fact(f"Kept, but did not rely on, {_suspect(kept)}.", *cure)
    if lines := counts.with_outcome(Outcome.FALLBACK):
        yield warning(
            "On these readings the model did worse than a straight line, so the line fills "
            f"{counted(lines.total(), 'cell')}, with a wider interval: {_by_column(lines)}."
        )
    yield from _what_was_left(counts)


def doubts_on_totals(columns: Sequence[str]) -> Iterator[Line]:
    """For the totalled `columns` that have suspect readings."""
    if columns:
        yield warning(
            f"The totals of {', '.join(columns)} include suspect readings; to refill them, give ",
            Setting("clean", True),
        )


def _what_was_left(counts: FillCounts) -> Iterator[Line]:
    if cells := counts.with_outcome(Outcome.UNREAD_HOUR):
        yield warning(f"Left empty, in hours that are never read: {_by_column(cells)}.")
    for outcome, reason in DELIBERATE.items():
        if cells := counts.with_outcome(outcome):
            yield warning(
                f"Left empty, {reason}: {_by_column(cells)}. ",
                Setting("every_blank", True),
                " would fill them.",
            )
    if cells := counts.with_outcome(Outcome.NO_ANCHOR):
        yield warning(f"Left empty, having no reading to count from: {_by_column(cells)}.")
    if counts.long_gaps:
        left = counted(counts.with_outcome(Outcome.LONG_GAP).total(), "cell")
        gaps = counted(counts.long_gaps, "gap")
        yield fact(f"Left {gaps} longer than ", Setting("max_gap"), f" empty ({left}).")
    if cells := counts.with_outcome(Outcome.EDGE):
        left = counted(cells.total(), "cell")
        yield fact(f"Left {left} at the edges empty, for ", Setting("edges", False), ".")
    if cells := counts.with_outcome(Outcome.NO_READINGS):
        yield fact(f"Left empty, having no reading to learn from: {', '.join(cells)}.")


def _suspect(cells: Counter[str]) -> str:
    return f"{counted(cells.total(), 'suspect reading')}: {_by_column(cells)}"


def _by_column(cells: Counter[str]) -> str:
    return listed([f"{name} {number:,}" for name, number in cells.most_common()], LISTED_COLUMNS)
