"""Everything that lets a model saved by an earlier release open in this one."""

from __future__ import annotations

from typing import Any

# What files leave out if they were saved before the field existed.
_METADATA_DEFAULTS = {"blind_spreads": "[]", "profiles": "[]"}
_BRIDGE_DEFAULTS = {"refiner_size": (48, 64, (1, 3, 9, 24), 0), "spread_power": 1.0}


def upgrade_metadata(strings: dict[str, str]) -> dict[str, str]:
    return _METADATA_DEFAULTS | strings


def upgrade_bridge_config(config: dict[str, Any]) -> dict[str, Any]:
    return _BRIDGE_DEFAULTS | config
