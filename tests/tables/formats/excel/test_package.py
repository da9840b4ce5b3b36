import io

import openpyxl
import pytest

from kerasimpute.errors import DataError


def test_a_sheet_with_a_broken_link_is_refused_by_name(read, logged, rezipped):
    data = logged(extra=lambda book, sheet: book.add_worksheet("sums"))
    broken = rezipped(data, lambda name, text: text.replace('r:id="rId2"', 'r:id="rId99"'))
    with pytest.raises(DataError, match=r"damaged \(the sheet 'sums' has no content\)"):
        read(broken)


def test_a_sheet_that_is_only_a_chart_is_kept(fill, logged):
    def extra(book, sheet):
        chart = book.add_chart({"type": "line"})
        chart.add_series({"values": "=data!$B$2:$B$7"})
        book.add_chartsheet("plot").set_chart(chart)

    book = openpyxl.load_workbook(io.BytesIO(fill(logged(extra=extra))))
    assert book.sheetnames == ["data", "plot"]


def test_the_suffix_must_say_whether_there_are_macros(read, logged, rezipped):
    usual = "openxmlformats-officedocument.spreadsheetml.sheet.main"
    macros = rezipped(
        logged(), lambda name, text: text.replace(usual, "ms-excel.sheet.macroEnabled.main")
    )
    for data, own, other in ((macros, ".xlsm", ".xlsx"), (logged(), ".xlsx", ".xlsm")):
        read(data).check_output(f"out{own}")
        with pytest.raises(DataError, match=f"should end in {own}, not {other}"):
            read(data).check_output(f"out{other}")
