"""Keras layers for series with gaps. Importing this package lets Keras load them from files."""

from kerasimpute.layers.gasf import GASF
from kerasimpute.layers.imputation_unit import ImputationCell, ImputationUnit
from kerasimpute.layers.temporal_attention import TemporalAttention

__all__ = ["GASF", "ImputationCell", "ImputationUnit", "TemporalAttention"]
