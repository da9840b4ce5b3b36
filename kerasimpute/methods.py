"""The table of methods. It imports no Keras until a model is asked for."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kerasimpute.errors import DataError

if TYPE_CHECKING:
    from kerasimpute.models.base import ImputationModel

DEFAULT_METHOD = "bridge"

# The class in kerasimpute.models, and its arguments.
METHODS: dict[str, tuple[str, dict[str, Any]]] = {
    "bridge": ("Bridge", {}),
    "ratai": ("RATAI", {}),
    "ratai-two-way": ("RATAI", {"two_way": True}),
    "cda": ("CDA", {}),
}


def create_model(method: str, **arguments: Any) -> ImputationModel:
    """An untrained model of the named method."""
    if method not in METHODS:
        raise DataError(f"There is no method {method!r}. Choose one of: {', '.join(METHODS)}.")
    name, preset = METHODS[method]
    return getattr(import_module("kerasimpute.models"), name)(**preset, **arguments)
