"""What a backtest says of the inferred rules: whether each helps a column, and how it errs."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from kerasimpute.backtest.residuals import Residuals
from kerasimpute.pipeline.model_columns import Rule, RuleRecord

# Of a column's squared error. Less is a tie, in which an exact 0 is the more plausible fill.
HARM = 0.02


def rule_record(table: Residuals, width: int) -> RuleRecord:
    """Compare what each rule proposed for the hidden readings with the method's own estimates."""
    shape = (len(Rule), width)

    def total(by_cell: np.ndarray) -> np.ndarray:
        return np.bincount(table.rule * width + table.column, by_cell, np.prod(shape)).reshape(
            shape
        )

    applied = (table.rule != Rule.NONE) & ~table.overruled
    # In the model's units, or the largest series would decide.
    loss = (table.rule_residual**2 - table.estimate_residual**2) * table.gain**2
    harm = HARM * total((table.residual * table.gain) ** 2).sum(axis=0)
    missed = applied & (np.abs(table.residual) > table.tolerance)
    return RuleRecord(
        in_force=total(np.where(applied, loss, 0)) <= harm,
        model_may_overrule=total(np.where(table.overruled, loss, 0)) >= 0,
        error=np.sqrt(total(np.where(missed, table.residual**2, 0)) / total(applied).clip(1)),
    )


def under_record(table: Residuals, record: RuleRecord) -> Residuals:
    """The residuals as they would have been, had this record been known."""
    own = table.rule, table.column
    is_firm = table.overruled & ~record.model_may_overrule[own]
    residual = np.where(is_firm, table.rule_residual, table.residual)
    return replace(
        table, residual=np.where(record.in_force[own], residual, table.estimate_residual)
    )
