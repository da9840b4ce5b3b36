"""Finds the relations that the columns always keep."""

from __future__ import annotations

from kerasimpute.core.panel import Panel
from kerasimpute.core.rules import Rules


def with_relations(panel: Panel, rules: Rules) -> Panel:
    return panel
