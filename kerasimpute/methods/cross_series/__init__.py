"""Series that share a clock inform each other, in a stage on top of any single-series model.

`groups` lines the series up in time, and `drivers` gives each quantity a blend of the other series.
`features` says how that driver disagrees with the model's fill. `fitting` hides readings,
`regression` weighs the features by their record on those, and `predictor` applies the weights.
"""

from __future__ import annotations

from kerasimpute.core.panel import Panel
from kerasimpute.core.predictor import Predictor
from kerasimpute.methods.cross_series.drivers import with_drivers
from kerasimpute.methods.cross_series.fitting import fit_cross_series


def with_other_series(panel: Panel, predictor: Predictor) -> tuple[Panel, Predictor]:
    """A judged panel with drivers from its other series, and a predictor that reads them.

    Both come back as they are unless the other series improve the fills of hidden readings.
    """
    # The stage reads both ends of a gap, which a model that never looks ahead must not.
    if not (predictor.learns and predictor.metadata.rows_after):
        return panel, predictor
    kinds = {name: one.kind for name, one in zip(panel.columns, panel.profiles, strict=True)}
    learnt = zip(predictor.metadata.columns, predictor.metadata.known_profiles, strict=True)
    quantities = [
        name
        for name, profile in learnt
        if profile.kind.is_quantity and kinds[name].is_quantity and name not in panel.context
    ]
    wider, drivers = with_drivers(panel, quantities)
    if not drivers:
        return panel, predictor
    stage = fit_cross_series(wider, predictor, drivers)
    return (wider, stage) if stage.informed else (panel, predictor)
