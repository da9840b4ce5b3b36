import io
import re
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest

from kerasimpute.errors import DataError
from kerasimpute.tables import ReadOptions, read_table
from kerasimpute.tables.formats.excel.highlight import COLOUR

CELLS = pd.DataFrame(
    {
        "series": pd.Categorical(["007", "=1+1"]),
        "time": pd.to_datetime(["2024-01-01 01:00", "2024-01-01 03:00"]),
        "reading": [np.nan, 99.0],
        "value": np.float32([1.1, 3.5]),
        "reason": ["<gap> & \x07", '=HYPERLINK("x")'],
    }
)


@pytest.fixture(scope="module")
def highlighted(read, linear):
    def highlighted(data, cells=CELLS, **options):
        table = read(data)
        table.write(linear(table), out := io.BytesIO(), highlight=cells, **options)
        return out.getvalue()

    return highlighted


def load(data):
    return openpyxl.load_workbook(io.BytesIO(data))


def coloured(sheet):
    return [cell.coordinate for row in sheet for cell in row if cell.fill.fgColor.rgb == COLOUR]


def test_only_fills_are_coloured_and_they_keep_their_format(highlighted, logged):
    sheet = load(highlighted(logged(), flags=True))["data"]
    assert coloured(sheet) == ["B3", "B5"]
    for cell in (sheet["B3"], sheet["B5"]):
        assert (cell.number_format, cell.font.i, cell.border.left.style) == ("0.00", True, "thin")
    assert [cell.value for cell in sheet["B"]][1:] == [at + 0.5 for at in range(7)]


def test_the_list_has_numbers_and_dates_and_text_stays_text(highlighted, logged):
    sheet = load(highlighted(logged()))["Filled cells"]
    assert list(sheet.values) == [
        tuple(CELLS.columns),
        ("007", datetime(2024, 1, 1, 1), None, 1.1, "<gap> & _x0007_"),
        ("=1+1", datetime(2024, 1, 1, 3), 99, 3.5, '=HYPERLINK("x")'),
    ]
    assert not any(cell.data_type == "f" for row in sheet for cell in row)


def test_an_earlier_list_is_neither_filled_nor_replaced(highlighted, logged, read):
    once = highlighted(logged(), pd.DataFrame({"value": np.arange(50) / 3}))
    assert read(once).panel.columns == ("a",)
    book = load(highlighted(once, CELLS[:0]))
    assert book.sheetnames == ["data", "Filled cells", "Filled cells 2"]
    assert [sheet.max_row for sheet in book] == [8, 51, 1]


def test_a_workbook_with_no_styles_gets_some(highlighted, logged, rezipped):
    def unstyled(name, text):
        return None if "styles" in name else re.sub(r'<[^<>]*styles\.xml[^<>]*>| s="1"', "", text)

    assert coloured(load(highlighted(rezipped(logged(), unstyled)))["data"]) == ["B3", "B5"]


def test_other_tables_are_refused_with_a_cure(linear, logged, tmp_path):
    (folder := tmp_path / "in").mkdir()
    (book := folder / "a.xlsx").write_bytes(logged())
    (text := tmp_path / "a.csv").write_text("t,a\n2024-01-01,1.5\n2024-01-02,\n2024-01-03,3.5\n")
    assert read_table(book, ReadOptions()).check_highlight() is None
    for source, options in ((text, {}), (text, {"resample": "1d"}), (folder, {})):
        table = read_table(source, ReadOptions(**options))
        with pytest.raises(DataError, match=r"only in a single Excel workbook.*flags"):
            table.save(linear(table), tmp_path / "out", highlight=CELLS)
    assert not (tmp_path / "out").exists()
