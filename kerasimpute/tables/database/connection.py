"""What each kind of database must do."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, ClassVar

import pyarrow as pa

from kerasimpute.core.rows import CHUNK_CELLS
from kerasimpute.tables.database.snapshot import Snapshot

DECLARED_TYPE = b"sql_type"  # the key of a column's type in the metadata of its Arrow field
_FEWEST_ROWS = 100  # in a batch of a very wide table


class Connection:
    """It serves for one read or one write. A table's name may begin with its schema and a dot.

    Attributes:
        errors: Those that the driver raises.
    """

    errors: ClassVar[tuple[type[Exception], ...]]

    def __init__(self, location: Any) -> None:
        raise NotImplementedError

    def close(self) -> None:
        """Roll back whatever was not committed."""
        raise NotImplementedError

    def tables(self) -> list[str]:
        """The names of the tables and views, for a message."""
        raise NotImplementedError

    def has_table(self, name: str) -> bool:
        """Whether there is such a table or view."""
        raise NotImplementedError

    def is_view(self, name: str) -> bool:
        raise NotImplementedError

    def identity(self, name: str) -> Hashable:
        """The same for all spellings of a table's name. `Snapshot.reads` holds these."""
        raise NotImplementedError

    def read_table(self, name: str) -> Snapshot:
        """Its rows in the order of its primary key, read in a transaction that cannot write."""
        raise NotImplementedError

    def read_query(self, query: str) -> Snapshot:
        """The rows of one SELECT, read in a transaction that cannot write."""
        raise NotImplementedError

    def check_writable(self, name: str) -> None:
        """Raise if it is already plain that `replace` would fail."""

    def replace(self, name: str, rows: pa.RecordBatchReader) -> None:
        """Make these the table's rows, in one transaction.

        A table that already has their columns is emptied and not dropped, so that its indexes,
        grants and views last. A new one has no keys, since added rows may have no id.
        """
        raise NotImplementedError


def quoted(name: str) -> str:
    """A name in the quotes of standard SQL."""
    return '"' + name.replace('"', '""') + '"'


def declared_type(field: pa.Field) -> str | None:
    """The type that a column had in the database; None for one that the fill adds."""
    declared = (field.metadata or {}).get(DECLARED_TYPE)
    return None if declared is None else declared.decode()


def batch_rows(columns: int) -> int:
    """How many rows to hold at once as Python objects, each several times the size of a float."""
    return max(_FEWEST_ROWS, CHUNK_CELLS // 8 // columns)
