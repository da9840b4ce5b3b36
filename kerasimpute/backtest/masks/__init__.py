"""Chooses the readings to hide: to train a model, to calibrate it, and to evaluate it."""
