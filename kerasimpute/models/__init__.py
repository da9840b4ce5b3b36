"""Trainable imputers. Importing this package lets Keras load them from `.keras` files."""

from kerasimpute.models.base import ImputationModel

__all__ = ["ImputationModel"]
