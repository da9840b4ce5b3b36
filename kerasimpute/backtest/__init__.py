"""Hides readings, fills them, and learns from the residuals: calibration and fallbacks."""
