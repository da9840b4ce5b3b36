import numpy as np
import pytest

from kerasimpute.errors import DataError


def column(*cells):
    return "a\n" + "".join(f"{cell}\n" for cell in cells)


def gaps(table):
    return np.flatnonzero(np.isnan(table.panel.values[:, 0])).tolist()


@pytest.mark.parametrize(
    "code", ["-9999", "-9999.0", "-999", "-999.9", "9999", "9.96921e36", "inf"]
)
def test_the_usual_codes_are_gaps_and_are_reported(read, code):
    table = read(column(3, code, 5))
    assert gaps(table) == [1]
    assert sum(table.description.codes["a"].values()) == 1


@pytest.mark.parametrize("code", ["-200", "99.0", "999"])
def test_a_recurring_odd_value_must_be_settled(read, code):
    content = column(12.5, code, 14.1, code, 13.0)
    with pytest.raises(DataError, match=r"2 times in a \(first at line 3\).*missing=.*real="):
        read(content)
    assert gaps(read(content, missing=(code,))) == [1, 3]
    assert gaps(read(content, real=(f"a={code}",))) == []


def test_a_code_in_one_column_may_be_a_direction_in_another(read):
    rows = [(97, 1.5), (99, 99.0), (102, 1.7), (99, 99.0), (250, 1.2)]
    content = "dir,wave\n" + "".join(f"{a},{b}\n" for a, b in rows)
    with pytest.raises(DataError, match="missing='wave=99';"):
        read(content)
    assert np.isnan(read(content, missing=("wave=99",)).panel.values).sum(0).tolist() == [0, 2]


def test_a_pile_at_the_top_of_the_range_is_a_reading_with_a_note(read):
    table = read(column(80.5, 97.2, 99.1, 99.8, *[99.9] * 20))
    assert gaps(table) == []
    assert "99.9 in a is taken as a reading" in str(table.description.notes[0])


def test_round_and_surrounded_numbers_are_readings(read):
    assert gaps(read(column(300, 10000, 500, 100000))) == []
    assert gaps(read(column(-1003, -999, -996, 400))) == []


def test_zero_is_a_gap_only_when_said(fill):
    assert fill(column(6, 0, 8)) == column(6, 0, 8)
    assert fill(column(6, 0, 8), missing=("0",)) == column(6, 7, 8)


def test_a_stray_word_stops_until_it_is_settled(read, fill):
    content = column(0.2, "T", 0.4, "M", 0.6)
    with pytest.raises(DataError, match=r"line 3: 'T'.*missing={'a': 'T'}.*real={'a': 'T'}"):
        read(content)
    assert fill(content, missing=("T",)) == column(0.2, 0.3, 0.4, 0.5, 0.6)
    assert fill(content, real=("T",)) == column(0.2, "T", 0.4, 0.5, 0.6)
    assert gaps(read(content, real=("T",))) == [3]


def test_a_column_of_mostly_one_word_is_not_skipped(read):
    with pytest.raises(DataError, match="'OFF'"):
        read("a,b\n1,1.5\n2,OFF\n3,OFF\n5,OFF\n")


@pytest.mark.parametrize(
    ("options", "message"),
    [({"missing": ("b=1",)}, "no column 'b'"), ({"missing": ("1",), "real": ("1",)}, "both")],
)
def test_bad_declarations(read, options, message):
    with pytest.raises(DataError, match=message):
        read(column(1, 2), **options)


@pytest.mark.parametrize("code", ["-1.0e+31", "1e30", "-9.99e33", "3.4028235E38", "-2147483648"])
def test_an_absurdly_large_number_is_a_gap(read, code):
    assert gaps(read(column(4.0, code, 5.0, code))) == [1, 3]


def test_huge_readings_are_kept(read, fill):
    assert gaps(read(column("3.1e33", "3.3e33"))) == []
    assert gaps(read(column("3.1e33", "3.3e33", "2.9e33", "3.8e33", 0))) == []
    assert "inf" not in fill(column("1e308", "", "1.2e308", "0.25", "1.1e308", "1.3e308"))
    assert np.isfinite(read(column(1, "<" + "9" * 400, 2)).panel.values).all()


@pytest.mark.parametrize(
    "cells",
    [
        (4999, 9999, 5999, 6499),
        (-4000, -999, 3000, 500),
        (-700, -999, -300, -500),
        (-10100, -9999, -9800, -9500),
    ],
)
def test_no_possible_reading_is_overwritten_on_a_guess(refused, cells):
    cures = [lambda table: gaps(table) == [1], lambda table: gaps(table) == []]
    refused(column(*cells), f"{cells[1]} stands once in a .first at line 3", cures)


def test_several_codes_are_settled_by_one_cure(refused):
    rows = "a,b\n1.5,20.5\n99,-200\n2.5,21.5\n99,22.0\n3.5,22.5\n"
    filled = "a,b\n1.5,20.5\n2.0,21.0\n2.5,21.5\n3.0,22.0\n3.5,22.5\n"
    refused(rows, "99 stands 2 times in a.*-200 stands once in b", [filled, rows])


def test_a_variable_wind_is_no_direction(read, fill, refused):
    content = column(340, 990, 350, 20, 200)
    refused(content, "990 stands once", [column(340, 345, 350, 20, 200), content])
    assert read(content, real=("990",)).panel.values[1, 0] == 340
    assert read(column(1013, 990, 1010, 990)).panel.values[1, 0] == 990


def test_the_cure_for_a_stray_word_fits_it(refused):
    refused(column(1, "ERR", 3), "line 3: 'ERR'", [column(1, 2, 3), column(1, "ERR", 3)])
    mixed = "a;b\n1,5;0.25\n;1\n2,5;2\n"
    refused(mixed, "line 2: '0.25'.*decimal mark", [mixed.replace("\n;", "\n2,0;")])
    rows = "a,b\n" + "".join(f"{n}.5,{n}\n" for n in range(9)) + "1,w\n,x\n3,y\n4,z\n"
    refused(rows, "line 11: 'w'.*leave", [rows.replace("\n,x", "\n2,x")])
