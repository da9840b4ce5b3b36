"""What a trained model says about itself."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from kerasimpute.core.limits import Limits
from kerasimpute.core.migrations import upgrade_metadata
from kerasimpute.core.profile import Calendar, Kind, Profile
from kerasimpute.errors import ModelError

FORMAT_VERSION = 5
# The coverages for which a model stores a factor; others are interpolated between them.
INTERVAL_LEVELS = (0.0, 0.1, 0.3, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.98, 0.99, 0.999)
NORMAL_FACTORS = tuple(NormalDist().inv_cdf((1 + level) / 2) for level in INTERVAL_LEVELS)
COVERAGE = 0.9  # of the interval that spreads are calibrated for
NORMAL_FACTOR = NORMAL_FACTORS[INTERVAL_LEVELS.index(COVERAGE)]  # its half-width, in spreads


@dataclass(frozen=True)
class HeldOutError:
    """RMSE on cells kept out of training, in units of each column's standard deviation."""

    cells: int
    model: float
    linear: float


@dataclass(frozen=True)
class Provenance:
    """The release and seed that made a model, and its table's rows and span in local time."""

    version: str
    seed: int
    rows: int
    start: str | None
    end: str | None


@dataclass(frozen=True)
class Metadata:
    """The facts that travel with a model, in both `.keras` and `.onnx` files.

    Attributes:
        method: Its name in the table of methods.
        columns: The readings' names, in the order of the model's last axis.
        limits: What each column's fills may be.
        step: The time step learnt, as `Panel.step` spells it, or None if there was no time.
        rows_before: How many earlier rows a fill needs as context.
        rows_after: How many later rows it needs; 0 for a model that never looks ahead.
        interval_factors: For each of `INTERVAL_LEVELS`, the interval's half-width in spreads.
        held_out: The model's error beside linear interpolation's, if any cells could be spared.
        blind_spreads: Each column's least spread, in its standard deviations, in rows far from a
            reading of any column.
        profiles: Each column's kind and habits; none for a model trained on bare arrays.
        provenance: What made it; likewise.
    """

    method: str
    columns: tuple[str, ...]
    limits: tuple[Limits, ...]
    step: str | None
    rows_before: int
    rows_after: int
    interval_factors: tuple[float, ...]
    held_out: HeldOutError | None = None
    blind_spreads: tuple[float, ...] = ()
    profiles: tuple[Profile, ...] = ()
    provenance: Provenance | None = None

    @property
    def known_profiles(self) -> tuple[Profile, ...]:
        """The `profiles`, or what the limits tell of them."""
        return self.profiles or tuple(map(Profile.of_limits, self.limits))

    @property
    def reading(self) -> dict[str, Any]:
        """What the reader of a table must know of the model, as fields of its options."""
        profiles = dict(zip(self.columns, self.profiles, strict=False))
        return {
            "labels": {
                name: profile.labels for name, profile in profiles.items() if profile.labels
            },
            "drivers": tuple(name for name, profile in profiles.items() if profile.driver),
        }

    def columns_of(self, kind: str) -> list[str]:
        profiles = zip(self.columns, self.known_profiles, strict=True)
        return [name for name, profile in profiles if profile.kind == kind]

    def interval_factor(self, level: float) -> float:
        """`fill ± factor · spread` covers this share of the true values."""
        return float(np.interp(level, INTERVAL_LEVELS, self.interval_factors))

    def to_strings(self) -> dict[str, str]:
        """One strict JSON text for each field. An open limit is null."""
        fields = asdict(self)
        fields.update(format_version=FORMAT_VERSION, interval_levels=INTERVAL_LEVELS)
        for limits in (*fields["limits"], *(profile["limits"] for profile in fields["profiles"])):
            limits.update({end: None for end in ("low", "high") if np.isinf(limits[end])})
        return {name: json.dumps(value, allow_nan=False) for name, value in fields.items()}

    @classmethod
    def from_strings(cls, metadata: dict[str, str]) -> Metadata:
        if "format_version" not in metadata:
            raise ModelError("it is not a kerasimpute model; make one with `kerasimpute train`")
        try:
            version = json.loads(metadata["format_version"])
            if version <= FORMAT_VERSION:
                return cls._from_fields(metadata)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise ModelError(f"its metadata is damaged ({error}); copy or train it again") from None
        raise ModelError(
            f"it has format version {version}, newer than this kerasimpute reads "
            f"({FORMAT_VERSION}); upgrade kerasimpute"
        )

    @classmethod
    def _from_fields(cls, metadata: dict[str, str]) -> Metadata:
        metadata = upgrade_metadata(metadata)
        fields = _with_tuples(
            {name: json.loads(metadata[name]) for name in cls.__dataclass_fields__}
        )
        fields["limits"] = tuple(map(_limits, fields["limits"]))
        fields["profiles"] = tuple(map(_profile, fields["profiles"]))
        fields["held_out"] = fields["held_out"] and HeldOutError(**fields["held_out"])
        fields["provenance"] = fields["provenance"] and Provenance(**fields["provenance"])
        return cls(**fields)


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(one) if isinstance(one, list) else one for name, one in fields.items()}


def _limits(fields: dict[str, Any]) -> Limits:
    return Limits(**{name: value for name, value in fields.items() if value is not None})


def _profile(fields: dict[str, Any]) -> Profile:
    nested: dict[str, Any] = {
        "kind": Kind(fields["kind"]),
        "limits": _limits(fields["limits"]),
        "calendar": Calendar(**_with_tuples(fields["calendar"])),
    }
    return Profile(**_with_tuples(fields) | nested)
