"""The rows of a table in long form, read as a signal for each tag."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from kerasimpute.core.parallel import in_parallel
from kerasimpute.core.wording import listed
from kerasimpute.errors import DataError, Message, Setting
from kerasimpute.tables.inference.cells import roles
from kerasimpute.tables.inference.cells.codes import Declared
from kerasimpute.tables.inference.cells.decoding import Decoder
from kerasimpute.tables.inference.cells.numbers import Style
from kerasimpute.tables.inference.cells.profile import ColumnProfile
from kerasimpute.tables.inference.cells.roles import Role
from kerasimpute.tables.inference.time.frequency import infer_step
from kerasimpute.tables.inference.time.interleaving import (
    alternating_column,
    is_one_signal,
    refuse_alternating_column,
    refuse_interleaved_files,
)
from kerasimpute.tables.inference.time.keys import (
    INSTANT,
    NO_SERIES,
    PLACE,
    SERIES,
    KeyReader,
    series_columns,
)
from kerasimpute.tables.inference.time.parts import numbers_in
from kerasimpute.tables.inference.time.series import telling_columns
from kerasimpute.tables.inference.time.survey import Survey
from kerasimpute.tables.layouts.changes import JUDGED_ROWS, logs_changes, note_on, stated_logs
from kerasimpute.tables.layouts.form import Form
from kerasimpute.tables.options import ReadOptions, find_columns, left_out
from kerasimpute.tables.source import (
    MAX_COLUMNS,
    ArrowChunk,
    Source,
    distinct_names,
)
from kerasimpute.tables.table import Signal

_SAMPLE_ROWS = 200_000  # of a tag, against which its missing codes are judged
_MOST_REPEATS = 0.1  # the share of a tag's times that may repeat by chance in a log of events


class NotLong(Exception):
    """The table is better read as wide: it has one tag, or its tags are remarks or series.

    Its arguments are notes for the user.
    """


@dataclass(kw_only=True)
class Tag(Signal):
    """One tag's signal, its `rows` in the table, and which of them are `kept` unwritten."""

    rows: np.ndarray
    kept: np.ndarray = field()  # every tag has them
    gaps: dict[str, int]
    censored: int


class TagLog:
    """Reads each tag's cells as those of a column with the tag's name.

    Attributes:
        keys: `[row, key]`, where `SERIES` numbers the `reader`'s ids: each tag in each series.
        series: The columns that tell the series apart, and `ids` those series.
        used: The columns that the tags are named by.
    """

    def __init__(
        self, source: Source, form: Form, options: ReadOptions, model_columns: Sequence[str]
    ) -> None:
        self._source, self.form, self._time = source, form, form.times[0]
        self.series = series_columns(source, options)
        # Home Assistant exports only changes, and writes `unknown` for a missing value.
        home_assistant = any(
            roles.words_of(source.names[at]) == "last changed" for at in self._time.parts
        )
        unknown = ["unknown"] * (home_assistant and "unknown" not in options.real)
        self._options = replace(options, missing=(*options.missing, *unknown))
        while self._read(model_columns):
            pass
        if not self.tags:
            lack = f"the model's tags ({listed(model_columns)})" if model_columns else "readings"
            raise DataError(f"the table lacks {lack}; its tags are {listed(self._names)}")
        if len(self._names) == 1 and not (home_assistant or model_columns or options.tag):
            raise NotLong
        if not (options.tag or form.as_series):
            self._refuse_second_spelling()
        logs = stated_logs(options, self._names)
        for tag in self.tags:
            tag.held = home_assistant or logs_changes(tag) if logs is None else tag.name in logs
        if logs is None and (held := [tag.name for tag in self.tags if tag.held]):
            self.notes.append(note_on(held))

    def _read_rows(self, model_columns: Sequence[str]) -> pa.Array:
        """Read every row's keys, and return the value column. Raises `NotLong` if it is wide."""
        source, form, time = self._source, self.form, self._time
        reader = self.reader = KeyReader(source, form.sample, time, self._options)
        reader.series_columns, reader.ids = self.series + form.tags, {}
        reader.reading_columns = [form.value]
        parsed = in_parallel(
            lambda chunk: (chunk, time.read(chunk), chunk.column(form.value)), source.chunks()
        )
        parts = [(reader.read(chunk, times), cells) for chunk, times, cells in parsed]
        keys = self.keys = np.concatenate([keys for keys, _ in parts])
        cells = pa.concat_arrays([cells for _, cells in parts])
        del parts
        if form.as_series and (len(reader.ids) > MAX_COLUMNS or not _overlap_in_time(keys)):
            raise NotLong
        if (
            not form.sure
        ):  # one row a time, at a regular step, is one series with a column of remarks
            jumps = np.abs(np.diff(np.sort(keys[keys[:, SERIES] >= 0, INSTANT])))
            if jumps.all() and infer_step(jumps, time, None) and not model_columns:
                raise NotLong
        if not (self._options.tag or self._options.value or form.as_series or model_columns):
            self._check_tag_is_no_remark(cells)
        return cells

    def _check_tag_is_no_remark(self, cells: pa.Array) -> None:
        """Raise `NotLong` if the first rows are one signal, whatever the tag's column is called."""
        if not self.reader.ids:
            return
        keys, tag = self.keys[:JUDGED_ROWS].copy(), len(self.series)
        ids = [id if isinstance(id, tuple) else (id,) for id in self.reader.ids]
        others: dict[tuple, int] = {}
        series_of = [others.setdefault(id[:tag] + id[tag + 1 :], len(others)) for id in ids]
        tags = keys[:, SERIES].copy()
        keys[:, SERIES] = np.array([*series_of, NO_SERIES])[tags]
        if is_one_signal(keys, tags, numbers_in(cells[:JUDGED_ROWS], self._source.decimal)):
            name = self._source.names[self.form.tags[0]]
            said = f"no time repeats, so the table is read as wide; if each {name} is a signal "
            raise NotLong(Message(said, "of its own, give ", Setting("tag", name)))

    def _read(self, model_columns: Sequence[str]) -> bool:
        """Read the tags. True if another tag column was found, so they must be read again."""
        cells = self._read_rows(model_columns)
        source, form, options, time = self._source, self.form, self._options, self._time
        keys = self.keys
        tag_of, series_of = self._name_tags()
        known = list(dict.fromkeys([*self._names, *model_columns]))
        find_columns([*options.ignore, *options.kinds], known + source.names, "ignore")
        chosen = [known[at] for at in find_columns(options.columns, known, "columns")]
        types = dict.fromkeys(range(len(known)), cells.type) if form.value in source.types else {}
        self._wide = Source(source.format, known, types, source.place, source.decimal)
        self._wide.spell_place = source.spell_place
        self._declared, out = Declared(options, known), left_out(options, known)
        self.notes: list[Message | str] = [*source.notes, *time.notes]
        tags = tag_of[keys[:, SERIES]]
        groups = np.split(np.argsort(tags, kind="stable"), np.cumsum(np.bincount(tags)))
        self.tags: list[Tag] = []
        self.ignored = {}
        for at, (name, rows) in enumerate(zip(self._names, groups, strict=False)):
            own = keys.take(rows, axis=0).T.copy()
            own[SERIES] = series_of[own[SERIES]]
            if self.series or (np.diff(own[INSTANT]) < 0).any():
                order = np.lexsort((own[INSTANT], own[SERIES]))
                own, rows = own[:, order], rows[order]
            if name in out or (model_columns and name not in model_columns):
                self.ignored[name] = Role.IGNORED if name in out else Role.NOT_IN_MODEL
            elif tag := self._tag(
                at, cells.take(rows), own, rows, bool(chosen) and name not in chosen
            ):
                self.tags.append(tag)
            else:
                self.ignored[name] = Role.TEXT
        return any(map(self._split_repeats, self.tags)) or self._split_turns()

    def _split_turns(self) -> bool:
        """Handle a tag whose rows are of several signals. True if `form` gained a tag column."""
        reader, keys, names = self.reader, self.keys, self._source.names
        if self._options.series == "none":
            return False
        refuse_interleaved_files(reader, keys)
        values = np.full((len(keys), 1), np.nan)
        for tag in self.tags:
            values[tag.rows, 0] = tag.values
        own = [*reader.series_columns, *self.form.flags, self.form.value]
        exempt = {*left_out(self._options, names), *(names[at] for at in own)}
        found = alternating_column(reader, keys, values.__getitem__, exempt, is_sorted=False)
        if found and self._options.tag:
            refuse_alternating_column(reader, keys, *found)
        if found:
            self.form = replace(self.form, tags=[*self.form.tags, found[0]])
        return bool(found)

    def _refuse_second_spelling(self) -> None:
        """Raise at tags like `temp` and `Temp.` that never share a time.

        Each would be given the other's rows, with fills in place of the readings.
        """
        spellings: dict[str, Tag] = {}
        for tag in sorted(self.tags, key=lambda tag: -len(tag.rows)):
            words = unicodedata.normalize("NFKC", tag.name).casefold().split()
            usual = spellings.setdefault(" ".join(word.rstrip(".") for word in words), tag)
            if usual is not tag and not np.isin(tag.keys[INSTANT], usual.keys[INSTANT]).any():
                names = ",".join(self._source.names[at] for at in self.form.tags)
                raise DataError(
                    f"{self._source.where(tag.keys[PLACE].min())}: {tag.name!r} seems another "
                    f"spelling of {usual.name!r}. Correct it, or, if they are two signals, give ",
                    Setting("tag", names),
                )

    def _name_tags(self) -> tuple[np.ndarray, np.ndarray]:
        """Each id's tag number and series number. Tags are named by the columns that differ."""
        ids = [id if isinstance(id, tuple) else (id,) for id in self.reader.ids]
        first = len(self.series)
        tags = [["" if cell is None else str(cell) for cell in id[first:]] for id in ids]
        series: dict[tuple, int] = {}
        used, count = [*range(len(self.form.tags))], len(set(map(tuple, tags)))
        if count > MAX_COLUMNS:
            name = self._source.names[self.form.tags[0]]
            raise DataError(
                f"there are {count:,} tags, and the limit is {MAX_COLUMNS:,}; split the table, or, "
                "if they are series of one quantity, give ",
                Setting("series", name),
            )
        for column in used[:0:-1]:
            fewer = [at for at in used if at != column]
            if len({tuple(tag[at] for at in fewer) for tag in tags}) == count:
                used = fewer
        named = [" ".join(tag[at] for at in used).strip() for tag in tags]
        places = {name: at for at, name in enumerate(dict.fromkeys(filter(None, named)))}
        self._names, self.used = distinct_names([*places]), [self.form.tags[at] for at in used]
        series_of = [series.setdefault(id[:first], len(series)) for id in ids]
        self.ids = [id[0] if len(id) == 1 else id or None for id in series]
        tag_of = [places.get(name, len(places)) for name in [*named, ""]]
        return np.array(tag_of, np.int16), np.array(series_of)

    def _split_repeats(self, tag: Tag) -> bool:
        """Handle a tag with two values at one time. True if `form` gained a tag column for it.

        If no column tells the rows apart, this raises, unless they are occasional events.
        """
        jumps, moves = tag.jumps(), np.diff(tag.values)
        twice = np.flatnonzero((jumps == 0) & (moves != 0) & ~np.isnan(moves))
        if not len(twice):
            return False
        frequent = len(twice) / len(jumps) > _MOST_REPEATS
        rows = tag.rows[twice[0] : twice[0] + 2].tolist()
        names, _ = telling_columns(self.reader, self.keys, rows)
        found = find_columns([names], self._source.names, "tag") if names else []
        more = set(found) - {*self.reader.series_columns, *self.form.flags, self.form.value}
        if more and not self._options.tag and frequent:
            self.form = replace(self.form, tags=[*self.form.tags, *sorted(more)])
            return True
        if infer_step(jumps[jumps > 0], self._time, None) or frequent:
            values = np.full((len(self.keys), 1), np.nan)
            values[tag.rows, 0] = tag.values
            Survey(self.keys, self.reader, values.__getitem__)  # raises, naming the two rows
        return False

    def _tag(
        self, at: int, cells: pa.Array, keys: np.ndarray, rows: np.ndarray, context: bool
    ) -> Tag | None:
        """Decode the cells of tag number `at`, or give None if they are free text."""
        name, profile = self._wide.names[at], ColumnProfile(self._wide, [at], self._declared)
        chunk = ArrowChunk([cells] * (at + 1), keys[PLACE])
        raw = profile.read(chunk, None, np.ones(len(cells), bool))
        labels: tuple[str, ...] = ()
        if roles.holds_words(profile, 0) or name in self._options.labels:
            words = [*self._options.labels.get(name, ()), *sorted(roles.labels_of(profile, 0))]
            labels = tuple(dict.fromkeys(words))
        is_text = not labels and profile.strays[0] > max(profile.numbers[0], roles.MOST_STATES)
        many_words = len(profile.words[0].counts) > roles.MOST_STRAY_WORDS
        if len(labels) > roles.MOST_STATES or (is_text and many_words):
            return None
        sample = raw[:: len(raw) // _SAMPLE_ROWS + 1]
        decoder = Decoder(profile, [0], sample, {0: labels} if labels else {}, [0] * context)
        self.notes += decoder.notes
        kept = np.isin(raw[:, 0].view(np.int64), decoder.kept.get(0, []))
        values = decoder.decode(raw, keys[SERIES])[:, 0]
        style = Style(most=0) if labels else profile.style(0)
        gaps, censored = decoder.gaps.get(0, {}), decoder.censored.get(0, 0)
        return Tag(
            name, keys, values, style, labels, rows=rows, kept=kept, gaps=gaps, censored=censored
        )


def _overlap_in_time(keys: np.ndarray) -> bool:
    """Whether the ids were logged over the same period, and not one after another."""
    times = pd.Series(keys[:, INSTANT]).groupby(keys[:, SERIES]).agg(["min", "max"]).loc[0:]
    span = times["max"].max() - times["min"].min()
    return (times["max"] - times["min"]).median() > span / 2
