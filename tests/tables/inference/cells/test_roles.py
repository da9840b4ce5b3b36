import numpy as np
import pytest

from kerasimpute.errors import DataError

CONTENT = "RECORD,LoggerID,site,humid,NO,steady\n" + "".join(
    f"{row},7000,north,{50 + row % 3},{row * row % 7},2\n" for row in range(6)
)


def test_ids_counters_and_text_are_carried_along(read):
    description = read(CONTENT).description
    assert description.readings == ("humid", "NO", "steady")
    assert description.ignored == {"RECORD": "a counter", "LoggerID": "an id", "site": "text"}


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
