"""Columns of formulas that were filled down, and are filled down again through added rows.

Excel's own insertion leaves `=D20+B21` pointing above the new row, so a running total skips it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection

from kerasimpute.tables.formats.excel.package import Sheet, formulas_of
from kerasimpute.tables.formats.excel.references import Shift, copied, unshare


class FillDown:
    """The formulas of the table's `rows`, in the `columns` that added rows would leave empty.

    A formula was filled down if the cell above or below holds a copy of it. Any other, such as
    the first of a running total or a daily subtotal, is not copied into an added row.
    """

    def __init__(
        self, sheet: Sheet, shift: Shift, rows: range, width: int, columns: Collection[int]
    ) -> None:
        self._shift, self._table = shift, (rows[-1], width)
        self._formulas: dict[int, dict[int, str]] = defaultdict(dict)  # by column and row
        shared: dict[str, tuple[str, int, int]] = {}
        for number, row in sheet.rows():
            for column, formula in formulas_of(row):
                unshare(formula, number, column, shared)
                if number in rows and column in columns and formula.text and not formula.get("t"):
                    self._formulas[column][number] = formula.text
        # Each row's formula as it would read in row 0, which is the same for copies.
        self._patterns = {
            column: {number: copied(text, -number, 0) for number, text in formulas.items()}
            for column, formulas in self._formulas.items()
        }

    def added(self, after: int, place: int) -> dict[int, str]:
        """By column, the formulas of the row `place`, which is added below the row `after`."""
        formulas = {}
        for column in self._formulas:
            if (model := self._model(column, after)) is not None:
                formulas[column] = self._copy(column, model, place)
        return formulas

    def moved(self, column: int, number: int, text: str) -> str:
        """What a formula of the sheet becomes. `number` is its row before any were added."""
        shift = self._shift
        if self._is_filled_down(column, number):
            return self._copy(column, number, shift.row(number))
        if number in self._formulas.get(column, ()) and self._model(column, number - 1):
            # An edited copy, such as `=D20+B21+5`, still continues from the cell above it.
            return shift.formula(text, own=True, below=(number, column))
        return shift.formula(text, own=True)

    def _model(self, column: int, after: int) -> int | None:
        """The row whose formula a row that is added below `after` takes."""
        return next((at for at in (after, after + 1) if self._is_filled_down(column, at)), None)

    def _is_filled_down(self, column: int, number: int) -> bool:
        patterns = self._patterns.get(column, {})
        return (
            number in patterns
            and patterns[number] in (patterns.get(number - 1), patterns.get(number + 1))
            # Another sheet gains no row, so a copy would point at its data of another time.
            and not self._shift.reads_rows_elsewhere(self._formulas[column][number])
        )

    def _copy(self, column: int, number: int, place: int) -> str:
        text = self._formulas[column][number]
        return self._shift.filled_down(text, place - number, *self._table)
