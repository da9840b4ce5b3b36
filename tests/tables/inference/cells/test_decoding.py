import io

import numpy as np
import pandas as pd
import pytest

from kerasimpute.core import rows
from kerasimpute.tables import Fills, read_table


def column(*cells):
    return "step,a\n" + "".join(f"{step},{cell}\n" for step, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cell", "seen"),
    [
        ("<0.05", 0.04),
        ("< 0.01", 0.005),
        ("<=1", 0.5),
        ("≥400", 401),
        (">998", 999),
        ("<-40", -41),
        ("<LOD", 2.4),
    ],
)
def test_a_censored_cell_stays_and_is_seen_beyond_its_limit(read, fill, cell, seen):
    content = column(2.5, cell, 3.5)
    table = read(content)
    assert (table.panel.values[1, 0], table.description.censored) == (seen, {"a": 1})
    assert fill(content) == content


def test_fills_beside_censored_cells_are_low(fill):
    assert fill(column(0.31, "<0.05", "NA", "<0.05")) == column(0.31, "<0.05", 0.04, "<0.05")
    assert fill("a;b\n0,31;1\n<0,05;1\n;1\n0,08;1\n").split("\n")[3] == "0,06;1"
    assert fill(column("<0.05", "NA", "<0.05")) == column("<0.05", 0.04, "<0.05")


def test_a_declared_word_lies_beyond_its_limit_or_the_readings(read):
    content = column(58, "Low", 70, "High", "HOLD", 300)

    def seen(*real):
        return read(content, real=("HOLD", *real)).panel.values[[1, 3, 4], 0].tolist()

    assert seen("Low", "High") == [57, 301, 301]
    assert seen("a=Low<40", "high>400") == [39, 401, 401]


def test_a_censored_cell_has_no_interval(fill):
    assert fill(column(2.5, "<1"), spread=0).endswith("\n1,<1,,\n")


def test_a_trace_is_more_than_nothing(read):
    assert read(column("0.00", "T", 0.01, 0.25), real=("T",)).panel.values[1, 0] == 0.005


def test_a_frame_keeps_its_censored_cells(linear):
    table = read_table(pd.DataFrame({"a": ["0.30", "<0.05", None, "0.08"]}))
    assert table.to_frame(linear(table))["a"].tolist() == ["0.30", "<0.05", "0.06", "0.08"]


def test_replacing_faulty_readings_spares_censored_cells(read):
    table, out = read(column(1.5, 80.5, "<1", 2.5)), io.BytesIO()
    table.write(
        Fills(np.array([[1.5], [1.7], [2.0], [2.5]]), outcomes=np.int8([[0], [1], [1], [0]])),
        out,
        flags=True,
    )
    assert out.getvalue() == b"step,a,a_filled\n0,1.5,0\n1,1.7,1\n2,<1,0\n3,2.5,0\n"


@pytest.mark.parametrize("cell", ["", "NA", "-9999", "<3"])
def test_rows_on_disk_are_read_as_rows_in_memory(fill, monkeypatch, cell):
    content = f"a,b\n1,5\n{cell},\n3,7\n,8\n5,9\n"
    expected = fill(content)
    monkeypatch.setattr(rows, "MEMORY_BYTES", 8)
    assert fill(content) == expected != content
