import calendar

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kerasimpute.core.steps import Step, rows_in, spell_step
from kerasimpute.errors import DataError
from kerasimpute.tables.inference.time import grid


def at(times, day="2024-01-01 "):
    times = times.split() if isinstance(times, str) else times
    return "time,a\n" + "".join(f"{day}{time},{row % 7}.5\n" for row, time in enumerate(times))


def test_jittered_rows_are_kept_as_they_are(read, fill):
    content = at("10:00 10:16 10:29 10:45")
    assert fill(content) == content
    assert read(content).panel.step == "PT15M"


def test_a_hole_among_jittered_rows_is_filled_on_the_grid(fill):
    assert "11:00," in fill(at("10:00 10:16 10:29 10:46 11:14 11:30"))


@pytest.mark.parametrize("order", [1, -1])
def test_absent_rows_are_added_and_counted_in_the_files_order(read, fill, order):
    times = ["08:00", "08:15", "08:30", "08:45", "09:00", "09:15"][::order]
    lines = at(times).splitlines(keepends=True)
    content = "".join(lines[:3] + lines[5:])
    assert fill(content) == at(times)
    assert read(content).description.added_rows == 2
    assert np.diff(read(content).panel.clock).tolist() == [900] * 5


def test_reports_between_the_regular_ones_add_no_rows(read):
    table = read(at("00:24 00:51 01:51 02:51 03:19 03:51 04:51 05:51"))
    assert (table.panel.step, len(table.panel.values)) == ("PT1H", 8)


def test_an_event_row_off_the_grid_is_no_gap(fill):
    content = at("10:00 10:15 10:30") + "2024-01-01 10:37,\n2024-01-01 10:45,9.5\n"
    assert fill(content) == content


def test_irregular_times_get_no_step(read):
    table = read(at("00:00 00:07 00:50 00:53 02:41 03:00 07:13 07:24"))
    assert (table.panel.step, table.description.added_rows) == (None, 0)


def test_a_clock_change_needs_a_zone_or_offsets(read, refused):
    content = at("02:30 02:45 02:00 02:15", "2024-10-27 ")
    in_order = lambda table: table.panel.values[:, 0].tolist() == [0.5, 1.5, 2.5, 3.5]  # noqa: E731
    refused(content, "line 4.*Europe/Berlin", [in_order, content])
    offsets = at("02:30+02:00 02:45+02:00 02:00+01:00 02:15+01:00", "2024-10-27 ")
    for table in (read(content, timezone="Europe/Berlin"), read(offsets)):
        assert table.panel.values[:, 0].tolist() == [0.5, 1.5, 2.5, 3.5]
        assert table.panel.step == "PT15M"


@pytest.mark.parametrize(("start", "lacking"), [("2024-03-30 22:00", 4), ("2024-10-26 22:00", 3)])
@pytest.mark.parametrize("order", [1, -1])
def test_rows_are_added_in_local_time_across_a_clock_change(fill, start, lacking, order):
    times = pd.date_range(start, periods=7, freq="h", tz="Europe/Berlin").strftime("%F %R")[::order]
    lines = at(times, "").splitlines(keepends=True)
    whole = "".join(lines)
    assert fill(whole.replace(lines[1:][::order][lacking], ""), timezone="Europe/Berlin") == whole


def test_a_time_that_the_zone_skipped_is_refused(read, refused):
    content = at("01:30 02:30 03:30", "2024-03-31 ")
    refused(content, "line 3.*skipped", [content], timezone="Europe/Berlin")
    with pytest.raises(DataError, match="zone 'Mars'"):
        read(at("01:30"), timezone="Mars")


def test_weekends_and_nights_are_not_invented(read):
    days = pd.bdate_range("2024-01-01", periods=30)
    assert read(at(days.delete(7).strftime("%F"), "")).description.added_rows == 1
    hours = [f"{day:%F} {hour:02}:30" for day in days for hour in range(9, 16)]
    assert read(at(hours[:40] + hours[42:], "")).description.added_rows == 2


def test_a_stray_date_is_refused_at_once(refused):
    days = ["1970-01-01", "2024-01-01", "2024-01-02", "2024-01-03"]
    minutes = ["2024-01-01 00:00", "1970-01-01 00:00", "2024-01-01 00:01", "2024-01-01 00:02"]
    for times in (days, minutes):
        line = 2 + [time[:4] for time in times].index("1970")
        refused(at(times, ""), f"line {line}: 1970-01-01", [at(times, "")])


def test_the_limit_on_added_rows(read, refused, monkeypatch):
    content = at("00:00 00:01 00:02 00:13 00:14")
    monkeypatch.setattr(grid, "MAX_ADDED_ROWS", 10)
    assert read(content).description.added_rows == 10
    monkeypatch.setattr(grid, "MAX_ADDED_ROWS", 9)
    refused(content, "more than 9 rows", [content])


def test_repeated_times_name_their_rows_and_the_series(refused):
    content = at("10:00 11:00 11:00")
    refused(content, "lines 3 and 4 have the same time, 2024-01-01 11:00", [content])
    content = "step,a,site\n0,1.5,A\n0,2.5,B\n1,%s,A\n1,2.5,B\n"
    refused(content % "", "lines 2 and 3.*'site'", [content % "1.5"])


def test_interleaved_series_are_kept_apart_and_in_time_order(read, fill):
    lines = [
        f"{t},{s},{n},{t + v}\n" for t in range(4) for s, n, v in (("A", "x", 1), ("B", "y", 900))
    ]
    whole = "step,site,name,a\n" + "".join(lines)
    content = whole.replace(lines[5], "")
    assert read(content, series="site").panel.values[:4, 0].tolist() == [1, 2, 3, 4]
    assert fill(content, series="site") == whole


def test_series_need_no_time(fill):
    assert fill("s,a\nA,1\nB,900\nA,\nB,901\n", series="s") == "s,a\nA,1\nB,900\nA,1\nB,901\n"


def test_a_model_refuses_another_step(refused):
    content = at("10:00 11:00 12:00")
    message = "step is 1 hour, but the model learnt a step of 30 minutes"
    refused(content, message, [lambda table: len(table.panel.values) == 5], model_step="PT30M")


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 15)), min_size=1, unique=True))
def test_rows_in_any_order_find_their_place(read, fill, rows):
    content = "s,step,a\n" + "".join(f"s{s},{t},{100 * s + t}.5\n" for s, t in rows)
    options = {"series": "s", "time": ("step",), "step": "1"}
    filled = fill(content, **options).splitlines()
    assert [line for line in filled if line in content.splitlines()] == content.splitlines()
    spans = {s: [t for other, t in rows if other == s] for s, _ in rows}
    due = [(s, t) for s, ts in spans.items() for t in range(min(ts), max(ts) + 1)]
    assert sorted(filled[1:]) == sorted(f"s{s},{t},{100 * s + t}.5" for s, t in due)


def test_steps_are_parsed_stored_and_spelt():
    steps = [Step.parse(text).iso() for text in ("90s", "120min", "1w", "12mo", "250ms", "0.5")]
    assert steps == ["PT90S", "PT2H", "P7D", "P1Y", "PT0.25S", "0.5"]
    assert [spell_step(step) for step in ("PT1M", "P3M")] == ["1 minute", "3 months"]
    assert [rows_in(length, "PT40M") for length in ("3h", "6", "1d")] == [4, 6, 36]
    with pytest.raises(DataError, match="give it in rows"):
        rows_in("3h", None)


@pytest.mark.parametrize("days", [(1, 15), (1, 16), (15, 31), (1, 11, 21)])
@pytest.mark.parametrize("tags", [[""], ["x,", "y,"]])
def test_rows_on_set_days_of_the_month_are_added_on_those_days(fill, days, tags):
    dates = [
        f"2023-{month:02}-{min(day, calendar.monthrange(2023, month)[1]):02}"
        for month in range(1, 13)
        for day in days
    ]
    rows = ["".join(f"{date},{tag}{at}.5\n" for tag in tags) for at, date in enumerate(dates)]
    header = "date,tag,value\n" if any(tags) else "date,a\n"
    gappy = "".join(rows[:3] + rows[4:9] + rows[14:19] + rows[20:])
    assert fill(header + gappy) == header + "".join(rows)


@pytest.mark.parametrize(
    ("key", "footer"),
    [("2024-05-0{}", "Total"), ("0{}:00", "Insgesamt"), ("{}", "Total 2024"), ("{}", "Average")],
)
def test_a_footer_is_no_row_of_a_table_without_a_time(fill, key, footer):
    rows = "".join(f"{key.format(at)},{at}.5,{at}.25\n" for at in range(1, 6))
    content = f"when,a,b\n{rows},,\n{footer},17.5,\n"
    assert fill(content.replace("3.25", ""), time=("none",)) == content


@pytest.mark.parametrize("freq", ["SMS", "SME", "14D", "15D", "10D", "7D", "5D"])
def test_set_days_may_move_off_weekends_and_even_steps_are_no_set_days(fill, freq):
    dates = pd.date_range("2023-01-01", periods=40, freq=freq)
    moved = dates + pd.offsets.BDay(0) if freq[0] == "S" else dates
    rows = [f"{date:%Y-%m-%d},{at}.5\n" for at, date in enumerate(moved)]
    kept = [row for at, row in enumerate(rows) if at % 3 != 2 or dates[at] != moved[at] or at > 20]
    assert fill("date,a\n" + "".join(kept)) == "date,a\n" + "".join(rows)
