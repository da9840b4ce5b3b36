"""Long blanks that are no outages: a season that is never read, and the years after a closure."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from kerasimpute.columns.blanks.spans import Spans
from kerasimpute.columns.digest import Digest
from kerasimpute.columns.partners import fit_lines, groups
from kerasimpute.core.outcomes import Outcome
from kerasimpute.core.panel import Panel, Rows
from kerasimpute.core.panel_gaps import find_gaps
from kerasimpute.core.profile import Profile
from kerasimpute.core.rows import take
from kerasimpute.core.steps import Step

DAY = 86400
SHORTEST_MONTH = 28 * DAY
SHORTEST_EDGE = 50  # rows; a shorter blank at an edge is a forecast, or a sparse record's gap
EXPLAINED_R2 = 0.3  # with a looser partner, the fills are little more than the column's mean
UNREAD_MONTHS = 6  # over all years, such as 3 in each of 2; fewer may be outages that coincide
SEASON_SHARE = 0.5  # of a column's blank months; with fewer in the season, it is just seldom read
SHORTEST_SEASON = 3  # whole months, for a season that is seen only once
FADED_SHARE = 1 / 3  # of the mean reading: what is left at the ends of such a season


def long_blanks(panel: Panel, chosen: np.ndarray) -> Iterator[Spans]:
    """The unread seasons of the chosen columns, and their edge gaps that outlast their records."""
    if not chosen.any():
        return
    step = Step.parse(panel.step) if panel.step and panel.clock is not None else None
    month_rows = np.inf
    if step and step.unit != "number":
        month_rows = max(SHORTEST_MONTH // step.seconds - 1, 1)
    found = [np.zeros((0, 3), int)]
    for columns, starts, lengths in find_gaps(panel, shortest=min(month_rows, SHORTEST_EDGE)):
        found.append(np.column_stack([columns, starts, starts + lengths])[chosen[columns]])
    gaps = pd.DataFrame(np.concatenate(found), columns=["column", "start", "stop"])
    gaps["series"] = series = np.searchsorted(panel.edges, gaps.start, "right") - 1
    gaps["opens"] = gaps.start == panel.edges[series]
    gaps["closes"] = gaps.stop == panel.edges[series + 1]
    gaps["rows"] = gaps.stop - gaps.start
    yield _spans(Outcome.OFF_SEASON, _off_season(panel, gaps[gaps.rows >= month_rows]))
    yield _spans(Outcome.BEYOND_RECORD, _beyond_record(panel, gaps[gaps.opens | gaps.closes]))


def _spans(outcome: Outcome, gaps: pd.DataFrame) -> Spans:
    return Spans(outcome, *gaps[["column", "start", "stop"]].to_numpy(int).T)


def _off_season(panel: Panel, gaps: pd.DataFrame) -> pd.DataFrame:
    """The gaps of under a year in months that the column is never read in, in that series."""
    if gaps.empty or panel.clock is None:
        return gaps[:0]
    clock = panel.clock

    def month_of(rows: np.ndarray) -> np.ndarray:
        return _months(take(clock, rows))

    series, opens, closes = (gaps[name].to_numpy() for name in ("series", "opens", "closes"))
    # Each gap's wholly blank months, and its series' months, counted from 1970.
    first = month_of(gaps.start.to_numpy() - ~opens) + ~opens
    stop = np.maximum(month_of(gaps.stop.to_numpy() - closes) + closes, first)
    blank = _months_of_year(first, stop)
    present = _months_of_year(
        month_of(panel.edges[series]), month_of(panel.edges[series + 1] - 1) + 1
    )
    _, record = np.unique(series * len(panel.columns) + gaps.column.to_numpy(), return_inverse=True)
    all_blank = np.zeros((record.max() + 1, 12), int)
    np.add.at(all_blank, record, blank)
    never = (all_blank[record] == present) & (present > 0)
    in_season = (blank * never).sum(axis=1)
    is_seasonal = (in_season > 0) & (stop - first < 12) & ~(opens & closes)

    recurs = np.bincount(record, is_seasonal) >= 2
    unread = np.bincount(record, in_season * is_seasonal)
    blank_months = np.bincount(record, (stop - first) * (stop - first < 12))
    recurs &= unread >= np.maximum(UNREAD_MONTHS, SEASON_SHARE * blank_months)
    is_off = is_seasonal & recurs[record]
    for at in np.flatnonzero(is_seasonal & ~is_off & (in_season >= SHORTEST_SEASON)):
        gap = gaps.iloc[at]
        rows = np.array([gap.start - 1, gap.stop])[[not gap.opens, not gap.closes]]
        is_off[at] = _fades(panel.profiles[gap.column], take(panel.values, rows)[:, gap.column])
    # A season that was missed is a gap, but not the months around it that are never read.
    missed = np.flatnonzero(recurs[record] & (stop - first >= 12))
    seasons = [_rows_in_months(clock, gaps.iloc[at], never[at]) for at in missed]
    return pd.concat([gaps[is_off], *seasons])


def _months(clock: np.ndarray) -> np.ndarray:
    return clock.astype("datetime64[s]").astype("datetime64[M]").astype(int)


def _months_of_year(first: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """`[span, month of the year]`: how often each span of months holds it."""
    months = np.arange(12)
    return (stop[:, None] - months + 11) // 12 - (first[:, None] - months + 11) // 12


def _rows_in_months(clock: Rows, gap: pd.Series, months: np.ndarray) -> pd.DataFrame:
    """The parts of a gap that are in the chosen months of the year."""
    chosen = months[_months(clock[gap.start : gap.stop]) % 12]
    edges = gap.start + np.flatnonzero(np.diff(chosen, prepend=False, append=False))
    return pd.DataFrame({"column": gap.column, "start": edges[::2], "stop": edges[1::2]})


def _fades(profile: Profile, ends: np.ndarray) -> bool:
    """Whether a column that is never 0 dwindles into a gap, as snow does: blank stands for none."""
    is_positive = bool(profile.extent) and profile.extent[0] > 0
    is_size = profile.kind.is_quantity
    return bool(is_positive and is_size and ends.mean() <= FADED_SHARE * profile.mean)


def _beyond_record(panel: Panel, gaps: pd.DataFrame) -> pd.DataFrame:
    """Of these edge gaps, those longer than the column's record in any series, and unexplained."""
    lengths = np.diff(panel.edges)
    records = np.zeros(len(panel.columns), int)
    for column, own in gaps.groupby("column"):
        blank = np.bincount(own.series, own.rows, len(lengths))
        records[column] = (lengths - blank).max()
    gaps = gaps[(gaps.rows > records[gaps.column]) & (gaps.opens != gaps.closes)]
    gaps = gaps[gaps.rows >= SHORTEST_EDGE]
    left = [own[~_is_explained(panel, series, own)] for series, own in gaps.groupby("series")]
    return pd.concat([gaps[:0], *left])


def _is_explained(panel: Panel, series: int, gaps: pd.DataFrame) -> np.ndarray:
    """For each gap of one series, whether a column that follows its own is read in most of it."""
    whole = Digest(panel.valid, range(*panel.edges[series : series + 2]), len(panel.columns))
    table, rows = whole.thinned, whole.thinned_rows
    read = np.pad((~np.isnan(table)).cumsum(axis=0, dtype=np.int32), [(1, 0), (0, 0)])
    first, stop = np.searchsorted(rows, gaps.start), np.searchsorted(rows, gaps.stop)
    is_driver, columns = np.isin(panel.columns, panel.context), gaps.column.to_numpy()
    explained = np.zeros(len(gaps), bool)
    for group in groups(np.flatnonzero(~is_driver)):
        if len(own := np.flatnonzero(np.isin(columns, group))):
            compared = np.append(group, np.flatnonzero(is_driver))
            r2 = fit_lines(table[:, compared]).r2[np.searchsorted(group, columns[own])]
            readings = read[np.ix_(stop[own], compared)] - read[np.ix_(first[own], compared)]
            is_read = 2 * readings > (stop - first)[own, None]
            explained[own] = ((r2 >= EXPLAINED_R2) & is_read).any(axis=1)
    return explained
