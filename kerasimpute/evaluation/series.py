"""Series by the names that users know them by."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from kerasimpute.core.panel import Panel
from kerasimpute.core.wording import listed, series_name
from kerasimpute.errors import DataError, Message, Setting


def find_series(panel: Panel, names: Sequence[Hashable]) -> list[int]:
    """The places of the series that a report must chart. It is quick, so do it before learning."""
    if not names:
        return []
    places = {series_name(one): at for at, one in enumerate(panel.series) if one is not None}
    for name in map(series_name, names):
        if name not in places:
            known = f"its series are {listed(list(places))}"
            raise DataError(
                Setting("report_series", name),
                " is no series of the table; ",
                known if places else Message("name the column of ids with ", Setting("series")),
            )
    return [places[series_name(name)] for name in names]
