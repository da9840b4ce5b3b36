"""The lines of a summary that say what the owner's settings did."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

import pandas as pd

from kerasimpute.core.outcomes import Outcome
from kerasimpute.core.wording import counted, listed
from kerasimpute.evaluation.reasons import GAP
from kerasimpute.evaluation.summary import Line, fact, warning
from kerasimpute.overrides.rejection import Rejected
from kerasimpute.pipeline.counts import FillCounts


def what_was_rejected(
    counts: Counter[tuple[str, str, Outcome]], rejected: Rejected
) -> Iterator[Line]:
    """From `Reasons.counts`. A reason that met no reading is named too: it may be a slip."""
    by_reason = dict.fromkeys((reason for reason in rejected.reasons if reason != GAP), 0)
    left = Counter[str]()
    for (column, reason, outcome), cells in counts.items():
        if reason in by_reason:
            by_reason[reason] += cells
            left[column] += cells * (outcome < 0)
    if by_reason:
        reasons = listed([f"{cells:,} {reason}" for reason, cells in by_reason.items()])
        yield fact(f"Took {counted(sum(by_reason.values()), 'reading')} for gaps: {reasons}.")
    if left.total():
        yield warning(
            f"Of those, {left.total():,} got no fill and still stand in the table, in "
            f"{listed([*+left])}."
        )


def what_stood(counts: FillCounts, changes: pd.DataFrame) -> Iterator[Line]:
    kept = counted(counts.with_outcome(Outcome.EARLIER_FILL).total(), "earlier fill")
    causes = [
        f"{cells:,} as {cause}" for cause, cells in changes["cause"].value_counts().items() if cells
    ]
    yield fact(f"Kept {kept}", f", and changed {listed(causes)}." if causes else ".")
