import io
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
import xlsxwriter


@pytest.fixture(scope="session")
def logged():
    """A workbook with a row for each step, and a gap at step 1. `extra` adds to it."""

    def logged(steps=(0, 1, 2, 4, 5, 6), extra=lambda book, sheet: None):
        book = xlsxwriter.Workbook(out := io.BytesIO(), {"in_memory": True})
        sheet = book.add_worksheet("data")
        style = book.add_format({"num_format": "0.00", "italic": True, "border": 1})
        sheet.write_row(0, 0, ["step", "a", "note"])
        for row, step in enumerate(steps, 1):
            sheet.write_row(row, 0, [step, None, f"note {'xyz'[step % 3]}"])
            sheet.write(row, 1, None if step == 1 else step + 0.5, style)
        extra(book, sheet)
        book.close()
        return out.getvalue()

    return logged


@pytest.fixture(scope="session")
def rezipped():
    """A workbook with each part's text passed through `change(name, text)`; None drops it."""

    def rezipped(data, change):
        with (
            ZipFile(io.BytesIO(data)) as old,
            ZipFile(out := io.BytesIO(), "w", ZIP_DEFLATED) as new,
        ):
            for name in old.namelist():
                if (text := change(name, old.read(name).decode())) is not None:
                    new.writestr(name, text)
        return out.getvalue()

    return rezipped
