"""How well fills and draws keep the variance and the upper quantiles of the hidden readings."""

from __future__ import annotations

import numpy as np
import pandas as pd

from kerasimpute.core.panel import Panel
from kerasimpute.methods.filling import FilledPanel

DRAWS = 5  # their mean varies less than the hidden readings themselves do
QUANTILES = {"p90": 0.9, "p99": 0.99}
SOURCES = ("readings", "fills", "draws")


def compare_distributions(
    panel: Panel, filled: FilledPanel, draws: list[np.ndarray], scored: np.ndarray
) -> pd.DataFrame:
    """`Evaluation.distribution`, from the `panel` that still has the `scored` readings."""
    valid, fills, rows = panel.valid(), filled.fills.values[:], []
    series = pd.factorize(pd.Series(panel.series), use_na_sentinel=False)[0]
    series = series.repeat(np.diff(panel.edges))
    for at, (name, profile) in enumerate(zip(panel.columns, panel.profiles, strict=True)):
        cells = scored[:, at]
        if not profile.kind.is_quantity or not cells.any():
            continue
        # About each series' own mean, or the differences between series would flatter any fill.
        known = ~np.isnan(valid[:, at])
        sums, counts = (np.bincount(series[known], one) for one in (valid[known, at], None))
        levels = (sums / counts.clip(1))[series[cells]]
        samples = [
            np.array([values[cells, at] for values in source])
            for source in ([valid], [fills], draws)
        ]
        variances = np.array([(sample - levels).var(axis=1).mean() for sample in samples])
        is_constant = not np.ptp(samples[0])
        ratios = variances / (np.nan if is_constant or not variances[0] else variances[0])
        for source, sample, ratio in zip(SOURCES, samples, ratios, strict=True):
            quantiles = np.quantile(sample, [*QUANTILES.values()], axis=1).mean(axis=1)
            rows.append((name, source, int(cells.sum()), ratio, *quantiles, sample.max(1).mean()))
    names = ["column", "source", "cells", "variance_ratio", *QUANTILES, "max"]
    return pd.DataFrame(rows, columns=names).set_index(names[:2])
