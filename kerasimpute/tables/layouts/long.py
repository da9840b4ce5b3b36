"""A table in long form, pivoted onto one time grid and given back long."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kerasimpute.core.outcomes import is_fill
from kerasimpute.core.panel import Fills, Panel
from kerasimpute.core.rows import SpooledRows
from kerasimpute.core.steps import SECOND, Step
from kerasimpute.core.wording import listed
from kerasimpute.errors import DataError, Message, Setting
from kerasimpute.tables.description import Description
from kerasimpute.tables.inference.cells.numbers import UNROUNDED, Style
from kerasimpute.tables.inference.time.frequency import frequency_of, infer_step, ticks_in
from kerasimpute.tables.inference.time.grid import POSITION, Grid, absent_rows, stated_step
from kerasimpute.tables.inference.time.keys import (
    INSTANT,
    OFFSET,
    ROW,
    SERIES,
)
from kerasimpute.tables.layouts.changes import JUDGED_ROWS, logs_of
from kerasimpute.tables.layouts.form import Form
from kerasimpute.tables.layouts.tags import Tag, TagLog
from kerasimpute.tables.options import ReadOptions
from kerasimpute.tables.patches import ADDED_SUFFIXES, Patcher, context_of
from kerasimpute.tables.source import Source
from kerasimpute.tables.table import Edits, Signal, Table, clocks, constants

FREE_CELLS, CELLS_A_ROW = 20_000_000, 20  # how large the wide table may be
_ROUND_SECONDS = (0.001, 0.01, 0.1, 1, 5, 10, 30, 60, 300, 600, 900, 1800, 3600, 21600, 86400)


class LongTable(Table):
    """Each row lies in its tag's column, in the nearest row of a grid at the finest tag's step."""

    def __init__(
        self,
        source: Source,
        form: Form,
        options: ReadOptions,
        model_columns: Sequence[str],
        model_step: str | None,
    ) -> None:
        self._source, self._options = source, options
        self._log = log = TagLog(source, form, options, model_columns)
        self._tags, self._keys, self._time = log.tags, log.keys, form.times[0]
        self._lay_out(model_step, model_columns or [tag.name for tag in self._tags])
        self._describe()

    def signals(self) -> Iterator[Signal]:
        return iter(self._tags)

    def decimals(self) -> list[int]:
        most = {tag.name: tag.style.most for tag in self._tags}
        return [most.get(name, UNROUNDED) for name in self.panel.columns]

    def _steps(self, learnt: Step | None) -> dict[str, Step]:
        """The step of each tag that has one, and that has a fair share of its rows."""
        steps, stated = {}, stated_step(self._options.step)
        enough = min(10, max(len(tag.values) for tag in self._tags) // 4)
        for tag in self._tags:
            jumps = tag.jumps()
            jumps = jumps[jumps > 0]
            step = infer_step(jumps[:JUDGED_ROWS], self._time, learnt)
            regular = step and len(jumps) >= enough
            # The longest jump is left out, so that a stray date is refused as in a wide table.
            pace = (jumps.sum() - jumps.max(initial=0)) / max(len(jumps) - 1, 1)
            if stated or (step and regular and pace < 10 * ticks_in(step, self._time)):
                steps[tag.name] = stated or step
        return steps  # type: ignore[return-value]

    def _common_step(self, steps: Sequence[Step], span: float) -> Step:
        """What divides all the steps, or else the finest. Without any, the busiest tag's pace."""
        unit, kind = self._time.per_unit or SECOND, "number" if self._time.is_number else "seconds"
        if steps:
            finest = min(steps, key=lambda step: step.seconds)
            divisor = math.gcd(*(round(step.seconds * unit) for step in steps)) / unit
            mixed = finest.unit != "months" and finest.size > divisor >= finest.size / 3
            return replace(finest, size=divisor) if mixed else finest
        rows = min(max(len(tag.values) for tag in self._tags), self._most_cells / len(self._tags))
        pace = span / unit / rows * len(self._log.ids) or 1
        return Step(next((at for at in _ROUND_SECONDS if at >= pace), math.ceil(pace)), kind)  # type: ignore[arg-type]

    @property
    def _most_cells(self) -> int:
        return max(FREE_CELLS, CELLS_A_ROW * len(self._keys))

    def _lay_out(self, model_step: str | None, columns: Sequence[str]) -> None:
        tags, time, options, learnt = self._tags, self._time, self._options, stated_step(model_step)
        self._own_steps = steps = self._steps(learnt)
        self._first = min(tag.keys[INSTANT].min() for tag in tags)
        span = max(tag.keys[INSTANT].max() for tag in tags) - self._first
        step = learnt if learnt and not steps else self._common_step([*steps.values()], span)
        lead = max(tags, key=lambda tag: (steps.get(tag.name) == step, len(tag.values)))
        frequency = frequency_of(step, time, lead.keys[:2, :JUDGED_ROWS])
        self._length = frequency.length
        self._tick = max(int(frequency.length) // 1000, 1)
        self._stride = (span + 4 * int(frequency.length)) // self._tick

        slots = np.empty((ROW, 0), np.int64)
        for tag in tags:
            keys = tag.keys.copy()
            if not (frequency.months or frequency.days):
                axis = keys[INSTANT] + keys[OFFSET] * frequency.follows_wall
                keys[INSTANT] -= np.rint(frequency.slip(axis)).astype(np.int64)
            new = ~pd.Index(self._code(keys)).isin(self._code(slots))
            slots = np.concatenate([slots, keys[:, new]], axis=1)
        spooled, reader = SpooledRows(ROW, np.int64), copy(self._log.reader)
        spooled.append(slots.T[np.unique(self._code(slots), return_index=True)[1]])
        reader.ids, reader.series_columns = (
            {id: at for at, id in enumerate(self._log.ids)},
            self._log.series,
        )
        plain = steps.get(lead.name) == step and not lead.held and len(steps) == len(tags)
        typed = options.step or (None if plain else step.typed())
        stated = replace(options, step=typed, series="none")
        self.grid = Grid(spooled, reader, stated, model_step, lambda rows: rows[:, None] * 0.0)
        self.grid.check_share()
        keys = self.grid.panel_keys()
        if keys.shape[1] * len(columns) > 2 * self._most_cells:
            raise DataError(
                f"{len(columns):,} tags at a step of {step} make too large a table; give a longer "
                "step with ",
                Setting("step") if stated_step(options.step) else Setting("resample"),
            )
        self._codes = self._code(keys)
        values = np.full((keys.shape[1], len(columns)), np.nan)
        due, added = np.zeros(values.shape, bool), []
        chosen = context_of(replace(options, ignore=(), kinds={}), columns)
        written = [tag.name for tag in tags if tag.name not in chosen]
        self._cells = {tag.name: self._nearest(tag.keys)[0] for tag in tags}
        kept = np.zeros(values.shape, bool)
        for tag in tags:
            at, cells = columns.index(tag.name), self._cells[tag.name]
            values[cells, at], due[cells, at] = tag.values, True
            kept[cells[tag.kept], at] = True
            tag.held |= bool(tag.labels) and tag.name not in steps and not options.hold
            if tag.held:
                latest = np.searchsorted(cells, np.arange(len(values)), "right") - 1
                holds = (latest >= 0) & (tag.keys[SERIES, latest] == keys[SERIES])
                values[:, at] = np.where(holds, tag.values[latest], np.nan)
            values[cells[np.isnan(tag.values)], at] = np.nan
            if tag.name in steps and options.step != "none":
                absent = self._absent(tag, steps[tag.name], keys, steps[tag.name] == step)
                due[absent[POSITION], at] = True
                added += [absent] * (tag.name in written)
        self._place(np.concatenate([np.empty((ROW + 1, 0), np.int64), *added], axis=1))
        self.panel = Panel(
            tuple(columns),
            values,
            self.grid.edges,
            self._log.ids,
            None if time.per_unit else (keys[INSTANT] + keys[OFFSET]) / SECOND,
            self.grid.frequency.step.iso() if self.grid.frequency else None,
            tuple(name for name in columns if name not in written),
            {tag.name: tag.labels for tag in tags if tag.labels},
            due,
            kept=kept if kept.any() else None,
            logs={} if time.per_unit else logs_of(tags),
        )

    def _code(self, keys: np.ndarray) -> np.ndarray:
        """One number that sorts rows by series and time."""
        return keys[SERIES] * self._stride + (keys[INSTANT] - self._first) // self._tick

    def _nearest(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The grid's nearest rows, and whether each is within half a step."""
        codes = self._code(keys)
        rows = np.searchsorted(self._codes[:-1] + self._codes[1:], 2 * codes, "right")
        return rows, np.abs(self._codes[rows] - codes) <= self._length / self._tick / 2 + 1

    def _absent(self, tag: Tag, step: Step, grid: np.ndarray, is_finest: bool) -> np.ndarray:
        """The rows that a tag lacks at its own step, with a row of the tag's as their `ROW`."""
        frequency = frequency_of(step, self._time, tag.keys[:2, :JUDGED_ROWS])
        jumps, length = tag.jumps(), round(frequency.length)
        holes = np.flatnonzero(jumps > 1.5 * length)
        pairs = [np.vstack([tag.keys[:, at], tag.rows[at]]) for at in (holes, holes + 1)]
        # It goes on to the ends of its series, as in a wide table, unless it was soon given up.
        firsts = np.flatnonzero(np.append(True, jumps < 0))
        counts = np.diff(firsts, append=len(tag.rows))
        for side, at in enumerate([firsts, firsts + counts - 1]):
            own = np.vstack([tag.keys[:, at], tag.rows[at]])
            end = grid[INSTANT, self.grid.edges[own[SERIES] + side] - side]
            reach, beyond = np.abs(end - own[INSTANT]) // length + 2, own.copy()
            is_stated = bool((self._options.start, self._options.end)[side])
            reach *= (is_stated | (reach <= counts + 2)) & (not frequency.months)
            reach *= side or not tag.held
            beyond[INSTANT] += (2 * side - 1) * reach * length
            pairs = [*map(np.hstack, zip(pairs, (beyond, own)[:: 1 - 2 * side], strict=True))]
        absent, _ = absent_rows(frequency, pairs[1], pairs[0], self._log.reader)
        absent[POSITION], on_grid = self._nearest(absent)
        absent = absent[:, on_grid]
        few = absent.shape[1] <= len(tag.rows) or is_finest or tag.held
        return absent if few else absent[:, :0]

    def _place(self, added: np.ndarray) -> None:
        """Keep the table's order: by time and then by tag, or else each tag's rows together."""
        keys = self._keys
        added[SERIES] = keys[added[ROW], SERIES]
        rows = np.flatnonzero(keys[:, SERIES] >= 0)
        instants, ids = keys[rows, INSTANT], keys[rows, SERIES]
        rises = np.diff(instants)
        sign = -1 if np.sum(rises < 0) > np.sum(rises > 0) else 1
        earlier = sign * (added[INSTANT] - keys[added[ROW], INSTANT]) < 0
        if (sign * rises >= 0).all():
            ticks, count = np.abs(instants - instants[0]) // self._tick, len(self._log.reader.ids)
            ours = sign * (added[INSTANT] - instants[0]) // self._tick * count + added[SERIES]
            after = np.searchsorted(np.maximum.accumulate(ticks * count + ids), ours) - 1
            added[ROW], earlier = rows[after.clip(0)], after < 0
        order = np.lexsort((added[SERIES], sign * added[INSTANT], ~earlier, added[ROW]))
        self.added, self._precedes = added[:, order], earlier[order]

    def _describe(self) -> None:
        names, tags, time, survey = self._source.names, self._tags, self._time, self.grid.survey
        form, panel, notes = self._log.form, self.panel, self._log.notes + self.grid.notes
        for step in dict.fromkeys([*self._own_steps.values(), None]):
            those = [tag.name for tag in tags if self._own_steps.get(tag.name) == step]
            if those and panel.step and step != Step.parse(panel.step):
                pace = f"the step is {step}" if step else "there is no step, and no row is added,"
                notes.append(f"{pace} for {listed(those)}")
        if lacked := [name for name in panel.columns if name not in self._cells]:
            notes.append(Message(f"the fills are made without the model's {listed(lacked)}"))
        self.description = Description(
            format=self._source.format,
            rows=int(np.sum(self._keys[:, SERIES] >= 0)),
            readings=panel.columns,
            time=tuple(names[column] for column in time.parts),
            start=time.spell(survey.first),
            end=time.spell(survey.last),
            step=panel.step,
            series=",".join(names[column] for column in self._log.series) or None,
            series_count=len(self._log.ids),
            added_rows=self.added.shape[1],
            ignored=self._log.ignored,
            codes={tag.name: tag.gaps for tag in tags if tag.gaps},
            censored={tag.name: tag.censored for tag in tags if tag.censored},
            empty=tuple(tag.name for tag in tags if np.isnan(tag.values).all()),
            notes=tuple(map(Message, notes)),
            tag=tuple(names[column] for column in self._log.used),
            value=names[form.value],
            held=tuple(tag.name for tag in tags if tag.held),
        )

    def positions(self, reading: str) -> np.ndarray:
        positions = np.full(len(self._keys), -1)
        for tag in (tag for tag in self._tags if tag.name == reading):
            positions[tag.rows] = self._cells[reading]
        return positions

    def edits(self, fills: Fills, flags: bool, added_rows: bool = True) -> Edits:
        source, form, length = self._source, self._log.form, len(self._keys)
        name, interval = source.names[form.value], fills.lower is not None
        finest = Style(max(tag.style.most for tag in self._tags))
        graded = fills.gap_lengths is not None
        patcher = _Spelt(
            source.names,
            [name],
            (),
            flags,
            interval,
            None,
            [finest],
            graded,
            fills.reason_texts,
            self._options.flagged,
        )
        patcher.is_text[0] = not source.holds_numbers(form.value)
        added = self.added if added_rows else self.added[:, :0]
        patch = np.full((length + added.shape[1], len(patcher.columns)), np.nan)
        patch[np.ix_(np.flatnonzero(self._keys[:, SERIES] >= 0), patcher.is_whole)] = 0
        arrays = [at[:] for at in (fills.values, fills.lower, fills.upper) if at is not None]
        outcomes = None if fills.outcomes is None else fills.outcomes[:]
        # A tag's values come in the usual order, and a flagged table may have them in another.
        suffixes = [suffix for _, suffix in patcher.outputs]
        usual = sorted(suffixes, key=("", *ADDED_SUFFIXES).index)
        order = [usual.index(suffix) for suffix in suffixes]
        tag_of = np.full(len(self._log.reader.ids), -1)
        for at, tag in enumerate(self._tags):
            if tag.name in self.panel.context:
                continue
            tag_of[
                self._keys[tag.rows, SERIES]
                if self._log.series
                else self._keys[tag.rows[0], SERIES]
            ] = at
            new, column = (
                np.flatnonzero(tag_of[added[SERIES]] == at),
                self.panel.columns.index(tag.name),
            )
            rows = np.append(tag.rows[~tag.kept], length + new)
            cells = np.append(self._cells[tag.name][~tag.kept], added[POSITION, new])
            readings = np.append(tag.values[~tag.kept], np.full(len(new), np.nan))
            if outcomes is not None:  # a suspect reading that was refilled
                seen = self.panel.values[:][cells, column]
                readings[(readings == seen) & is_fill(outcomes[cells, column])] = np.nan
            if not interval and fills.reasons is None:
                rows, cells, readings = (of[np.isnan(readings)] for of in (rows, cells, readings))
            parts = [np.where(np.isnan(readings), of[cells, column], readings) for of in arrays]
            one = Patcher([name], [name], (), flags, interval, styles=[tag.style])
            limits = fills.limits and [fills.limits[column]]
            estimates, *ends = (part[:, None] for part in parts)
            lower, upper = ends or (None, None)
            values = one.patch(readings[:, None], Fills(estimates, lower, upper, limits)).values
            values[:, 1 + flags :] *= np.nan if tag.labels else 1
            if fills.gap_lengths is not None:  # in the tag's own steps, which may be several rows
                assert self.panel.due is not None
                stride = np.median(np.diff(np.flatnonzero(self.panel.due[:, column]), prepend=-1))
                lengths = np.round((fills.gap_lengths[:][cells, column] + 1) / stride - 1).clip(1)
                values = np.column_stack([values, np.where(np.isnan(values[:, 0]), 0, lengths)])
            if fills.reasons is not None:
                codes = fills.reasons[:][cells, column]
                values = np.column_stack([values, np.where(codes, codes - 1, np.nan)])
            if patcher.is_text[0]:
                filled = ~np.isnan(values[:, 0])
                numbers = values[filled, 0]
                values[filled, 0] = len(patcher.texts) + np.arange(len(numbers))
                texts = (
                    pa.array(tag.labels).take(numbers.clip(0, len(tag.labels) - 1).astype(int))
                    if tag.labels
                    else one.spell(numbers, np.zeros(len(numbers), int), source.decimal)
                )
                patcher.texts = pa.concat_arrays([patcher.texts, texts])
            patch[rows] = values[:, order]
        # An absent row that gets no fill stays absent.
        kept = np.flatnonzero(~np.isnan(patch[length:, 0]))
        edits = Edits(
            source,
            patcher,
            lambda rows, new: np.concatenate([patch[rows], patch[length + kept[new]]]),
            length,
            added[:, kept],
            self._precedes[kept],
        )
        if len(kept):
            keys, ids = self._log.reader.series_columns, [*self._log.reader.ids]
            own = {*self._time.parts, form.value, *form.flags, *keys}
            edits.constants = constants(source, set(range(len(source.names))) - own, self._keys)
            for at, column in enumerate(keys):
                labels = [id[at] if len(keys) > 1 else id for id in ids]  # type: ignore[index]
                edits.constants[column] = pa.array(labels, form.sample.column(column).type)
            edits.clocks = [*clocks(form.times, form.sample)]
        return edits


class _Spelt(Patcher):
    """Each tag has its own words or decimals, so a fill of text is a place among `texts`."""

    texts = pa.array([], pa.string())

    def spell(self, values: np.ndarray, outputs: np.ndarray, decimal: str | None) -> pa.Array:
        own = (outputs == 0) & self.is_text[0]
        texts = super().spell(np.where(own, 0, values), outputs, decimal)
        return pc.replace_with_mask(texts, own, self.texts.take(values[own].astype(int)))
