"""The table of methods. It imports a method only when that is fitted."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from kerasimpute.errors import DataError

if TYPE_CHECKING:
    from kerasimpute.core.panel import Panel
    from kerasimpute.core.predictor import Predictor
    from kerasimpute.core.training_options import TrainingOptions


@dataclass(frozen=True)
class Method:
    """The `module:function` in kerasimpute that fits a method, and its further arguments.

    With fewer rows of readings than `min_rows`, a straight line does better.
    """

    function: str
    arguments: dict[str, Any] = field(default_factory=dict)
    min_rows: int = 0

    def fit(self, panel: Panel, options: TrainingOptions) -> Predictor:
        """A predictor for a panel that is in memory and has a reading in every column."""
        return resolve_name(f"kerasimpute.{self.function}")(panel, options, **self.arguments)


def _network(model: str, **arguments: Any) -> Method:
    return Method("methods.networks:fit_network", {"model": model, **arguments}, min_rows=32)


DEFAULT_METHOD = "pretrained"
BASELINES = ("linear", "last", "mean")
METHODS = {
    "pretrained": Method("pretrained.method:fit"),
    "bridge": _network("Bridge"),
    "ratai": _network("ResidualRATAI"),
    "ratai-two-way": _network("ResidualRATAI", two_way=True),
    "cda": _network("ResidualCDA"),
    "ratai-paper": _network("RATAI"),
    "cda-paper": _network("CDA"),
    **{name: Method("methods.baselines:fit_baseline", {"method": name}) for name in BASELINES},
}


def find_method(name: str | Callable[..., Any]) -> Method:
    if callable(name):  # a user's own Keras network, or a function that makes one
        return _network("Custom", network=name)
    if name not in METHODS:
        raise DataError(f"there is no method {name!r}; choose one of {', '.join(METHODS)}")
    return METHODS[name]
