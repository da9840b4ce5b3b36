import io
import re

import openpyxl
import pytest

from kerasimpute.errors import DataError
from kerasimpute.tables.formats.excel import check
from kerasimpute.tables.formats.excel.writing import Writer

SHEET = "xl/worksheets/sheet1.xml"


def extra(book, sheet):
    sheet.write("F7", "=SUM(B2:B7)", None, 21)
    sheet.conditional_format("B2:B7", {"type": "data_bar"})
    book.add_worksheet("sums").write_row("A1", ["=data!B7", 12.5])


def without_addresses(name, text):
    """Cells may leave out their address, if no cell before them in the row is left out."""
    return re.sub(r' r="[A-C]\d+"', "", text) if name == SHEET else text


SABOTAGE = [
    (SHEET, "<v>4.5</v>", "<v>4.500000001</v>", "the cell B5 of 'data'"),
    (SHEET, r'<c r="B2".*?</c>', "", "the cell B2"),
    (SHEET, r'<c r="B2" s="1"', '<c r="B2"', "the cell B2"),
    (SHEET, r'<c r="B3" s="1"', '<c r="B3"', "the cell B3"),
    (SHEET, '<c r="C6" t="s"', '<c r="C6"', "the cell C5"),
    (SHEET, r"<f>.*?</f>", "", "the cell F7"),
    (SHEET, r'<row r="7".*?</row>', "", "the cell A6"),
    (
        SHEET,
        "</sheetData>",
        '<row r="20"><c r="A20"><v>1</v></c></row></sheetData>',
        "the cell A19",
    ),
    (SHEET, r"<conditionalFormatting.*</conditionalFormatting>", "", f"its part {SHEET}"),
    (SHEET, "</worksheet>", "", "its structure"),
    ("xl/worksheets/sheet2.xml", "12.5", "12", "the cell B1 of 'sums'"),
    ("xl/sharedStrings.xml", "note x", "note w", "its part xl/sharedStrings.xml"),
    ("xl/styles.xml", "0.00", "0.0", "its part xl/styles.xml"),
    ("xl/workbook.xml", 'name="sums"', 'name="other"', "its sheets"),
    ("xl/theme/theme1.xml", None, None, "its part xl/theme/theme1.xml"),
]


@pytest.mark.parametrize("is_usual", [True, False])
@pytest.mark.parametrize(("part", "old", "new", "place"), SABOTAGE)
def test_a_writer_that_changes_more_than_gaps_is_stopped(
    read, linear, logged, rezipped, monkeypatch, is_usual, part, old, new, place
):
    def damage(name, text):
        if name != part:
            return text
        assert old is None or re.search(old, text)
        return old and re.sub(old, new, text, count=1)

    def write(self, patch, edits, out, highlight, sound=Writer.write):
        sound(self, patch, edits, written := io.BytesIO(), highlight)
        out.write(rezipped(written.getvalue(), damage))

    data = logged([0, 1, 2, 4, 5, 6], extra)
    if not is_usual:
        data = rezipped(data, lambda name, text: text.replace('<c r="A1"', "<c"))
    monkeypatch.setattr(Writer, "write", write)
    table, stream = read(data), io.BytesIO()
    with pytest.raises(DataError, match=f"differ from the input in {place}"):
        table.write(linear(table), stream, flags=True)
    assert not stream.getvalue()


def test_a_fill_in_the_wrong_row_is_stopped(fill, logged, monkeypatch):
    def plan(self, patch, edits, sound=Writer._plan):
        sound(self, patch, edits)
        self._cells[4] = self._cells.pop(3)

    monkeypatch.setattr(Writer, "_plan", plan)
    with pytest.raises(DataError, match="the cell B4"):
        fill(logged())


def test_a_changed_formula_is_stopped_where_no_row_is_added(fill, logged, rezipped, monkeypatch):
    def changed(self, part, sound=Writer._changed):
        return (data := sound(self, part)) and data.replace(b"SUM(B2:B7)", b"SUM(B2:B6)")

    monkeypatch.setattr(Writer, "_changed", changed)
    with pytest.raises(DataError, match="the cell F7"):
        fill(logged(range(6), extra))


def with_prefix(name, text):
    if name != SHEET:
        return text
    return re.sub(r"<(/?)(\w+[ />])", r"<\1x:\2", text).replace('xmlns="', 'xmlns:x="')


def indented(name, text):
    return re.sub(r"<(row|c|v)\b", r"\n  <\1", text) if name == SHEET else text


@pytest.mark.parametrize("respell", [without_addresses, with_prefix, indented])
def test_other_spellings_of_a_sheet_are_no_change(fill, logged, rezipped, respell):
    data = rezipped(logged(), respell)
    sheet = openpyxl.load_workbook(io.BytesIO(fill(data, flags=True)))["data"]
    assert [cell.value for cell in sheet["B"]][1:] == [at + 0.5 for at in range(7)]


def test_a_usual_sheet_is_checked_without_parsing_its_cells(fill, logged, monkeypatch):
    def absent_cell(book, sheet):
        del sheet.table[2][1]
        extra(book, sheet)

    monkeypatch.delattr(check._SheetComparison, "compare")
    sheet = openpyxl.load_workbook(io.BytesIO(fill(logged(extra=absent_cell), flags=True)))["data"]
    assert (sheet["B3"].value, sheet["B3"].number_format) == (1.5, "0.00")
