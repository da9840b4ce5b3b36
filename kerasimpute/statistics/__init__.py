"""Closed-form fits in NumPy, for the layers that several models share."""
