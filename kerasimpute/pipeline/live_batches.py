"""Fills many live windows with few calls of the model, and shows it only the rows that matter."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from kerasimpute.core.metadata import Metadata
from kerasimpute.core.panel import Fills
from kerasimpute.core.parallel import in_pieces
from kerasimpute.core.predictor import Outputs, Predictor
from kerasimpute.pipeline.counts import FillCounts
from kerasimpute.pipeline.filler import Filler, Plan

FEWEST_CONTEXT_ROWS = 96  # before a gap: a day of quarter-hours
PRETRAINED_CONTEXT = 0.5  # of its context, which is three cycles; the nearest tell nearly all
LENGTH_STEP = 16  # rows; lengths are rounded up to it, so that more windows can share a call


def fill_together(planned: Sequence[tuple[Filler, Plan]]) -> list[tuple[Fills, FillCounts]]:
    """What `Filler.finish` makes of each plan. The fillers must have the same predictor."""
    alike = defaultdict(list)
    for at, (filler, plan) in enumerate(planned):
        if plan.request:
            alike[_rows_shown(plan, filler.metadata), plan.part.clock is None].append(at)
    inferred: dict[int, Outputs] = {}
    for (rows, _), places in alike.items():
        outputs = _infer(planned[0][0].predictor, [planned[at][1] for at in places], rows)
        inferred.update(zip(places, outputs, strict=True))
    return [filler.finish(plan, inferred.get(at)) for at, (filler, plan) in enumerate(planned)]


def _rows_shown(plan: Plan, metadata: Metadata) -> int:
    """How many of a window's last rows the model needs: its gaps, and the context before them."""
    assert plan.request
    transform = plan.request.transform
    share = PRETRAINED_CONTEXT if metadata.method == "pretrained" else 1
    context = max(share * metadata.rows_before, FEWEST_CONTEXT_ROWS)
    length = transform.by_column.length
    rows = length - transform.gaps.before_row.min() + context
    return int(min(np.ceil(rows / LENGTH_STEP) * LENGTH_STEP, length))


def _infer(predictor: Predictor, plans: Sequence[Plan], rows: int) -> Iterator[Outputs]:
    """For each plan, the model's outputs for its last `rows`, and NaN in the rows before."""
    inputs = [plan.request.transform.inputs for plan in plans if plan.request]
    clocks = [plan.part.clock for plan in plans if plan.part.clock is not None]
    stacked = [np.concatenate([one[:, -rows:] for one in own]) for own in (inputs, clocks) if own]
    together = in_pieces(predictor.infer, *stacked)
    for at, whole in enumerate(inputs):
        outputs = {name: np.full(whole.shape, np.nan) for name in ("filled", "spread")}
        for name, array in outputs.items():
            array[0, -rows:] = together[name][at]
        yield outputs
