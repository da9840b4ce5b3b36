"""Finds series that were logged side by side, yet never at quite the same times.

No time repeats in such a table, so it would pass for one series, and the fills would mix them.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection

import numpy as np
import pandas as pd

from kerasimpute.errors import DataError, Message, Setting
from kerasimpute.tables.inference.cells.roles import words_of
from kerasimpute.tables.inference.time.candidate import is_time_name
from kerasimpute.tables.inference.time.keys import INSTANT, PLACE, SERIES, KeyReader, Keys
from kerasimpute.tables.inference.time.series import (
    LEVEL_NAME,
    PLACES_PER_FILE,
    cells_at,
    file_cure,
    possible_ids,
    series_with,
)

_JUDGED_ROWS = 2000  # the earliest ones; it bounds the work
_FEWEST_TURNS = 3  # one or two may be the ragged edge of two exports
_JITTER = 0.25  # a jump within this share of the usual one counts as one step
_MOSTLY = 0.7  # of the rows must show a pattern, which leaves room for absent ones
_APART = 3  # readings that move this many times more between ids than within one are two signals
_LEAST_RUNS = 0.1  # with fewer rows that follow one of their own tag, the tags are polled in turn
_MOST_CROWDED = 0.25  # of the changes of tag; a slow tag beside a fast one has a half


def refuse_interleaved_files(reader: KeyReader, keys: Keys) -> None:
    """Raise if one file's rows lie between successive rows of another, in the same series.

    A file may repeat another's rows, or supply those that it lacks.
    """
    if keys[len(keys) - 1 :][0, PLACE] < PLACES_PER_FILE:
        return
    rows = keys[:]
    rows = rows[_in_order(rows, np.arange(len(rows)))]
    files = rows[:, PLACE] // PLACES_PER_FILE
    if not np.any((np.diff(files) < 0) & (np.diff(rows[:, SERIES]) == 0)):
        return  # the files follow one another
    times = pd.DataFrame({"series": rows[:, SERIES], "time": rows[:, INSTANT], "file": files})
    times["jump"] = -times.groupby(["series", "file"])["time"].diff(-1)
    times["step"] = times.groupby(["series", "file"])["jump"].transform("median")
    times = times.drop_duplicates(["series", "time"], keep=False)
    following = times.shift(-1)
    inside = (
        (following["series"] == times["series"])
        & (following["file"] != times["file"])
        & (following["time"] < times["time"] + times["jump"])
        & (times["jump"] <= (1 + _JITTER) * times["step"])
    )
    # It must hold both ways, as any rows lie between those of a sparse file that patches another.
    found = np.flatnonzero(inside & inside.shift(-1, fill_value=False))
    if len(found) >= _FEWEST_TURNS:
        places = rows[times.index[found[0] : found[0] + 2], PLACE]
        raise DataError(
            f"{reader.source.where(*places)} begin a period that both files cover, each at its "
            "own times; ",
            file_cure(reader),
            "; if they are one record, ",
            "join them" if reader.stated_series else Message("give ", Setting("series", "none")),
        )


def refuse_alternating_column(reader: KeyReader, keys: Keys, column: int, rows: np.ndarray) -> None:
    """Raise for what `alternating_column` found."""
    names = reader.source.names
    raise DataError(
        f"{reader.source.where(*keys[rows][:, PLACE])}: the values of {names[column]} take turns, "
        "each at its own times. If it names the series, give ",
        Setting("series", series_with(reader, [names[column]])),
        "; if it does not, give ",
        Setting("ignore", names[column]) if reader.stated_series else Setting("series", "none"),
    )


def alternating_column(
    reader: KeyReader,
    keys: Keys,
    readings: Callable[[np.ndarray], np.ndarray],
    exempt: Collection[str],
    is_sorted: bool,
) -> tuple[int, np.ndarray] | None:
    """A column whose values take turns, each at a regular step, and two rows in which it differs.

    A state or a sawtooth may do that too, so it needs two of three signs: a name like a depth's,
    uneven times in the table as a whole, and readings that jump with it.
    """
    names = reader.source.names
    rows = np.arange(min(len(keys), _JUDGED_ROWS))
    if not is_sorted:
        rows = np.sort(np.argsort(keys[:][:, INSTANT], kind="stable")[:_JUDGED_ROWS])
    rows = _in_order(keys[rows], rows)
    if not reader.time or len(rows) < 2 * _FEWEST_TURNS:
        return None
    instants, series = keys[rows][:, INSTANT], keys[rows][:, SERIES]
    is_even = _is_regular(np.diff(instants)[np.diff(series) == 0])
    levels = [at for at in possible_ids(reader) if re.fullmatch(LEVEL_NAME, words_of(names[at]))]
    columns = [
        at
        for at in (levels if is_even else possible_ids(reader))
        if names[at] not in exempt and not is_time_name(names[at])
    ]
    for column, cells in cells_at(reader.source, rows, columns).items():
        ids = pd.factorize(np.array(cells, object))[0] * (series.max() + 1) + series
        turns = (np.diff(ids) != 0) & (np.diff(series) == 0)
        order = np.argsort(ids, kind="stable")
        stays = np.diff(ids[order]) == 0
        if min(turns.mean(), stays.mean()) < _MOSTLY:
            continue
        if not _is_regular(np.diff(instants[order])[stays]):
            continue
        if is_even or column not in levels:
            values = readings(rows)
            between = np.abs(np.diff(values, axis=0))[turns]
            within = np.abs(np.diff(values[order], axis=0))[stays]
            # A column that never moves within an id is the id itself, or follows from it.
            if not (_are_apart(between, within) & (within > 0).any(axis=0)).any():
                continue
        return column, rows[np.argmax(turns) :][:2]
    return None


def is_one_signal(keys: np.ndarray, tags: np.ndarray, values: np.ndarray) -> bool:
    """Whether each series has one row a step, whose values run on where the tag changes.

    The tag is then a remark on the reading, such as the main pollutant beside an air quality
    index. `keys` are `[row, key]`, with series that leave the tag out.
    """
    rows = _in_order(keys, np.arange(len(keys)))
    paired = np.diff(keys[rows, SERIES]) == 0
    jumps, turns = np.diff(keys[rows, INSTANT])[paired], (np.diff(tags[rows]) != 0)[paired]
    if not (turns.any() and _is_regular(jumps)):
        return False
    crowded = jumps[turns] < (1 - _JITTER) * np.median(jumps)
    if crowded.mean() > _MOST_CROWDED or np.mean(~turns) < _LEAST_RUNS:
        return False
    moves = np.abs(np.diff(values[rows]))[paired, None]
    return bool(np.isfinite(moves[turns]).any() and not _are_apart(moves[turns], moves[~turns])[0])


def _in_order(keys: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The `rows`, whose keys these are, by series and time, less any that have no time."""
    order = np.lexsort((keys[:, INSTANT], keys[:, SERIES]))
    return rows[order[keys[order, SERIES] >= 0]]


def _is_regular(jumps: np.ndarray) -> bool:
    if not len(jumps) or not (step := np.median(jumps)):
        return False
    return bool(np.mean(np.abs(jumps - step) <= _JITTER * step) >= _MOSTLY)


def _are_apart(between: np.ndarray, within: np.ndarray) -> np.ndarray:
    """For each column of `[pair, reading]` moves, whether those between ids are far the larger."""
    return (pd.DataFrame(between).mean() > _APART * pd.DataFrame(within).mean()).to_numpy()
