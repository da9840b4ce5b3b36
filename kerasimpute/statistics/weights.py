"""What is fitted to a table in closed form. Fits give arrays, and layers take them as tensors."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple, get_type_hints

Array = Any


class ScalingWeights(NamedTuple):
    """Each column's standardisation and limits.

    Attributes:
        centre, scale: float64, in the column's units.
        far: A lone reading further from the centre than this many scales is suspect.
        low, high: float64 limits, which are finite.
        give: Where nearby readings pass a limit by `d`, it moves by `give · d`. 0 for a fixed one.
        binary: 1 for a column that holds only 0 and 1.
        angles: The columns that are angles.
        order: Where each column is among all the columns followed by the angles.
    """

    centre: Array
    scale: Array
    far: Array
    low: Array
    high: Array
    give: Array
    binary: Array
    angles: Array
    order: Array


class SmootherWeights(NamedTuple):
    """A vector autoregression, laid out for its solver.

    Attributes:
        groups: `[group, member]` channels.
        places: Where each channel first stands in the flattened `groups`.
        block_lags, taps: See `structure.lag_blocks`.
        kernel: `[group, lag · member, member]`, from lag 0.
        bias: `[group, 1, 1, member]`.
        modes, mode_variances: The preconditioner; see `modes.fit_modes`.
    """

    groups: Array
    places: Array
    block_lags: Array
    taps: Array
    kernel: Array
    bias: Array
    modes: Array
    mode_variances: Array


class SmootherSettings(NamedTuple):
    """How the smoother is run and used. The defaults are Bridge's, and those of formats 1 to 4.

    Attributes:
        drift_share: The share of the innovations' moving average that is put down to a drifting
            bias. It is under 1, so that a long gap still returns to the fitted level.
        patience: How many times the usual iterations a series with long gaps may take.
        deseasoned: 1 if it was fitted to the readings less their seasonal profile, or else 0.
        disagreement: The pretrained network's interval is widened, in quadrature, by this many
            times the distance between its fill and the smoother's.
    """

    drift_share: Array = 0.95
    patience: Array = 1.0
    deseasoned: Array = 0.0
    disagreement: Array = 0.0


class Relatives(NamedTuple):
    """The channels whose changes correlate most with each channel's.

    Attributes:
        step: Each channel's typical change from one row to the next.
        correlation, related: `[rank, channel]` correlations and indices, the closest first.
    """

    step: Array
    correlation: Array
    related: Array


class Inflation(NamedTuple):
    """How much wider each channel's interval is when its relatives are missing too.

    Attributes:
        related: `[rank, channel]`, the closest first.
        log_factors: `[channel, count]`: the logarithm of its error when so many of the closest are
            missing, over its error when none is.
        powers: The power of that factor which the spread takes, for each `inflation_terms`.
    """

    related: Array
    log_factors: Array
    powers: Array


def flatten(weights: Any, prefix: str = "") -> dict[str, Array]:
    """The arrays of nested named tuples, under names such as `smoother_kernel`."""
    if not isinstance(weights, tuple):
        return {prefix[:-1]: weights}
    parts = (flatten(part, f"{prefix}{name}_") for name, part in weights._asdict().items())  # type: ignore[attr-defined]
    return {name: array for part in parts for name, array in part.items()}


def unflatten(kind: Any, arrays: Mapping[str, Array], prefix: str = "") -> Any:
    """The inverse of `flatten`, for the named tuple class `kind`."""
    if kind is Array:
        return arrays[prefix[:-1]]
    fields = get_type_hints(kind).items()
    return kind(*(unflatten(part, arrays, f"{prefix}{name}_") for name, part in fields))
