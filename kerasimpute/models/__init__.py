"""Trainable imputers. Importing this package lets Keras load them from `.keras` files."""

from kerasimpute.models.base import ImputationModel
from kerasimpute.models.bridge import Bridge
from kerasimpute.models.cda import CDA
from kerasimpute.models.ratai import RATAI

__all__ = ["CDA", "RATAI", "Bridge", "ImputationModel"]
