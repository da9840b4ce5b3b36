"""What a backtest says of the inferred rules: whether each helps a column, and how it errs."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from kerasimpute.backtest.residuals import Residuals
from kerasimpute.pipeline.model_columns import Rule, RuleRecord

# Of a column's squared error. Less is a tie, in which an exact 0 is the more plausible fill.
HARM = 0.02
# Gaps in which a model wrongly overruled a rule. Fewer may be chance, and the rare event for which
# it is needed may not have been hidden at all.
FALSE_ALARMS = 3


def rule_record(table: Residuals, width: int) -> RuleRecord:
    """Compare what each rule proposed for the hidden readings with the method's own estimates."""
    applied = (table.rule != Rule.NONE) & ~table.overruled
    harm = HARM * _total(table, (table.residual * table.gain) ** 2, width).sum(axis=0)
    missed = applied & (np.abs(table.residual) > table.tolerance)
    squares = _total(table, np.where(missed, table.residual**2, 0), width)
    overruled = (table[table.overruled & (_is_outage(table) == outage)] for outage in (0, 1))
    return RuleRecord(
        in_force=_total(table, np.where(applied, _loss(table), 0), width) <= harm,
        model_may_overrule=np.dstack([~_overruled_wrongly(part, width) for part in overruled]),
        error=np.sqrt(squares / _total(table, applied, width).clip(1)),
    )


def under_record(table: Residuals, record: RuleRecord) -> Residuals:
    """The residuals as they would have been, had this record been known."""
    own = table.rule, table.column
    is_firm = table.overruled & ~record.model_may_overrule[*own, _is_outage(table)]
    residual = np.where(is_firm, table.rule_residual, table.residual)
    return replace(
        table, residual=np.where(record.in_force[own], residual, table.estimate_residual)
    )


def _overruled_wrongly(table: Residuals, width: int) -> np.ndarray:
    """`[rule, column]`, from the cells in which a model overruled a rule."""
    # Where both were right, the model objected to another cell of the gap, whose truth is unknown.
    model_missed = np.abs(table.estimate_residual) > table.tolerance
    false_alarms = table[model_missed & (np.abs(table.rule_residual) <= table.tolerance)]
    is_habit = _total(false_alarms, false_alarms.opens_gap, width) >= FALSE_ALARMS
    return is_habit & (_total(table, _loss(table), width) < 0)


def _loss(table: Residuals) -> np.ndarray:
    """What obeying the rule costs; in the model's units, or the largest series would decide."""
    return (table.rule_residual**2 - table.estimate_residual**2) * table.gain**2


def _is_outage(table: Residuals) -> np.ndarray:
    return (table.missing_share == 1).astype(int)


def _total(table: Residuals, by_cell: np.ndarray, width: int) -> np.ndarray:
    totals = np.bincount(table.rule * width + table.column, by_cell, len(Rule) * width)
    return totals.reshape(len(Rule), width)
