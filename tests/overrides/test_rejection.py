import numpy as np
import openpyxl
import pandas as pd
import pytest

import kerasimpute
from kerasimpute import DataError


def log(folder, *lines, header="column,start,end,reason"):
    (folder / "log.csv").write_text("\n".join([header, *lines]) + "\n")
    return folder / "log.csv"


def refilled(table, **settings):
    cells = kerasimpute.run(table, "linear", **settings).cells
    return cells[cells["reading"].notna()]


def test_an_excluded_period_is_refilled_and_informs_nothing(river, folder):
    spoilt = river.assign(level=river["level"].where(~river.index.isin(range(24, 48)), 5.0))
    exclude = log(folder, "level,2024-03-02,2024-03-02,ice")
    emptied = river.assign(level=river["level"].mask(spoilt["level"] == 5))
    pd.testing.assert_frame_equal(
        kerasimpute.impute(spoilt, exclude=exclude), kerasimpute.impute(emptied, flags=True)
    )


@pytest.mark.parametrize(
    ("line", "hours", "columns"),
    [
        ("level,2024-03-01 02:00,2024-03-01 04:00,x", [2, 3, 4], ["level"]),
        (",2024-03-01T01:30,2024-03-01T02:00:00,x", [2], ["level", "flow"]),
        ("flow,,2024-03-01 01:00,x", [0, 1], ["flow"]),
        ("flow,2024-03-10 22:00,,x", [22, 23], ["flow"]),
        ("flow,2020-01-01,2020-02-01,x", [], []),
    ],
)
def test_a_period_includes_both_ends(river, folder, line, hours, columns):
    cells = refilled(river, exclude=log(folder, line))
    assert cells["time"].dt.hour.unique().tolist() == hours
    assert cells["column"].unique().tolist() == columns


def test_a_log_is_read_as_people_save_it(river, folder):
    river.to_csv("in.csv", index=False, date_format="%d.%m.%Y %H:%M")
    lines = (
        '\ufeffColumn;Start;End;Reason\r\nlevel;02.03.2024 05:00;02.03.2024 06:00;"a; b"\r\n;;;\r\n'
    )
    (folder / "log.csv").write_bytes(lines.encode())
    cells = refilled("in.csv", exclude="log.csv", time_format="%d.%m.%Y %H:%M")
    assert cells["time"].tolist() == river["time"][29:31].tolist()
    assert set(cells["reason"]) == {"excluded: a; b"}
    assert refilled(river, exclude=log(folder)).empty


def test_a_log_names_a_series_and_may_give_a_zone(river, folder):
    sites = pd.concat([river.assign(site=site) for site in "ab"], ignore_index=True)
    sites["time"] = sites["time"].dt.tz_localize("Asia/Tokyo")
    line = "flow,2024-03-01T00:00Z,2024-03-01T00:00Z,x,b"
    exclude = log(folder, line, header="column,start,end,reason,series")
    cells = refilled(sites, series="site", exclude=exclude)
    assert cells[["series", "time"]].to_numpy().tolist() == [
        ["b", pd.Timestamp("2024-03-01 09:00")]
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("depth,2024-03-01,2024-03-02,x", "'depth' is none of the readings"),
        ("level,soon,2024-03-02,x", "'soon' is no time"),
        ("level,01/03/2024,2024-03-02,x", "is no time"),
        ("level,2024-03-03,2024-03-02,x", "swap them"),
        ("level,,,x", "neither a start nor an end"),
        ("level,2024-03-01T00:00Z,,x", "has a zone"),
    ],
)
def test_a_bad_line_is_named_before_any_work(river, folder, monkeypatch, line, message):
    monkeypatch.setattr("kerasimpute.api.job.learn", pytest.fail)
    with pytest.raises(DataError, match=f"log.csv, line 3: .*{message}"):
        kerasimpute.impute(river, exclude=log(folder, "flow,2024-03-01,2024-03-01,x", line))


def test_a_workbook_lists_its_fills_as_it_holds_them(river, folder, command):
    river.to_excel("in.xlsx", index=False)
    exclude = log(folder, "flow,2024-03-01 01:00,2024-03-01 02:00,ice")
    command("impute", "in.xlsx", "-o", "out.xlsx", "--exclude", exclude, "--highlight")
    table, listed = pd.read_excel("out.xlsx", sheet_name=None).values()
    assert listed["value"].tolist() == table["flow"][1:3].tolist()
    assert listed["reading"].tolist() == river["flow"][1:3].tolist()
    assert set(listed["reason"]) == {"excluded: ice"}
    river.to_csv("in.csv", index=False)
    assert "Excel workbook" in command("impute", "in.csv", "-o", "out.csv", "--highlight", status=1)


def test_a_logs_words_stay_text_in_a_workbook(river, folder):
    river.to_excel("in.xlsx", index=False)
    exclude = log(folder, "flow,2024-03-01 01:00,2024-03-01 01:00,=1+1 <b>")
    kerasimpute.impute("in.xlsx", "linear", exclude=exclude, reasons=True, output="out.xlsx")
    cell = openpyxl.load_workbook("out.xlsx").active["G3"]
    assert (cell.value, cell.data_type) == ("excluded: =1+1 <b>; filled by linear", "s")
    with pytest.raises(DataError, match="overwritten"):
        kerasimpute.evaluate("in.xlsx", "linear", exclude=exclude, report=exclude)


@pytest.mark.parametrize(
    ("rule", "rows"),
    [
        ("level:level_qc>=2", [5, 6]),
        ("level: level_qc == 1", [9]),
        ("level:state!=ok", [7]),
        ("level:state='bad'", [7]),
        ("level:flow>1000", [11]),
    ],
)
def test_a_rule_rejects_where_it_holds(river, rule, rows):
    table = river.assign(level_qc=0, state="ok")
    table.loc[[5, 6, 9], "level_qc"], table.loc[7, "state"] = [2, 3, 1], "bad"
    table.loc[11, "flow"], table.loc[20, "state"] = 1001, None
    cells = refilled(table, reject=rule).query("column == 'level'")
    assert cells["time"].tolist() == river["time"][rows].tolist()
    assert set(cells["reason"]) == {f"rejected: {rule}"}


def test_only_long_runs_of_zeros_are_rejected():
    counts = np.random.default_rng(0).poisson(30, 600) + 1.0
    counts[50:140], counts[300:400], counts[350] = 0, 0, np.nan
    table = pd.DataFrame({"counts": counts}, pd.date_range("2024", periods=600, freq="min"))
    filled = kerasimpute.impute(table, "linear", reject="counts=0 for over 90min")
    assert np.flatnonzero(filled["counts_filled"]).tolist() == [*range(300, 400)]


def test_a_quality_column_of_long_form_rejects_its_own_tag(river):
    long = river.melt("time", var_name="tag").assign(quality="Good")
    long.loc[[3, 250], "quality"] = "Bad"
    filled = kerasimpute.impute(long, "linear", reject="flow:quality!=Good", reasons=True)
    assert filled.index[filled["value_filled"]].tolist() == [250]
    assert filled["value_reason"].dropna().tolist() == [
        "rejected: flow:quality!=Good; filled by linear"
    ]


@pytest.mark.parametrize(
    "rule",
    [
        "level",
        "level:depth>2",
        "level>high",
        "__import__('os').remove('x')==1",
        "level=0 for over ages",
    ],
)
def test_a_bad_rule_is_refused_and_never_run(river, rule):
    with pytest.raises(DataError, match="reject="):
        kerasimpute.impute(river, "linear", reject=rule)


def test_a_rejected_reading_that_gets_no_fill_is_not_passed_over(river):
    with pytest.warns(UserWarning, match="got no fill"):
        filled = kerasimpute.impute(river, "linear", reject="level>21", max_gap=0, reasons=True)
    assert set(filled["level_reason"].dropna()) == {"rejected: level>21; left: long gap"}
