"""Trainable imputers. Importing this package lets Keras load them from `.keras` files."""

from kerasimpute.models.base import ImputationModel
from kerasimpute.models.bridge.model import Bridge
from kerasimpute.models.cda import CDA
from kerasimpute.models.custom import Custom
from kerasimpute.models.network import NetworkModel
from kerasimpute.models.pretrained.model import Pretrained
from kerasimpute.models.ratai.model import RATAI

__all__ = ["CDA", "RATAI", "Bridge", "Custom", "ImputationModel", "NetworkModel", "Pretrained"]
