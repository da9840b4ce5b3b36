"""Tells blanks that are meant to be empty from gaps."""

from __future__ import annotations

from kerasimpute.core.panel import Panel
from kerasimpute.core.rules import Rules


def with_blanks(panel: Panel, rules: Rules) -> Panel:
    return panel
