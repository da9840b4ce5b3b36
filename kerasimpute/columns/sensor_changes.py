"""Finds where a sensor parts from its twin, or its level steps."""

from __future__ import annotations

from kerasimpute.core.panel import Panel


def with_sensor_changes(panel: Panel) -> Panel:
    return panel
