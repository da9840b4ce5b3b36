"""How a table was read, for `describe` and for the summary of a fill."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from kerasimpute.core.steps import spell_step
from kerasimpute.core.wording import counted
from kerasimpute.errors import Message
from kerasimpute.tables.inference.cells.roles import Role


@dataclass(frozen=True)
class Description:
    """What was decided about a table.

    Attributes:
        format: The kind of file, in words.
        rows: The table's own rows.
        readings: The columns that are modelled.
        time: The columns that hold the time.
        start: The earliest time, and `end` the latest.
        step: The time step, as `Panel.step` spells it.
        series: The column that tells the series apart, and `series_count` how many there are.
        added_rows: Rows that the time step calls for and the table lacks.
        ignored: The columns that are copied to the output unchanged, each with the reason.
        codes: For each column, the numbers and words that were taken as gaps, with their counts.
        censored: For each column, how many cells give a limit, such as `<0.05`, and no value.
        empty: Readings with no value at all.
        absent: A model's columns that the table lacks, and that are estimated.
        notes: Other guesses that the user should know of.
        tag, value: In long form, the columns that name the readings, and that of their values.
        flagged: The columns that an earlier run added. What it flagged as a fill is no reading.
        held: The readings of which only changes are logged.
    """

    format: str
    rows: int
    readings: tuple[str, ...]
    time: tuple[str, ...] = ()
    start: str | None = None
    end: str | None = None
    step: str | None = None
    series: str | None = None
    series_count: int = 1
    added_rows: int = 0
    ignored: dict[str, Role] = field(default_factory=dict)
    codes: dict[str, dict[str, int]] = field(default_factory=dict)
    censored: dict[str, int] = field(default_factory=dict)
    empty: tuple[str, ...] = ()
    absent: tuple[str, ...] = ()
    notes: tuple[Message, ...] = ()
    tag: tuple[str, ...] = ()
    value: str | None = None
    flagged: tuple[str, ...] = ()
    held: tuple[str, ...] = ()

    def facts(self, spell: Callable[[Message], str] = str) -> list[tuple[str, str]]:
        """The description as (label, text) lines, less the empty ones. `spell` formats a note."""
        span = f", from {self.start} to {self.end}" if self.start else ""
        codes: dict[str, int] = {}
        for found in self.codes.values():
            for code, count in found.items():
                codes[code] = codes.get(code, 0) + count
        facts = {
            "format": self.format,
            "rows": f"{self.rows:,}",
            "time": " + ".join(self.time) + span or "none; rows are taken as evenly spaced",
            "long form": self.value and f"{self.value}, by {' + '.join(self.tag)}",
            "step": self.step and spell_step(self.step),
            "series": self.series and f"{self.series_count:,}, told apart by {self.series}",
            "absent rows": self.added_rows and f"{self.added_rows:,}",
            "readings": f"{len(self.readings):,}",
            "flags": ", ".join(name for name, why in self.ignored.items() if why is Role.FLAG),
            "ignored": ", ".join(
                f"{name} ({why})" for name, why in self.ignored.items() if why is not Role.FLAG
            ),
            "missing codes": ", ".join(
                f"{code} ({counted(count, 'cell')})" for code, count in codes.items()
            ),
            "censored": ", ".join(
                f"{name} ({counted(n, 'cell')})" for name, n in self.censored.items()
            ),
            "added by an earlier run": ", ".join(self.flagged),
            "no reading": ", ".join(self.empty),
            "absent columns": ", ".join(self.absent),
        }
        lines = [(label, text) for label, text in facts.items() if text]
        return lines + [("note", spell(note)) for note in self.notes]
