import numpy as np
import pandas as pd
import pytest

from kerasimpute import DataError, Imputer, describe, impute
from kerasimpute.tables import read_table

CONTENT = "RECORD,LoggerID,site,humid,NO,steady\n" + "".join(
    f"{row},7000,north,{50 + row % 3},{row * row % 7},2\n" for row in range(6)
)


def test_ids_counters_and_text_are_carried_along(read):
    description = read(CONTENT).description
    assert description.readings == ("humid", "NO", "steady")
    assert description.ignored == {"RECORD": "a row number", "LoggerID": "an id", "site": "text"}


def test_columns_chooses_what_to_fill(read, fill):
    panel = read(CONTENT, columns=("RECORD,NO",)).panel
    assert (panel.columns, panel.context) == (
        ("RECORD", "humid", "NO", "steady"),
        ("humid", "steady"),
    )
    assert fill("a,b\n1,1\n,\n3,3\n", columns=("b",)) == "a,b\n1,1\n,2\n3,3\n"
    with pytest.raises(DataError, match="no column 'humd'; try 'humid'"):
        read(CONTENT, columns=("humd",))


def test_a_temperature_called_t_is_no_time(read):
    assert read("t,a\n3.5,1\n3.1,2\n4.7,5\n4.8,1\n").panel.columns == ("t", "a")


def test_a_model_finds_its_columns_by_name(read):
    table = read("x,b,a\n0,1,2\n5,3,4\n", model_columns=("a", "gone", "b"))
    np.testing.assert_array_equal(table.panel.values, [[2, np.nan, 1], [4, np.nan, 3]])
    assert table.description.absent == ("gone",)
    assert table.description.ignored == {"x": "not in the model"}
    with pytest.raises(DataError, match=r"none of the readings that the model names \(a, b\)"):
        read("x,y\n1,2\n", model_columns=("a", "b"))


def test_a_models_other_columns_are_context(read, fill):
    options = {"model_columns": ("a", "b"), "columns": ("b",)}
    assert read("a,b\n1,1\n", **options).panel.context == ("a",)
    assert fill("a,b\n1,1\n,\n3,3\n", flags=True, **options) == "a,b,b_filled\n1,1,0\n,2,1\n3,3,0\n"


def timed(names, *rows, skip=()):
    """A table of hourly rows, less those to `skip`."""
    lines = [
        f"2024-05-06 {hour:02}:00,{row}\n" for hour, row in enumerate(rows) if hour not in skip
    ]
    return f"time,{names}\n" + "".join(lines)


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("level_qc", "0"),
        ("QF level", "3"),
        ("opc_quality", "192"),
        ("level_cd", "A"),
        ("level_status", "OK"),
        ("LEVEL_QC", "0.75"),
        ("level source", "1"),
        ("check", "Approved"),
    ],
)
@pytest.mark.parametrize("model_columns", [(), ("level",)])
def test_a_flag_is_never_filled_or_copied_to_an_added_row(read, fill, name, cell, model_columns):
    rows = [f"{level}.5,{cell},dam" for level in range(1, 7)]
    content = timed(f"level,{name},place", *rows, skip=[2])
    assert ("flags", name) in read(content, model_columns).description.facts()
    rows[2] = "3.5,,dam"
    assert fill(content, model_columns=model_columns) == timed(f"level,{name},place", *rows)


def test_a_reading_with_a_name_like_a_flags_is_filled(read):
    content = "Qc,air_quality,heat_source_temp,Cd\n12.5,3,40,1\n13.1,2,41,2\n"
    assert len(read(content).panel.columns) == 4


def test_kinds_overrules_the_guess(read, fill):
    content = "a,b,a_qc\n1,1,2\n,,\n3,3,2\n"
    assert fill(content) == "a,b,a_qc\n1,1,2\n2,2,\n3,3,2\n"
    assert fill(content, kinds={"b": "flag", "a_qc": "state"}) == "a,b,a_qc\n1,1,2\n2,,2\n3,3,2\n"
    with pytest.raises(DataError, match="kinds=: there is no column 'c'"):
        read(content, kinds={"c": "flag"})


@pytest.mark.parametrize(
    "words", [("off", "on"), ("heating", "idle"), ("none", "rain"), ('"a, b"', '"c, d"')]
)
def test_words_that_hold_for_a_while_are_filled_with_words(read, fill, words):
    first, second = words
    cells = [second] * 8 + [first] * 5
    gappy = [*cells[:2], "", "NA", *cells[4:10], "", *cells[11:]]
    content = timed("a,pump", *(f"1.5,{cell}" for cell in gappy), skip=[5])
    assert read(content).panel.labels == {"pump": (first.strip('"'), second.strip('"'))}
    assert fill(content) == timed("a,pump", *(f"1.5,{cell}" for cell in cells))
    assert fill(content, spread=1).startswith("time,a,pump,a_lower,a_upper\n")


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("log", ["cleaned", *[""] * 8, "checked", "checked", ""]),
        ("log", ["red", "green", "blue"] * 4),
        ("comment", ["dry"] * 5 + [""] + ["wet"] * 6),
        ("x", ["A"] * 5 + [""] + ["P"] * 6),
    ],
    ids=["sparse", "fleeting", "remarks", "letters"],
)
def test_other_words_are_carried_along(read, name, cells):
    content = timed(f"a,{name}", *(f"1.5,{cell}" for cell in cells))
    assert read(content).description.ignored == {name: "text"}
    assert name in read(content, kinds={name: "state"}).panel.labels


def test_a_models_words_keep_their_numbers(read, refused):
    model = {"model_columns": ("a", "s"), "labels": {"s": ("off", "on")}}
    panel = read("a,s\n1,on\n1,auto\n", **model).panel
    assert (panel.labels["s"], panel.values[:, 1].tolist()) == (("off", "on", "auto"), [1, 2])
    refused("a,s\n1,0\n,\n3,1\n", "s should hold", ["a,s\n1,0\n2,\n3,1\n"], **model)


def test_a_column_that_only_informs_never_stops_the_run(read, fill):
    content = "a,b\n1,12.5\n,-200\n3,ERR\n4,13.5\n"
    assert fill(content, columns=("a",)) == content.replace("\n,", "\n2,")
    assert np.isnan(read(content, columns=("a",)).panel.values[:, 1]).sum() == 2


def test_ignore_leaves_a_column_out(read, fill):
    content = "a,b\n1,ERR\n,\n3,3\n"
    assert read(content, ignore=("b",)).panel.columns == ("a",)
    for model_columns in ((), ("a", "b")):
        assert fill(content, ignore=("b",), model_columns=model_columns) == "a,b\n1,ERR\n2,\n3,3\n"
    with pytest.raises(DataError, match="b is both"):
        read(content, ignore=("b",), columns=("b",))


def test_an_absent_driver_is_not_added(read, fill):
    model = {"model_columns": ("a", "b"), "drivers": ("b",)}
    assert fill("a\n1\nNA\n3\n", **model) == "a\n1\n2\n3\n"
    assert "without the model's b" in str(read("a\n1\n", **model).description.notes[0])
    assert fill("a,b\n1,1\n,\n3,3\n", **model) == "a,b\n1,1\n2,2\n3,3\n"


def test_integers_too_long_for_a_float_are_ids():
    frame = pd.DataFrame({"a": [1.0, 2, 4], "trace": 2**60 + np.array([5, 1, 9])})
    assert read_table(frame).description.ignored == {"trace": "an id"}


@pytest.mark.parametrize("settings", [{"ignore": 1}, {"kinds": {1: "flag"}}])
def test_an_arrays_column_can_be_left_out(settings):
    array = np.array([[1, 1], [np.nan, np.nan], [3, 3]])
    imputer = Imputer("linear", **settings)
    for filled in (impute(array, "linear", **settings), imputer.fit_transform(array)):
        np.testing.assert_array_equal(filled[1], [2, np.nan])


def test_an_ore_grade_is_a_reading_though_a_share_of_good_readings_is_a_flag():
    shares = [0.59, 0.61, None, 0.62, 0.6]
    frame = pd.DataFrame({"cu_grade": shares, "feed": 490.5, "feed_qc": shares})
    assert describe(frame).table.readings == ("cu_grade", "feed")
