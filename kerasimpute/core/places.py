"""Where some of a panel's rows are, in the words of a message."""

from __future__ import annotations

import numpy as np
import pandas as pd

from kerasimpute.core.panel import Panel
from kerasimpute.core.rows import take


def place(panel: Panel, rows: range) -> str:
    """Their series, and their first and last time, or their row numbers in it if it has none."""
    at = int(np.searchsorted(panel.edges, rows.start, "right")) - 1
    ends = np.unique([rows.start, rows.stop - 1])
    if panel.clock is None:
        numbers = [f"{number:,}" for number in ends - panel.edges[at] + 1]
        span = f"row{'s' * (len(ends) > 1)} {' to '.join(numbers)}"
    else:
        span = " to ".join(
            pd.to_datetime(take(panel.clock, ends), unit="s").round("ms").astype(str)
        )
    return span if panel.series[at] is None else f"series {panel.series[at]}, {span}"
