"""From a panel to a predictor: samples it, profiles its columns, and trains on valid readings."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from importlib.metadata import version
from itertools import compress
from numbers import Integral
from typing import Any

import numpy as np

from kerasimpute.columns.floors import has_soft_floor
from kerasimpute.columns.judging import judged
from kerasimpute.core.limits import Limits, infer_limits, outliers
from kerasimpute.core.metadata import Provenance
from kerasimpute.core.panel import Panel
from kerasimpute.core.predictor import Predictor, Progress
from kerasimpute.core.profile import Kind, Profile
from kerasimpute.core.rows import slices, take
from kerasimpute.core.rules import Rules
from kerasimpute.core.sampling import sample_panel
from kerasimpute.core.training_options import TrainingOptions
from kerasimpute.errors import DataError, Setting
from kerasimpute.methods.registry import BASELINES, find_method
from kerasimpute.pipeline.transform import encode
from kerasimpute.pipeline.windows import blocks, gather, scatter


def learn(
    panel: Panel,
    method: str | Callable[..., Any],
    rules: Rules,
    seed: int = 0,
    effort: float = 1.0,
    progress: Progress | None = None,
    *,
    always_train: bool = False,
    only_for_gaps: bool = False,
) -> Predictor:
    """A model or baseline for the panel's columns, less those with no reading.

    With fewer rows of readings than the method's `min_rows`, it is linear interpolation,
    unless `always_train`. With `only_for_gaps`, a panel that has nothing to fill gets
    the mean, at no cost. The predictor's `metadata.method` tells.
    """
    check_settings([method], seed, effort)
    panel = judged(panel, rules)
    sample = sample_panel(panel)
    if np.isnan(sample.values[:]).all():
        raise DataError("there is no reading to learn from: every cell is empty")
    profiles, valid = sample.profiles, sample.valid()
    present = np.array([bool(profile.extent) for profile in profiles])
    _refuse_all_suspect(sample, present)
    valid = np.array(valid[:, present], order="C")
    columns = tuple(compress(panel.columns, present))
    sample = replace(sample, columns=columns, values=valid, profiles=(), faults=None, kept=None)
    rows = np.count_nonzero(~np.isnan(valid).all(axis=1))
    refills = rules.clean and panel.faults is not None
    if only_for_gaps and not refills and not _has_gaps(panel, present):
        method = "mean"
    elif not always_train and rows < find_method(method).min_rows:
        method = "linear"
    profiles = tuple(
        _as_modelled(profile, column, method not in BASELINES)
        for profile, column in zip(compress(profiles, present), valid.T, strict=True)
    )
    profiles = _with_soft_floors(profiles, valid)
    limits = _encode_in_place(sample, valid, profiles)
    # A reading that is extreme but may be real is not suspect. It would still ruin a fit's scale.
    for column in valid.T:
        column[outliers(column)] = np.nan
    predictor = find_method(method).fit(sample, TrainingOptions(limits, seed, effort, progress))
    predictor.metadata = replace(
        predictor.metadata, profiles=profiles, provenance=_provenance(panel, seed)
    )
    return predictor


def check_settings(methods: Iterable[str | Callable[..., Any]], seed: int, effort: float) -> None:
    for method in methods:
        find_method(method)
    if not 0 < effort < math.inf:
        raise DataError(Setting("effort"), f" must be a number above 0, not {effort}")
    if not (isinstance(seed, Integral) and 0 <= int(seed) < 2**31):
        raise DataError(
            Setting("seed"), f" must be a whole number from 0 to {2**31 - 1}, not {seed}"
        )


def _provenance(panel: Panel, seed: int) -> Provenance:
    start = end = None
    if panel.clock is not None:
        outer = take(panel.clock, np.unique([panel.edges[:-1], panel.edges[1:] - 1]))
        start, end = (str(np.datetime64(round(one), "s")) for one in (outer.min(), outer.max()))
    return Provenance(version("kerasimpute"), int(seed), len(panel.values), start, end)


def _encode_in_place(
    sample: Panel, values: np.ndarray, profiles: tuple[Profile, ...]
) -> tuple[Limits, ...]:
    """Turn the sample's `values` into what a model is given, and return their limits."""
    encoded = [profile.differenced or profile.scaled for profile in profiles]
    for batch in blocks(sample) if any(encoded) else ():
        scatter(values, batch, encode(gather(values, batch), profiles)[0])
    return tuple(
        _encoded_limits(profile, column) if changed else _firm_limits(profile)
        for profile, column, changed in zip(profiles, values.T, encoded, strict=True)
    )


def _has_gaps(panel: Panel, columns: np.ndarray) -> bool:
    spans = slices(len(panel.values), len(columns))
    return any(np.isnan(panel.values[rows][:, columns]).any() for rows in spans)


def _refuse_all_suspect(sample: Panel, valid: np.ndarray) -> None:
    for name in compress(sample.columns, ~np.isnan(sample.values[:]).all(axis=0) & ~valid):
        raise DataError(
            f"every reading of {name!r} is outside its ", Setting("bounds"), "; widen them"
        )


def _as_modelled(profile: Profile, column: np.ndarray, learns: bool) -> Profile:
    """A model is given a counter's increments, if over a third of its readings show one."""
    if profile.kind != Kind.COUNTER:
        return profile
    differenced = learns and np.isfinite(np.diff(column)).sum() > np.isfinite(column).sum() / 3
    return replace(
        profile, differenced=bool(differenced), scaled=bool(differenced and profile.scaled)
    )


def _with_soft_floors(profiles: tuple[Profile, ...], values: np.ndarray) -> tuple[Profile, ...]:
    lowest = np.array([profile.extent[0] for profile in profiles])
    return tuple(
        replace(profile, soft_floor=has_soft_floor(values, at, profile.limits, lowest))
        if profile.kind == Kind.QUANTITY and profile.deviation
        else profile
        for at, profile in enumerate(profiles)
    )


def _firm_limits(profile: Profile) -> Limits:
    """A model clips to its limits for good, so it gets none that evidence should overrule."""
    return replace(profile.limits, low=-math.inf) if profile.soft_floor else profile.limits


def _encoded_limits(profile: Profile, column: np.ndarray) -> Limits:
    """A series in another scale can lie anywhere in the model's."""
    return Limits() if profile.scaled else replace(infer_limits(column, angles=False), binary=False)
