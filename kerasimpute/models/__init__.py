"""Trainable imputers. Importing this package lets Keras load them from `.keras` files."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kerasimpute.models.base import ImputationModel
from kerasimpute.models.bridge.model import Bridge
from kerasimpute.models.cda import CDA
from kerasimpute.models.custom import Custom
from kerasimpute.models.network import NetworkModel
from kerasimpute.models.ratai.model import RATAI
from kerasimpute.models.residual.cda import ResidualCDA
from kerasimpute.models.residual.ratai import ResidualRATAI

if TYPE_CHECKING:
    from kerasimpute.pretrained.keras.model import Pretrained

__all__ = [
    "CDA",
    "RATAI",
    "Bridge",
    "Custom",
    "ImputationModel",
    "NetworkModel",
    "Pretrained",
    "ResidualCDA",
    "ResidualRATAI",
]

# That module imports this package, so its class may not exist yet, and is looked up when asked for.
_pretrained = import_module("kerasimpute.pretrained.keras.model")


def __getattr__(name: str) -> Any:
    if name == "Pretrained":
        return _pretrained.Pretrained
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
