"""Counts and lists, as messages give them."""

from __future__ import annotations

from collections.abc import Sequence


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: Sequence[str], most: int = 8) -> str:
    more = len(items) - most
    return ", ".join(items[:most]) + (f" and {more:,} more" if more > 0 else "")


def series_name(series: object) -> str:
    """A series' id as users write it. Several columns' ids are joined by commas."""
    return ",".join(map(str, series)) if isinstance(series, tuple) else str(series)
