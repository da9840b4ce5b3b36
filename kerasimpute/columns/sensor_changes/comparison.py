"""Some columns of one series, each beside the two others that it follows most closely."""

from __future__ import annotations

import numpy as np

from kerasimpute.columns.digest import Digest
from kerasimpute.columns.partners import fit_lines

PARTS = 7  # of a series, fitted one by one; their median is safe from a fault in up to three
PART_ROWS = 128  # spread over each part: enough to tell a close correlation
PARTNERS = 2  # the second one is a witness to which of the first two is wrong


class Comparison:
    """A series' thinned rows, and the lines that predict each chosen column from its partners.

    Here a column is a place among the chosen ones.

    Attributes:
        columns: The chosen columns' places in the panel.
        table: `[column, row]`, and `rows` the panel's rows that it holds.
        partners: `[column, rank]`, the closest first, with the `r2` of each one's line.
    """

    def __init__(self, series: Digest, columns: np.ndarray) -> None:
        self.series, self.columns, self.rows = series, columns, series.thinned_rows
        self.table = np.ascontiguousarray(series.thinned[:, columns].T)
        size = min(PART_ROWS, len(self.rows) // PARTS)
        picks = np.linspace(0, len(self.rows) - 1, PARTS * size).astype(int)
        lines = fit_lines(self.table.T[picks].reshape(PARTS, size, -1))
        fitted = lines.r2 > 0
        r2 = np.where(2 * fitted.sum(axis=0) > PARTS, median(np.where(fitted, lines.r2, np.nan)), 0)
        self.partners = np.argsort(-r2, axis=1)[:, :PARTNERS]
        pairs = np.arange(len(columns))[:, None], self.partners
        self.r2 = r2[pairs]
        self._slope = median(np.where(fitted[:, *pairs], lines.slope[:, *pairs], np.nan))

    def residuals(
        self, columns: np.ndarray | int, rank: int = 0, table: np.ndarray | None = None
    ) -> np.ndarray:
        """What a partner leaves unexplained of these columns, up to a constant."""
        table = self.table if table is None else table
        slope = self._slope[columns, rank][..., None]
        return table[columns] - slope * table[self.partners[columns, rank]]

    def read(self, rows: range) -> np.ndarray:
        """Like `table`, but each one of these rows."""
        return self.series.read(slice(rows.start, rows.stop))[:, self.columns].T


def median(values: np.ndarray, axis: int = 0) -> np.ndarray:
    """Of the values that are not NaN; NaN if there is none. NumPy's own is slow, and warns."""
    ordered, counts = np.sort(values, axis), (values == values).sum(axis, keepdims=True)
    middle = [np.take_along_axis(ordered, at, axis) for at in ((counts - 1) // 2, counts // 2)]
    return (middle[0] + middle[1]).squeeze(axis) / 2


def block_medians(values: np.ndarray, size: int) -> np.ndarray:
    """Of each whole block of `size` along the last axis."""
    blocks = values.shape[-1] // size
    return median(values[..., : blocks * size].reshape(*values.shape[:-1], blocks, size), axis=-1)
