import io
from datetime import datetime

import openpyxl
import pytest
from openpyxl.styles import Font

from kerasimpute.errors import DataError


def workbook(rows):
    book = openpyxl.Workbook()
    book.active.append(["About this file"])
    sheet = book.create_sheet("data")
    for row in rows:
        sheet.append(row)
    for row in sheet:
        row[0].font = Font(bold=True)
        for cell in row:
            if str(cell.value).startswith("=text"):
                cell.data_type = "s"
    book.save(out := io.BytesIO())
    return out.getvalue()


def sheet_of(data):
    book = openpyxl.load_workbook(io.BytesIO(data))
    assert book.worksheets[0]["A1"].value == "About this file"
    return book["data"]


@pytest.mark.parametrize("date", [lambda day: datetime(2024, 1, day), lambda day: 20240100 + day])
def test_gaps_and_absent_rows_are_filled_in_the_sheets_own_types(fill, date):
    top = [("Title", None, None, None), ("date", "code", "note", "=text")]
    rows = [(date(day), "0012", "=text()", day + 0.5) for day in range(1, 7)]
    given = [*top, rows[0], (*rows[1][:3], -9999), rows[2], *rows[4:]]
    sheet = sheet_of(fill(workbook(given), flags=True))
    assert [row[:4] for row in sheet.values] == top + rows
    assert [cell.value for cell in sheet["E"]][1:] == ["=text_filled", 0, 1, 0, 1, 0, 0]
    assert all(cell.font.bold for cell in sheet["A"])
    assert not any(cell.data_type == "f" for row in sheet for cell in row)


def test_formulas_are_kept_and_never_broken(fill):
    rows = [("step", "a", "twice"), (0, 1.5, "=2*B2"), (1, None, "=2*B3"), (2, 3.5, "=2*B4")]
    assert list(sheet_of(fill(workbook(rows))).values)[2] == (1, 2.5, "=2*B3")
    with pytest.raises(DataError, match=r"data!C2.*--step none"):
        fill(workbook([*rows, (4, 1.5, None)]))


def test_a_formula_is_no_gap(fill):
    rows = [("a",), (1.5,), ("=A2+5",), (3.5,)]
    assert list(sheet_of(fill(workbook(rows))).values) == rows


def test_an_unknown_sheet_is_refused(read):
    with pytest.raises(DataError, match="no 'x' among Sheet, data"):
        read(workbook([("a",), (1,)]), sheet="x")


def test_a_workbook_with_no_gaps_comes_back_byte_for_byte(fill):
    data = workbook([("a",), (1.5,), (2.5,)])
    assert fill(data) == data
