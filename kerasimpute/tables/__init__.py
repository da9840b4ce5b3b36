"""Files and frames, read onto a time grid and given back filled.

A source (see `formats`) offers its rows in chunks. `parser` finds their time, readings and codes,
and lays them on a grid as a `Panel`; `layouts` does so for what is no plain grid. `table` turns the
panel's fills into patches, which the source writes into its own rows.
"""

from kerasimpute.core.panel import Fills, Panel
from kerasimpute.core.rows import new_rows
from kerasimpute.tables.description import Description
from kerasimpute.tables.files import FileTable
from kerasimpute.tables.memory import FrameTable
from kerasimpute.tables.opening import read_table
from kerasimpute.tables.options import ReadOptions
from kerasimpute.tables.table import Table

__all__ = [
    "Description",
    "FileTable",
    "Fills",
    "FrameTable",
    "Panel",
    "ReadOptions",
    "Table",
    "new_rows",
    "read_table",
]
